/* The p99 of a paced load during each kind of background work, against the p99 with none. */
#include <stdio.h>
#include <unistd.h>

#include "quota/base/instant.h"
#include "quota/engine/inspect.h"
#include "tests/bench/cores.h"
#include "tests/bench/errand.h"
#include "tests/bench/scale.h"
#include "tests/bench/thread_clock.h"
#include "tests/support/wait.h"

#define ROUNDS 9
#define CONNECTIONS 64
#define CHECKS_PER_SEC 10000
#define QUICK_CHECKS_PER_SEC 200
#define PHASE_MS 1000
#define QUICK_PHASE_MS 50
/* Above this, a normal p99 is the work of other programs, and would hide a stall. */
#define QUIET_P99_US 500
/* The saver's pauses for the disk are shorter than this. */
#define SAVER_RESTS_AFTER_MS 300
/* A host may cap a virtual machine's CPU time, and count its disk work too. With both cores busy,
 * it then stops the whole machine for milliseconds. So the load, which spins, comes in bursts. */
#define BURST_MS 23
#define REST_MS 27
/* The first checks of a burst are slow. Timing them would raise the normal p99. */
#define WARM_UP_MS 3

enum phase { PHASE_NORMAL, PHASE_SAVE, PHASE_SCRAPE, PHASE_EXPORT, PHASE_IMPORT, PHASE_COUNT };

static const char *const phase_names[PHASE_COUNT] = {"normal", "a save of balances", "scrapes",
                                                     "an export", "an import"};

struct stage {
    const struct scale *scale;
    struct instance *server;
    struct pacer *pacer;
    int64_t phase_ms, burst_ends_ms;
    bool had_priority;
    int saver_clock;
    int64_t saver_ns, saver_read_ms, saver_ran_ms;
    struct histogram latencies[PHASE_COUNT]; /* of this round */
};

static void take_turn(struct stage *stage, struct histogram *latencies)
{
    int64_t left_ms = stage->burst_ends_ms - wait_now_ms();
    pacer_turn(stage->pacer, left_ms <= BURST_MS - WARM_UP_MS ? latencies : NULL);
    if (left_ms > 0)
        return;
    stage->burst_ends_ms = wait_now_ms() + REST_MS + BURST_MS;
    pacer_rest(stage->pacer, REST_MS);
}

/* Whether the saver has had the core in the last so many milliseconds. */
static bool saver_ran_within(struct stage *stage, int64_t ms)
{
    int64_t now_ms = wait_now_ms();
    if (now_ms != stage->saver_read_ms) {
        int64_t used_ns = thread_clock_ns(stage->saver_clock);
        if (used_ns != stage->saver_ns)
            stage->saver_ran_ms = now_ms;
        stage->saver_ns = used_ns;
        stage->saver_read_ms = now_ms;
    }
    return now_ms - stage->saver_ran_ms <= ms;
}

static void await_saver_rest(struct stage *stage)
{
    while (saver_ran_within(stage, SAVER_RESTS_AFTER_MS))
        take_turn(stage, NULL);
}

/* Only the moments in which the saver works are counted, so its rests dilute nothing. */
static void play_save(struct stage *stage)
{
    await_saver_rest(stage);
    while (!saver_ran_within(stage, SAVER_RESTS_AFTER_MS))
        take_turn(stage, NULL);
    while (saver_ran_within(stage, SAVER_RESTS_AFTER_MS))
        take_turn(stage, saver_ran_within(stage, 10) ? &stage->latencies[PHASE_SAVE] : NULL);
}

static bool goes_on(const struct stage *stage, enum phase phase, int64_t ends_ms)
{
    return wait_now_ms() < ends_ms || stage->latencies[phase].total == 0;
}

static void play_normal(struct stage *stage)
{
    for (int64_t ends_ms = wait_now_ms() + stage->phase_ms; goes_on(stage, PHASE_NORMAL, ends_ms);)
        take_turn(stage, &stage->latencies[PHASE_NORMAL]);
}

/* Makes the request again and again for the length of a phase, or once if it has a body. */
static void play_errand(struct stage *stage, enum phase phase, const char *path, const char *body)
{
    struct errand *errand = errand_create(stage->server->url, path, body);
    int64_t ends_ms = wait_now_ms() + (body != NULL ? 0 : stage->phase_ms);
    do
        take_turn(stage, &stage->latencies[phase]);
    while (!errand_step(errand) || goes_on(stage, phase, ends_ms));
    errand_destroy(errand);
}

/* The import raises the limits of as many quotas as the small table has. */
static char *next_import(const struct scale *scale, struct workload workload, int round)
{
    int pieces =
        workload.subjects[TIER_USER] / scale_workload(scale, SIZE_SMALL).subjects[TIER_USER];
    for (enum tier tier = 0; tier < TIER_COUNT; tier++)
        workload.rates[tier].amount += round + 1;
    return workload_export_piece(&workload, round % pieces, pieces);
}

