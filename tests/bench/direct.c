#include "tests/bench/direct.h"

#include "quota/base/instant.h"
#include "quota/library/quotad.h"
#include "tests/bench/figures.h"
#include "tests/bench/thread_clock.h"
#include "tests/support/wait.h"

#define SETTLED_BYTES 300
#define UPKEEP_NS (100 * NS_PER_MS)

struct direct {
    struct quotad *quotad;
    struct workload_check *checks;
    size_t count, next, batch;
    int64_t now_ns, upkeep_due_ns;
    struct quotad_request requests[DIRECT_MAX_BATCH];
    struct quotad_answer answers[DIRECT_MAX_BATCH];
};

static void require_ok(enum quotad_status status, const struct quotad_error *error)
{
    if (status != QUOTAD_OK)
        test_abort("%s", error->message);
}

static void put_tier(struct quotad *quotad, const struct workload *workload, enum tier tier)
{
    char spelled[32], name[WORKLOAD_NAME_SIZE], path[2 * WORKLOAD_NAME_SIZE];
    struct rate rate = workload->rates[tier];
    snprintf(spelled, sizeof spelled, "%d/%s", rate.amount, rate_period(rate));
    struct quotad_limit limit = QUOTAD_LIMIT("request_number", spelled);
    limit.scope = workload->is_cluster ? "cluster" : NULL;
    struct quotad_error error;
    for (int number = 0; number < workload->subjects[tier]; number++) {
        workload_name(workload, tier, number, name);
        snprintf(path, sizeof path, "%ss/%s", tier_names[tier], name);
        require_ok(quotad_set_quota(quotad, path, &limit, 1, &error), &error);
    }
}

/* The library's one reading for a call also times the calls, which then costs them nothing. */
static int64_t read_clock(void *context)
{
    struct direct *direct = context;
    return direct->now_ns = wait_now_ns();
}

struct direct *direct_create(const struct workload *workload, size_t batch, bool holds)
{
    struct direct *direct = test_allocated(malloc(sizeof *direct));
    *direct = (struct direct){
        .checks = workload_checks(workload), .count = workload->check_count, .batch = batch};
    for (size_t i = 0; i < batch; i++) {
        direct->requests[i] = (struct quotad_request)QUOTAD_REQUEST_INIT;
        direct->requests[i].hold = holds;
        direct->answers[i] = (struct quotad_answer)QUOTAD_ANSWER_INIT;
    }
    struct quotad_options options = QUOTAD_OPTIONS_INIT;
    options.clock = read_clock;
    options.clock_context = direct;
    struct quotad_error error;
    require_ok(quotad_create(&options, &direct->quotad, &error), &error);
    for (enum tier tier = 0; tier < TIER_COUNT; tier++)
        put_tier(direct->quotad, workload, tier);
    return direct;
}

void direct_destroy(struct direct *direct)
{
    if (direct == NULL)
        return;
    quotad_destroy(direct->quotad);
    free(direct->checks);
    free(direct);
}

static void settle(struct quotad *quotad, const struct quotad_answer *answer)
{
    struct quotad_report report = QUOTAD_REPORT_INIT;
    struct quotad_receipt receipt = QUOTAD_RECEIPT_INIT;
    struct quotad_error error;
    report.ticket = answer->ticket;
    report.read_bytes = SETTLED_BYTES;
    require_ok(quotad_settle(quotad, &report, &receipt, &error), &error);
    assert_true(receipt.settled);
}

static void decide_next(struct direct *direct, struct verdicts *verdicts)
{
    struct quotad_request *requests = direct->requests;
    struct quotad_answer *answers = direct->answers;
    size_t batch = direct->batch;
    for (size_t i = 0; i < batch; i++) {
        const struct workload_check *next = &direct->checks[direct->next];
        direct->next = direct->next + 1 < direct->count ? direct->next + 1 : 0;
        requests[i].user = next->names[TIER_USER];
        requests[i].table = next->names[TIER_TABLE];
    }

    struct quotad_error error;
    require_ok(batch == 1 ? quotad_check(direct->quotad, requests, answers, &error)
                          : quotad_check_many(direct->quotad, requests, answers, batch, &error),
               &error);
    for (size_t i = 0; i < batch; i++) {
        if (answers[i].limit.type == NULL)
            test_abort("no limit applied to %s", requests[i].user);
        if (requests[i].hold && answers[i].allowed)
            settle(direct->quotad, &answers[i]);
        verdicts->admitted += answers[i].allowed;
        verdicts->refused += !answers[i].allowed;
    }
}

struct tally direct_run(struct direct *direct, struct stretch stretch)
{
    struct tally tally = {0};
    struct histogram latencies = {0};
    int64_t used_ns = thread_clock_own_ns(), began_ns = wait_now_ns(), now_ns = began_ns;
    while (latencies.total * (int64_t)direct->batch < stretch.checks &&
           now_ns - began_ns < stretch.ms * NS_PER_MS) {
        if (now_ns >= direct->upkeep_due_ns) {
            quotad_upkeep(direct->quotad);
            direct->upkeep_due_ns = now_ns + UPKEEP_NS;
        }
        decide_next(direct, &tally.verdicts);
        int64_t before_ns = now_ns;
        now_ns = direct->now_ns;
        histogram_add(&latencies, now_ns - before_ns);
    }
    tally.elapsed_ns = now_ns - began_ns;
    tally.server_ns = thread_clock_own_ns() - used_ns;
    tally.p99_ns = histogram_percentile(&latencies, 99);
    return tally;
}
