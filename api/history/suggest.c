/* GET /v1/suggest. */
#include <stdlib.h>

#include "api/admin/transaction.h"
#include "api/core/handlers.h"
#include "api/core/query.h"
#include "api/history/backtest.h"
#include "api/history/supplier.h"
#include "storage/quotas/stored_settings.h"

#define DEFAULT_WINDOW_SEC (7 * SEC_PER_DAY)
/* A suggestion fits the busiest period of so many of the holders, with some room to spare. */
#define FITS_PERCENT 95
#define HEADROOM_PERCENT 20
#define MAX_NAMED 20

/* Only operations have a peak, so nothing else can be told by the second. */
static const struct {
    enum type type;
    enum period period;
} kinds[] = {
    {TYPE_REQUEST_NUMBER, PERIOD_SEC},  {TYPE_REQUEST_NUMBER, PERIOD_MIN},
    {TYPE_REQUEST_NUMBER, PERIOD_HOUR}, {TYPE_REQUEST_NUMBER, PERIOD_DAY},
    {TYPE_REQUEST_SIZE, PERIOD_MIN},    {TYPE_REQUEST_SIZE, PERIOD_DAY},
    {TYPE_HANDLER_USAGE, PERIOD_MIN},
};

struct advice {
    const struct request *request;
    struct subject subject;
    struct settings settings;
    struct filled_quota fallback; /* of the level that is being read */
    struct backtest backtests[LEVEL_COUNT];
    size_t holder_count;
    unsigned caveats;
    struct span range;
    int64_t minutes_from;
    struct quota_error *err;
};

/* Whether a default or a plan gives a name its limits, or would if it had any. */
static bool supplies(const struct advice *advice, const struct filled_quota *own)
{
    const struct filled_quota *supplier = supplier_of(own, &advice->fallback, LAYER_LIMITS);
    const char *plan = own->document.plan != NULL ? own->document.plan : supplier->document.plan;

    if (subject_is_plan(&advice->subject))
        return plan != NULL && strcmp(plan, advice->subject.name) == 0;
    return !advice->subject.shape.is_default || supplier != own;
}

static enum quota_status choose(struct backtest *backtest, struct tried_holder *holder)
{
    const struct advice *advice = backtest->context;
    struct filled_quota own = {0};

    if (backtest->name == NULL &&
        supplier_is_exempt(&advice->settings, backtest->level, holder->name))
        return QUOTA_OK;
    /* The checks that name no server have no quota of their own. */
    enum quota_status status =
        strcmp(holder->name, CENSUS_REST) == 0
            ? QUOTA_OK
            : supplier_read(advice->request, backtest->level, holder->name, &own, advice->err);
    size_t count = status == QUOTA_OK && supplies(advice, &own) ? COUNT_OF(kinds) : 0;
    document_clear(&own.document);
    for (size_t i = 0; i < count; i++)
        TRY(backtest_add_trial(
            backtest, holder,
            (struct trial){.type = kinds[i].type,
                           .period = kinds[i].period,
                           .caveats = own.has_narrower ? CAVEAT_BIT(NARROWER) : 0}));
    return status;
}

static enum quota_status read_level(struct advice *advice, enum level level, int64_t window_sec)
{
    const struct subject *subject = &advice->subject;
    struct backtest *backtest = &advice->backtests[level];
    bool is_one = !subject_is_plan(subject) && !subject->shape.is_default;

    *backtest = (struct backtest){advice->request,
                                  &advice->settings,
                                  window_sec,
                                  level,
                                  is_one ? subject->name : NULL,
                                  choose,
                                  advice,
                                  .err = advice->err};
    enum quota_status status =
        supplier_read(advice->request, level, "*", &advice->fallback, advice->err);
    if (status == QUOTA_OK)
        status = backtest_run(backtest);
    document_clear(&advice->fallback.document);
    advice->holder_count += backtest->count;
    /* With an amount of 0 every period is in doubt. Each suggestion says how far back it is sure.
     */
    advice->caveats |= backtest->caveats & ~CAVEAT_BIT(COARSE);
    advice->range = backtest->range;
    advice->minutes_from = greater(advice->minutes_from, backtest->minutes_from);
    return status;
}

struct busiest {
    const char *name;
    int64_t use;
};

static int busiest_first(const void *left, const void *right)
{
    const struct busiest *a = left;
    const struct busiest *b = right;

    return a->use != b->use ? (a->use < b->use) - (a->use > b->use) : strcmp(a->name, b->name);
}

/* Adds the headroom, and rounds up to two significant digits. */
static int64_t amount_for(int64_t use)
{
    int64_t amount = use + (use * HEADROOM_PERCENT + 99) / 100;
    int64_t unit = 1;

    while (amount / unit >= 100)
        unit *= 10;
    return lesser((amount + unit - 1) / unit * unit, QUOTA_MAX);
}

static void write_over(const struct busiest *sorted, size_t count, int64_t amount,
                       struct buffer *out)
{
    size_t over = 0;

