#include "tests/support/crowd.h"

#include <math.h>
#include <stdio.h>

#include "tests/support/test.h"

#define MAX_ARRIVALS 1000

struct tally {
    const struct cohort *cohort;
    double next_ms;
    double asked, admitted, delay_ms;
    double *served; /* by tenant, when the delay was over */
};

struct progress {
    const struct crowd_run *run;
    struct rng rng;
    struct tally tallies[CROWD_MAX_COHORTS];
    size_t count;
};

static void schedule(struct progress *progress, struct tally *tally)
{
    const struct cohort *cohort = tally->cohort;
    tally->next_ms -=
        log(1 - rng_fraction(&progress->rng)) * 1000 / cohort->per_sec / cohort->count;
}

/* The cohort whose arrival comes first, or NULL if that is after now. */
static struct tally *next_due(struct progress *progress, int64_t now_ms)
{
    struct tally *first = progress->tallies;
    for (size_t i = 1; i < progress->count; i++) {
        if (progress->tallies[i].next_ms < first->next_ms)
            first = &progress->tallies[i];
    }
    return first->next_ms <= (double)now_ms ? first : NULL;
}

static bool is_counted(const struct crowd_run *run, int64_t at_ms)
{
    return at_ms > run->warm_up_ms && at_ms <= run->run_ms;
}

static void tick(struct progress *progress, int64_t now_ms)
{
    const struct crowd_run *run = progress->run;
    static struct arrival arrivals[MAX_ARRIVALS];
    struct tally *tallies[MAX_ARRIVALS];
    int tenants[MAX_ARRIVALS];
    size_t count = 0;

    for (struct tally *tally; count < MAX_ARRIVALS && (tally = next_due(progress, now_ms));
         count++) {
        const struct cohort *cohort = tally->cohort;
        int tenant = (int)rng_below(&progress->rng, (uint64_t)cohort->count);
        int node = (int)rng_below(&progress->rng, run->nodes > 0 ? (uint64_t)run->nodes : 1);
        arrivals[count] =
            (struct arrival){.cost = cohort->cost, .node = cohort->node ? cohort->node - 1 : node};
        (void)snprintf(arrivals[count].user, sizeof arrivals[count].user, "%s%ld", cohort->name,
                       tenant + (cohort->renames ? now_ms / 1000 * cohort->count : 0));
        tallies[count] = tally;
        tenants[count] = tenant;
        schedule(progress, tally);
    }
    run->decide(run->context, now_ms, arrivals, count);

    for (size_t i = 0; i < count; i++) {
        double served = arrivals[i].is_allowed ? arrivals[i].cost : 0;
        if (is_counted(run, now_ms + arrivals[i].delay_ms))
            tallies[i]->served[tenants[i]] += served;
        if (!is_counted(run, now_ms))
            continue;
        tallies[i]->asked += arrivals[i].cost;
        tallies[i]->admitted += served;
        tallies[i]->delay_ms += served * (double)arrivals[i].delay_ms;
    }
}

static double weight_of(const struct cohort *cohort)
{
    return cohort->weight > 0 ? cohort->weight : 1;
}

/* What a unit of weight gets when each tenant has the lesser of its demand and its share. */
static double fair_level(const struct progress *progress, double tokens)
{
    double low = 0;
    double high = tokens;
    for (int step = 0; step < 60; step++) {
        double middle = (low + high) / 2;
        double sum = 0;
        for (const struct tally *at = progress->tallies; at < progress->tallies + progress->count;
             at++)
            sum += fmin(at->asked, middle * weight_of(at->cohort) * at->cohort->count);
        *(sum > tokens ? &high : &low) = middle;
    }
    return low;
}

static struct crowd_outcome sum_up(const struct progress *progress)
{
    const struct crowd_run *run = progress->run;
    double tokens = (double)(run->rate * (run->run_ms - run->warm_up_ms)) / 1000;
    double level = fair_level(progress, tokens);
    struct crowd_outcome outcome = {.modest = 1, .least = INFINITY};

    for (const struct tally *at = progress->tallies; at < progress->tallies + progress->count;
         at++) {
        double share = level * weight_of(at->cohort);
        bool is_modest = at->asked < share * at->cohort->count;
        if (is_modest) {
            outcome.modest = fmin(outcome.modest, at->admitted / at->asked);
            outcome.modest_delay_ms =
                fmax(outcome.modest_delay_ms, at->delay_ms / fmax(at->admitted, 1));
        }
        for (int i = 0; i < at->cohort->count; i++) {
            outcome.used += at->served[i] / tokens;
            if (!is_modest) {
                outcome.least = fmin(outcome.least, at->served[i] / share);
                outcome.most = fmax(outcome.most, at->served[i] / share);
            }
        }
    }
    return outcome;
}

struct crowd_outcome crowd_run(const struct crowd *crowd, const struct crowd_run *run)
{
    struct progress progress = {.run = run, .rng = {run->seed}};
    for (; progress.count < CROWD_MAX_COHORTS && crowd->cohorts[progress.count].name != NULL;
         progress.count++) {
        struct tally *tally = &progress.tallies[progress.count];
        tally->cohort = &crowd->cohorts[progress.count];
        tally->served = test_allocated(calloc((size_t)tally->cohort->count, sizeof(double)));
        schedule(&progress, tally);
    }
    assert_true(progress.count > 0);
    for (int64_t now_ms = run->tick_ms; now_ms <= run->run_ms; now_ms += run->tick_ms)
        tick(&progress, now_ms);

    struct crowd_outcome outcome = sum_up(&progress);
    for (size_t i = 0; i < progress.count; i++)
        free(progress.tallies[i].served);
    return outcome;
}

void crowd_assert_fair(const struct crowd *crowd, struct crowd_outcome outcome)
{
    if (outcome.modest < 0.99 || outcome.least < 0.9 || outcome.most > 1.1 || outcome.used < 0.98)
        test_abort("%s: modest tenants got %.3f, heavy ones %.3f to %.3f, and %.3f was used",
                   crowd->title, outcome.modest, outcome.least, outcome.most, outcome.used);
}
