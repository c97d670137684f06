#include "tests/bench/contender.h"

#include <inttypes.h>
#include <signal.h>

#include "tests/bench/cores.h"
#include "tests/bench/direct.h"
#include "tests/support/wait.h"

#define LOW_LIMIT 5
#define PROOF_CHECKS 64
#define SHARING_USERS 10000
/* A server is idle once it uses under a tenth of a glance. */
#define GLANCE_MS 30
#define IDLE_NS (GLANCE_MS * INT64_C(100000))

struct entrant contender_start(const struct contender *contender, const struct workload *workload)
{
    cores_move_to(CORE_SERVER);
    if (contender->has_two_threads)
        cores_add_another();
    struct workload scoped = *workload;
    scoped.is_cluster |= contender->is_cluster;
    scoped.has_plans |= contender->has_plans;
    scoped.server_limit = contender->server_limit;
    if (scoped.server_limit != SERVER_LIMIT_NONE && scoped.subjects[TIER_USER] > SHARING_USERS)
        scoped.subjects[TIER_USER] = SHARING_USERS;
    struct entrant entrant = contender->start(contender, &scoped);
    if (entrant.server != NULL)
        process_signal(entrant.server, SIGSTOP);
    return entrant;
}

void contender_prove(const struct contender *contender)
{
    for (enum tier tier = 0; tier < TIER_COUNT; tier++) {
        struct workload workload = {.subjects = {1, 1, 1}, .check_count = PROOF_CHECKS};
        memcpy(workload.rates, workload_standard.rates, sizeof workload.rates);
        workload.rates[tier] = (struct rate){LOW_LIMIT, 60};

        struct entrant entrant = contender_start(contender, &workload);
        struct stretch stretch = {.connections = 1, .ms = WAIT_PATIENCE_MS, .checks = PROOF_CHECKS};
        struct verdicts got = entrant_run(&entrant, stretch).verdicts;
        entrant_stop(&entrant);
        if (got.admitted != LOW_LIMIT || got.refused != PROOF_CHECKS - LOW_LIMIT)
            test_abort("with a %s limit of %d a minute, %s admitted %" PRId64
                       " and refused %" PRId64,
                       tier_names[tier], LOW_LIMIT, contender->name, got.admitted, got.refused);
    }
}

struct tally entrant_run(struct entrant *entrant, struct stretch stretch)
{
    if (entrant->direct != NULL) {
        cores_move_to(CORE_SERVER);
        return direct_run(entrant->direct, stretch);
    }
    cores_move_to(CORE_LOAD);
    int64_t used_ns = process_cpu_ns(entrant->server);
    process_signal(entrant->server, SIGCONT);
    struct tally tally = load_run(entrant->load, entrant->endpoint, stretch);
    process_signal(entrant->server, SIGSTOP);
    tally.server_ns = process_cpu_ns(entrant->server) - used_ns;
    return tally;
}

void entrant_catch_up(struct entrant *entrant)
{
    if (entrant->server == NULL)
        return;
    process_signal(entrant->server, SIGCONT);
    for (int64_t before_ns = -IDLE_NS, now_ns = 0;
         (now_ns = process_cpu_ns(entrant->server)) - before_ns >= IDLE_NS; before_ns = now_ns)
        wait_ms(GLANCE_MS);
    process_signal(entrant->server, SIGSTOP);
}

void entrant_stop(struct entrant *entrant)
{
    process_free(entrant->server);
    free(entrant->endpoint);
    load_destroy(entrant->load);
    direct_destroy(entrant->direct);
}
