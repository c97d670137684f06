/* What sharing a limit through Redis admits, and what it costs the nodes and Redis.
 *
 *     tests/bench/run leases
 */
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>

#include "quota/base/instant.h"
#include "tests/bench/cores.h"
#include "tests/bench/load.h"
#include "tests/support/fleet.h"
#include "tests/support/redis_server.h"
#include "tests/support/wait.h"

#define NODES 3
#define LIMIT 1000
#define DEMAND_MS 12000
#define ROUNDS 16
#define ROUND_MS 400
#define CONNECTIONS 64
#define PACED_PER_SEC 10000
#define COUNTERS 20000
#define HIGH_LIMIT 1000000000

static struct redis_server redis;
static struct fleet fleet;
static struct member *const nodes[NODES] = {&fleet.primary, &fleet.a, &fleet.b};

/* `extra` is put before each user's name, so that loads can be told apart. */
static void write_renamed(FILE *out, const struct workload_check *checks, size_t count,
                          const char *extra)
{
    struct workload_check *renamed = test_allocated(calloc(count, sizeof *renamed));
    for (size_t i = 0; i < count; i++) {
        renamed[i] = checks[i];
        snprintf(renamed[i].names[TIER_USER], WORKLOAD_NAME_SIZE, "%.12s%.16s", extra,
                 checks[i].names[TIER_USER]);
    }
    protocol_quotad.write(out, renamed, count, "");
    free(renamed);
}

static struct load *load_of(const char *prefix, int users, size_t batch)
{
    static struct protocol renaming = {.write = write_renamed};
    struct workload workload = {.subjects = {users, 1, 1}, .check_count = (size_t)users * batch};

    renaming.read = protocol_quotad.read;
    return load_create(&workload, &renaming, batch, prefix);
}

static void set_limit(const char *user, int amount, const char *per, const char *scope)
{
    char *path = test_format("/v1/quotas/users/%s", user);
    char *body = test_format(
        "{\"limits\":{\"request_number\":{\"amount\":%d,\"per\":\"%s\",\"scope\":\"%s\"}}}", amount,
        per, scope);
    fleet_write(&fleet, "PUT", path, body);
    free(body);
    free(path);
}

static int64_t total_of(const char *series)
{
    int64_t total = 0;
    for (int i = 0; i < NODES; i++)
        total += member_metric(nodes[i], series);
    return total;
}

static void await_redis(void)
{
    WAIT_UNTIL(total_of("redis_up") == NODES);
}

/* A pacer leaves most of its connections unused, which the usual timeout would close. */
static void start_nodes(bool has_redis)
{
    cores_move_to(CORE_SERVER);
    fleet_start(&fleet, WORDS("--request-timeout", "1m", has_redis ? "--redis" : NULL, redis.url));
    cores_move_to(CORE_LOAD);
    WAIT_UNTIL(total_of("nodes") == (int64_t)NODES * NODES);
    await_redis();
}

/* Returns what was admitted, as a percentage of the demand or else of burst + rate x time. */
static double offer(const char *name, const int demands[NODES])
{
    char *user = test_format("%suser0", name);
    struct load *load = load_of(name, 1, 1);
    struct pacer *pacers[NODES];
    double admitted = 0;
    double asked = 0;

    set_limit(user, LIMIT, "sec", "cluster");
    int64_t orders = total_of("lease_orders_total");
    int64_t degraded = total_of("degraded_checks_total");
    int64_t began_ms = wait_now_ms();
    for (int i = 0; i < NODES; i++)
        pacers[i] = pacer_start(load, nodes[i]->url, CONNECTIONS, demands[i]);
    for (int i = 0; wait_now_ms() < began_ms + DEMAND_MS; i = (i + 1) % NODES)
        pacer_turn(pacers[i], NULL);

    printf("  %-8s", name);
    for (int i = 0; i < NODES; i++) {
        struct verdicts verdicts = pacer_stop(pacers[i]);
        admitted += (double)verdicts.admitted;
        asked += (double)(verdicts.admitted + verdicts.refused);
        printf(" %4.0f of %4d,", (double)verdicts.admitted * 1000 / DEMAND_MS, demands[i]);
    }
    double allowed = LIMIT + (double)(LIMIT * (wait_now_ms() - began_ms)) / 1000;
    double percent = 100 * admitted / (asked < allowed ? asked : allowed);
    printf(" %5.1f%% of the %s, %.0f orders a second, %" PRId64 " degraded\n", percent,
           asked < allowed ? "demand" : "limit",
           (double)(total_of("lease_orders_total") - orders) * 1000 / DEMAND_MS,
           total_of("degraded_checks_total") - degraded);
    load_destroy(load);
    free(user);
    return percent;
}