/* A save comes 5 s after the last one ended, so the two phases that follow one meet none. */
static void play_round(struct stage *stage, struct load *load, const char *quotas)
{
    const char *url = stage->server->url;

    memset(stage->latencies, 0, sizeof stage->latencies);
    stage->pacer = pacer_start(load, url, CONNECTIONS,
                               stage->scale->is_quick ? QUICK_CHECKS_PER_SEC : CHECKS_PER_SEC);
    /* A check is timed from when it was due, so a pause of the load would count as the server's. */
    stage->had_priority = !stage->scale->is_quick && cores_keep_to_self(true);
    while (goes_on(stage, PHASE_SAVE, 0))
        play_save(stage);
    play_normal(stage);
    play_errand(stage, PHASE_SCRAPE, "/metrics", NULL);
    play_errand(stage, PHASE_EXPORT, "/v1/export", NULL);
    play_errand(stage, PHASE_IMPORT, "/v1/import", quotas);
    if (stage->had_priority)
        assert_true(cores_keep_to_self(false));
    assert_int_equal(pacer_stop(stage->pacer).refused, 0);
}

/* A scrape is longest when as many limits have refused as it lists. */
static void fill_the_scrape(struct instance *server, const struct workload *workload)
{
    for (int user = 0; user < METRICS_MAX_TALLIES && user < workload->subjects[TIER_USER]; user++) {
        char name[WORKLOAD_NAME_SIZE];
        workload_name(workload, TIER_USER, user, name);
        char *check = test_format("{\"user\":\"%s\",\"reads\":1000}", name);
        assert_int_equal(instance_check(server, check)->status, 429);
        free(check);
    }
}

/* Of one phase, round by round. */
struct findings {
    struct histogram all_rounds;
    struct samples p99_us, p90_us, slow_percent;
};

static void note_round(struct findings *findings, const struct histogram *all)
{
    histogram_merge(&findings->all_rounds, all);
    samples_add(&findings->p99_us, (double)histogram_percentile(all, 99) / 1e3);
    samples_add(&findings->p90_us, (double)histogram_percentile(all, 90) / 1e3);
    samples_add(&findings->slow_percent, histogram_percent_over(all, QUIET_P99_US * NS_PER_US));
}

static void report(const struct findings findings[PHASE_COUNT], int quotas)
{
    const struct findings *normal = &findings[PHASE_NORMAL];

    printf("The p99 of checks at %d quotas, against normal:\n", quotas);
    for (enum phase phase = PHASE_NORMAL + 1; phase < PHASE_COUNT; phase++)
        samples_compare(phase_names[phase], "us", &findings[phase].p99_us, &normal->p99_us,
                        NO_TARGET);
    if (samples_median(normal->p99_us) > QUIET_P99_US)
        puts("UNSURE  other programs, or the host of a virtual machine, set the normal p99");
    printf("The p99 of the rounds pooled; the p90, and the share over %d us:\n", QUIET_P99_US);
    for (enum phase phase = 0; phase < PHASE_COUNT; phase++)
        printf("        %-28s %8.2f us %8.2f us %6.2f%%\n", phase_names[phase],
               (double)histogram_percentile(&findings[phase].all_rounds, 99) / 1e3,
               samples_median(findings[phase].p90_us),
               samples_median(findings[phase].slow_percent));
}

static void measure(const struct scale *scale, enum size size)
{
    static struct stage stage;
    struct workload workload = scale_workload(scale, size);
    struct load *load = load_create(&workload, &protocol_quotad, 1, "");
    struct findings findings[PHASE_COUNT] = {0};

    stage =
        (struct stage){scale, .server = scale_serve(scale, scale_copy_table(scale, size), NULL)};
    stage.phase_ms = scale->is_quick ? QUICK_PHASE_MS : PHASE_MS;
    stage.saver_clock = thread_clock_open(stage.server->process, "saver");
    /* Twice, so that the first round's normal p99 includes no memory for buckets or shortcuts. */
    scale_touch_users(stage.server, &workload);
    scale_touch_users(stage.server, &workload);
    fill_the_scrape(stage.server, &workload);

    for (int round = 0; round < scale_rounds(scale, ROUNDS); round++) {
        char *quotas = next_import(scale, workload, round);
        int64_t revision = instance_metric(stage.server, "quotad_revision");
        play_round(&stage, load, quotas);
        assert_int_equal(instance_metric(stage.server, "quotad_revision"), revision + 1);
        for (enum phase phase = 0; phase < PHASE_COUNT; phase++)
            note_round(&findings[phase], &stage.latencies[phase]);
        free(quotas);
    }
    close(stage.saver_clock);
    scale_discard(stage.server);
    load_destroy(load);
    report(findings, scale_quotas(scale, size));
    if (!stage.had_priority)
        puts("UNSURE  the load had no real-time priority, so other programs' turns were timed too");
}

void scale_stalls_small(const struct scale *scale)
{
    measure(scale, SIZE_SMALL);
}

void scale_stalls_large(const struct scale *scale)
{
    measure(scale, SIZE_LARGE);
}