    buffer_put(out, ",\"over\":[");
    for (; over < count && sorted[over].use > amount; over++) {
        if (over >= MAX_NAMED)
            continue;
        buffer_item(out);
        buffer_put(out, "{");
        buffer_string_member(out, "name", sorted[over].name);
        buffer_integer_member(out, "busiest", sorted[over].use);
        buffer_put(out, "}");
    }
    buffer_put(out, "]");
    buffer_integer_member(out, "over_count", (int64_t)over);
}

/* A period that the history has not lasted for gets no suggestion, and nor does a type with no use.
 * The window is fixed, since two periods that fit can make a burst that a smooth limit refuses. */
static void write_suggestion(const struct advice *advice, size_t kind, struct busiest *sorted,
                             struct buffer *out)
{
    enum period period = kinds[kind].period;
    int64_t from_sec = period == PERIOD_MIN ? advice->minutes_from : advice->range.start;
    size_t count = 0;

    for (const struct backtest *each = advice->backtests; each < advice->backtests + LEVEL_COUNT;
         each++) {
        for (size_t i = 0; i < each->count; i++) {
            struct busiest busiest = {each->holders[i].name, each->holders[i].trials[kind].busiest};

            if (busiest.use > 0)
                sorted[count++] = busiest;
        }
    }
    if (count == 0 ||
        (period != PERIOD_SEC && (advice->range.end - from_sec) * NS_PER_SEC < period_ns(period)))
        return;
    qsort(sorted, count, sizeof *sorted, busiest_first);
    int64_t basis = sorted[count * (100 - FITS_PERCENT) / 100].use;

    buffer_item(out);
    buffer_put(out, "{");
    buffer_string_member(out, "type", type_table[kinds[kind].type].name);
    buffer_put(out, ",\"limit\":{");
    buffer_integer_member(out, "amount", amount_for(basis));
    buffer_string_member(out, "per", period_word(period));
    buffer_put(out, ",\"window\":\"fixed\"},\"evidence\":{\"from\":");
    buffer_instant(out, from_sec * 1000);
    buffer_integer_member(out, "holders", (int64_t)count);
    buffer_integer_member(out, "median", sorted[count / 2].use);
    buffer_integer_member(out, "p95", basis);
    buffer_integer_member(out, "busiest", sorted[0].use);
    buffer_put(out, "}");
    write_over(sorted, count, amount_for(basis), out);
    buffer_put(out, "}");
}

static enum quota_status write_advice(const struct advice *advice, struct buffer *out)
{
    struct busiest *sorted = calloc(advice->holder_count + 1, sizeof *sorted);
    char path[SUBJECT_PATH_SIZE];

    if (sorted == NULL)
        return quota_fail(advice->err, QUOTA_NOMEM, "no memory to suggest limits");
    buffer_put(out, "{\"suggestions\":[");
    for (size_t kind = 0; kind < COUNT_OF(kinds); kind++)
        write_suggestion(advice, kind, sorted, out);
    free(sorted);
    buffer_put(out, "]");
    subject_path(&advice->subject, path);
    buffer_string_member(out, "subject", path);
    buffer_integer_member(out, "holders", (int64_t)advice->holder_count);
    buffer_key(out, "from");
    buffer_instant(out, advice->range.start * 1000);
    buffer_key(out, "to");
    buffer_instant(out, advice->range.end * 1000);
    buffer_key(out, "notes");
    backtest_write_caveats(out, advice->caveats);
    buffer_put(out, "}");
    return QUOTA_OK;
}

static enum quota_status read_subject(const struct request *request, struct subject *out,
                                      struct quota_error *err)
{
    const char *path = query_get(request->query, "subject");

    if (path == NULL)
        return quota_fail(err, QUOTA_INVALID, "give a subject, such as users/alice or users/*");
    TRY(subject_parse(text_of(path), out, err));
    if (out->shape.within != out->shape.level)
        return quota_fail(err, QUOTA_INVALID,
                          "a user's use of one table or namespace is not kept; ask about the user "
                          "or about the %s",
                          level_table[out->shape.within].name);
    /* A default or a plan is judged by those of its holders that are in the scope. */
    return out->shape.is_default || subject_is_plan(out)
               ? QUOTA_OK
               : token_scope_require_covered(request->scope, out, err);
}

static enum quota_status advise(struct advice *advice, struct buffer *out)
{
    const struct request *request = advice->request;
    int64_t window_sec = DEFAULT_WINDOW_SEC;

    TRY(read_subject(request, &advice->subject, advice->err));
    TRY(backtest_read_window(request, "window", &window_sec, advice->err));
    TRY(stored_settings_get(request->store, &advice->settings, advice->err));
    for (enum level level = 0; level < LEVEL_COUNT; level++) {
        if (subject_is_plan(&advice->subject) || level == advice->subject.shape.level)
            TRY(read_level(advice, level, window_sec));
    }
    return write_advice(advice, out);
}

static enum quota_status suggest(const struct request *request, struct reply *reply,
                                 struct quota_error *err)
{
    struct advice advice = {.request = request, .err = err};
    enum quota_status status = advise(&advice, &reply->body);

    for (int level = 0; level < LEVEL_COUNT; level++)
        backtest_clear(&advice.backtests[level]);
    return status;
}

enum quota_status handle_suggest(const struct request *request, struct reply *reply,
                                 struct quota_error *err)
{
    return transaction_read(request, reply, suggest, err);
}
