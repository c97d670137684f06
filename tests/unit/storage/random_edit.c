#include "tests/unit/storage/random_edit.h"

#include "tests/unit/storage/fixture.h"

static struct limit random_limit(struct rng *rng)
{
    static const enum period periods[LIMIT_MAX_PERIODS] = {
        PERIOD_SEC,  PERIOD_OF_SECONDS(90), PERIOD_HOUR, PERIOD_OF_SECONDS(7 * 86400),
        PERIOD_WEEK, PERIOD_MONTH};
    struct limit limit = {.layer = (enum layer)rng_below(rng, LAYER_COUNT),
                          .type = (enum type)rng_below(rng, TYPE_COUNT),
                          .period = PERIOD_NONE,
                          .amount = rng_percent(rng, 20) ? QUOTA_MAX : rng_between(rng, 0, 3)};

    limit.burst = limit.amount;
    if (limit.type == TYPE_CONCURRENCY)
        return limit;
    limit.period = periods[rng_below(rng, COUNT_OF(periods))];
    limit.scope = (enum scope)rng_below(rng, SCOPE_COUNT);
    limit.window = period_is_of_calendar(limit.period) ? WINDOW_FIXED
                                                       : (enum window)rng_below(rng, WINDOW_COUNT);
    if (limit.window == WINDOW_SMOOTH)
        limit.fair = (enum fair)rng_below(rng, FAIR_COUNT);
    limit.queue_ms = rng_between(rng, 0, 1);
    if (rng_percent(rng, 50))
        limit.burst = rng_between(rng, 1, QUOTA_MAX);
    if (rng_percent(rng, 50)) {
        int64_t at = rng_between(rng, -1, 3);
        limit.reduce =
            (struct reduce){"\\\"\xc3\xa9", at, 1, at > 0 ? rng_between(rng, 1, at) : at};
    }
    return limit;
}

void random_edit(struct rng *rng, struct document *document)
{
    if (rng_percent(rng, 40))
        document_remove_layer(document, (enum layer)rng_below(rng, LAYER_COUNT));
    for (int i = 0; i < 3; i++) {
        struct limit limit = random_limit(rng);
        assert_ok(document_put(document, &limit, &fixture.err));
    }
    if (document_has_layer(document, LAYER_OVERRIDE)) {
        document->override_until_ms = rng_between(rng, START_MS + 1, INSTANT_MAX_MS);
        document->override_replaces = rng_percent(rng, 50);
    }
    assert_ok(
        document_set_plan(document, rng_percent(rng, 50) ? "\\\"/\xc3\xa9" : NULL, &fixture.err));
    document->weight = (int)rng_below(rng, 3);
    struct shape shape = subject_at(document->path).shape;
    document->bypass = shape.within == LEVEL_USER && !shape.is_default && rng_percent(rng, 50);
}