static void measure_demand(void)
{
    static const int skewed[NODES] = {850, 50, 50};

    printf("Checks admitted a second by each node, on %d a second for %d s:\n", LIMIT,
           DEMAND_MS / 1000);
    start_nodes(false);
    (void)offer("split", skewed);
    fleet_stop(&fleet);

    start_nodes(true);
    double leased = offer("leased", skewed);
    double hot = offer("one-hot", (const int[]){2550, 150, 150});
    double even = offer("all-hot", (const int[]){1000, 1000, 1000});
    printf("  at least 98%% of the demand: %s\n  95%% to 100%% under overload: %s\n\n",
           verdict_word(leased >= 98),
           verdict_word(hot >= 95 && hot <= 100 && even >= 95 && even <= 100));
}

static void measure_a_busy_key(size_t batch)
{
    struct load *loads[] = {load_of("machine", 1, batch), load_of("cluster", 1, batch)};
    double ratios[ROUNDS];
    int64_t checks = 0;
    int64_t calls = member_metric(&fleet.a, "redis_calls_total");

    for (int round = 0; round < ROUNDS; round++) {
        double rates[COUNT_OF(loads)];
        for (size_t turn = 0; turn < COUNT_OF(loads); turn++) {
            size_t side = ((size_t)round + turn) % COUNT_OF(loads);
            struct tally tally = load_run(loads[side], fleet.a.url,
                                          (struct stretch){CONNECTIONS, ROUND_MS, INT64_MAX});
            assert_int_equal(tally.verdicts.refused, 0);
            rates[side] = (double)tally.verdicts.admitted / (double)tally.elapsed_ns;
            checks += side == 1 ? tally.verdicts.admitted : 0;
        }
        ratios[round] = rates[1] / rates[0];
    }
    calls = member_metric(&fleet.a, "redis_calls_total") - calls;
    struct spread ratio = spread_of(ratios, ROUNDS);
    printf("  %2zu a request: %.2f (quartiles %.2f to %.2f), at least 0.9: %s; a Redis call for "
           "%" PRId64 " checks, at least 100: %s\n",
           batch, ratio.median, ratio.low, ratio.high, verdict_word(ratio.median >= 0.9),
           checks / calls, verdict_word(checks >= 100 * calls));
    load_destroy(loads[0]);
    load_destroy(loads[1]);
}

static void measure_busy_keys(void)
{
    int64_t degraded = total_of("degraded_checks_total");

    set_limit("machineuser0", HIGH_LIMIT, "sec", "machine");
    set_limit("clusteruser0", HIGH_LIMIT, "sec", "cluster");
    printf("The rate of a busy cluster-scope key over that of a machine-scope one, median of %d "
           "rounds:\n",
           ROUNDS);
    measure_a_busy_key(1);
    measure_a_busy_key(64);
    printf("  %" PRId64 " checks were degraded\n\n", total_of("degraded_checks_total") - degraded);
}

