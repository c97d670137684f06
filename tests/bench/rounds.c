#include "tests/bench/rounds.h"

#include <inttypes.h>

#include "tests/support/rng.h"
#include "tests/support/wait.h"

/* Lets a server that was paused refill the processor's caches. */
#define WARM_UP_MS 50
#define SATURATED_PERCENT 90

static void play_round(struct series *series, struct entrant *entrant, struct stretch round)
{
    entrant_catch_up(entrant);
    entrant_run(entrant, (struct stretch){round.connections, WARM_UP_MS, round.checks});
    struct tally tally = entrant_run(entrant, round);
    bool is_refused = series->contender->is_refused;
    int64_t wrong = is_refused ? tally.verdicts.admitted : tally.verdicts.refused;
    if (wrong > 0)
        test_abort("%s gave %" PRId64 " checks the wrong answer", series->contender->name, wrong);

    double checks = (double)(tally.verdicts.admitted + tally.verdicts.refused),
           elapsed_ns = (double)tally.elapsed_ns;
    double *figures = series->figures[series->rounds++];
    figures[MEASURE_RATE] = checks / elapsed_ns * 1e9;
    figures[MEASURE_P99_US] = (double)tally.p99_ns / 1e3;
    figures[MEASURE_CPU_NS] = (double)tally.server_ns / checks;
    figures[MEASURE_SERVER_SHARE] = (double)tally.server_ns / elapsed_ns * 100;
    figures[MEASURE_LOAD_SHARE] = (double)tally.load_busy_ns / elapsed_ns * 100;
}

void rounds_play(struct series *series, size_t count, const struct workload *workload,
                 size_t rounds, struct stretch round)
{
    struct entrant *entrants = test_allocated(calloc(count, sizeof *entrants));
    const struct stretch every_subject = {round.connections, WAIT_PATIENCE_MS,
                                          workload->subjects[TIER_USER]};
    for (size_t i = 0; i < count; i++) {
        struct workload theirs = *workload;
        if (series[i].contender->is_refused)
            theirs.rates[TIER_USER] = (struct rate){1, 86400};
        entrants[i] = contender_start(series[i].contender, &theirs);
        entrant_run(&entrants[i], every_subject);
    }

    int *order = test_allocated(calloc(count, sizeof *order));
    struct rng rng = {1};
    for (size_t played = 0; played < rounds; played++) {
        rng_shuffle(&rng, order, count);
        for (size_t i = 0; i < count; i++)
            play_round(&series[order[i]], &entrants[order[i]], round);
    }

    for (size_t i = 0; i < count; i++)
        entrant_stop(&entrants[i]);
    free(order);
    free(entrants);
}

struct spread rounds_spread(const struct series *series, const struct series *base,
                            enum measure measure)
{
    double values[ROUNDS_MAX];
    for (size_t i = 0; i < series->rounds; i++)
        values[i] = series->figures[i][measure] / (base != NULL ? base->figures[i][measure] : 1);
    return spread_of(values, series->rounds);
}

bool rounds_saturated(const struct series *series)
{
    return rounds_spread(series, NULL, MEASURE_SERVER_SHARE).median >= SATURATED_PERCENT;
}

void rounds_print(const struct series *series, size_t count)
{
    printf("%-32s %10s %7s %15s %9s %9s %7s %5s\n", "", "checks/s", "ratio", "quartiles", "p99 us",
           "CPU ns", "server", "load");
    for (size_t i = 0; i < count; i++) {
        double medians[MEASURE_COUNT];
        for (enum measure measure = 0; measure < MEASURE_COUNT; measure++)
            medians[measure] = rounds_spread(&series[i], NULL, measure).median;
        struct spread ratio = rounds_spread(&series[i], &series[0], MEASURE_RATE);
        printf("%-32s %10.0f %7.2f %6.2f - %6.2f %9.1f %9.0f %6.0f%% %4.0f%%%s\n",
               series[i].contender->title, medians[MEASURE_RATE], ratio.median, ratio.low,
               ratio.high, medians[MEASURE_P99_US], medians[MEASURE_CPU_NS],
               medians[MEASURE_SERVER_SHARE], medians[MEASURE_LOAD_SHARE],
               rounds_saturated(&series[i]) ? "" : "  not saturated");
    }
}