/* Redis freezes as the round begins, so that the round has the requests that wait in vain. */
static double machine_p99_us(struct load *machine, struct load *cluster, bool freezes)
{
    static struct histogram times;

    times = (struct histogram){0};
    await_redis();
    if (freezes)
        process_signal(redis.process, SIGSTOP);
    struct pacer *beside = pacer_start(cluster, fleet.a.url, CONNECTIONS, PACED_PER_SEC / 10);
    struct pacer *timed = pacer_start(machine, fleet.a.url, CONNECTIONS, PACED_PER_SEC);
    for (int64_t ends_ms = wait_now_ms() + INT64_C(2) * ROUND_MS; wait_now_ms() < ends_ms;) {
        pacer_turn(timed, &times);
        pacer_turn(beside, NULL);
    }
    assert_int_equal(pacer_stop(timed).refused + pacer_stop(beside).refused, 0);
    process_signal(redis.process, SIGCONT);
    return (double)histogram_percentile(&times, 99) / 1000;
}

static void measure_a_frozen_redis(void)
{
    struct load *machine = load_of("machine", 1, 1);
    struct load *cluster = load_of("beside", 20, 1);
    double p99_us[2][ROUNDS];
    double ratios[ROUNDS];

    set_limit("*", HIGH_LIMIT, "sec", "cluster");
    for (int round = 0; round < ROUNDS; round++) {
        for (int turn = 0; turn < 2; turn++) {
            int side = (round + turn) % 2;
            p99_us[side][round] = machine_p99_us(machine, cluster, side == 1);
        }
        ratios[round] = p99_us[1][round] / p99_us[0][round];
    }
    struct spread ratio = spread_of(ratios, ROUNDS);
    printf("%d machine-scope checks a second beside %d in cluster scope, median of %d rounds:\n"
           "  p99 %.0f us, and %.0f us with Redis frozen\n"
           "  ratio %.2f (quartiles %.2f to %.2f), within 2: %s\n\n",
           PACED_PER_SEC, PACED_PER_SEC / 10, ROUNDS, spread_of(p99_us[0], ROUNDS).median,
           spread_of(p99_us[1], ROUNDS).median, ratio.median, ratio.low, ratio.high,
           verdict_word(ratio.median <= 2));
    load_destroy(machine);
    load_destroy(cluster);
}

/* Each check is of a quiet key, and so is one order. */
static void measure_orders(struct load *load, int connections)
{
    int64_t orders = total_of("lease_orders_total");
    int64_t cpu_ns = process_cpu_ns(redis.process);
    struct tally tally =
        load_run(load, fleet.a.url, (struct stretch){connections, 20000, COUNTERS});

    cpu_ns = process_cpu_ns(redis.process) - cpu_ns;
    orders = total_of("lease_orders_total") - orders;
    printf("  %2d at a time: %.0f us of Redis's CPU an order; p99 of a check %.0f us\n",
           connections, (double)cpu_ns / (double)orders / 1000, (double)tally.p99_ns / 1000);
}

static void measure_the_cost(void)
{
    struct load *load = load_of("quiet", COUNTERS, 1);

    set_limit("*", LIMIT, "day", "cluster");
    await_redis();
    WAIT_UNTIL(total_of("leases") == 0);
    int64_t bytes = redis_server_figure(&redis, "used_memory:");
    puts("The cost to Redis:");
    measure_orders(load, CONNECTIONS);
    printf("  %" PRId64 " bytes a counter that one node uses\n",
           (redis_server_figure(&redis, "used_memory:") - bytes) / COUNTERS);
    measure_orders(load, 1);

    WAIT_UNTIL(total_of("leases") == 0);
    int64_t cpu_ns = process_cpu_ns(redis.process);
    wait_ms(3000);
    printf("  an idle node: %.0f us of Redis's CPU a second, with a share of its own upkeep\n",
           (double)(process_cpu_ns(redis.process) - cpu_ns) / 3000 / NODES);
    load_destroy(load);
}

int main(void)
{
    setvbuf(stdout, NULL, _IOLBF, 0);
    redis = redis_server_create();
    cores_move_to(CORE_SERVER);
    redis_server_start(&redis, "");
    measure_demand();
    measure_busy_keys();
    measure_a_frozen_redis();
    measure_the_cost();
    fleet_stop(&fleet);
    redis_server_kill(&redis);
    return 0;
}
