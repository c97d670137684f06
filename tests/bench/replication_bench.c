/* What a frozen follower costs the others, and what it takes to fill a new one.
 *
 *     tests/bench/run replication          100,000 quotas
 *     tests/bench/run replication million  only the fill, with a million
 */
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "quota/base/instant.h"
#include "tests/bench/cores.h"
#include "tests/bench/load.h"
#include "tests/support/fleet.h"
#include "tests/support/shell.h"
#include "tests/support/wait.h"

#define ROUNDS 20
#define CHANGES_A_ROUND 50
#define CHECKS_ROUND_MS 500
#define CHECKS_PER_SEC 10000
#define CONNECTIONS 64
#define FILL_PATIENCE_MS 600000

enum condition { NORMAL, FROZEN, CONDITION_COUNT };

static const char *const condition_names[CONDITION_COUNT] = {"all healthy", "one frozen"};

static struct member primary, healthy[2], victim;

static void start_follower(struct member *follower, const char *id)
{
    *follower = member_create(id);
    member_start(follower, primary.url, NULL);
    WAIT_WITHIN(FILL_PATIENCE_MS,
                client_call(follower->server->client, "GET", "/readyz", NULL)->status == 200);
    member_await_level(&primary, id);
}

static int64_t mib_of(const struct member *member, const char *figure)
{
    return process_figure(member->server->process, figure) / 1024;
}

static void measure_fill(const char *quotas)
{
    int64_t before_mib = mib_of(&primary, "VmHWM");
    int64_t began_ms = wait_now_ms();

    start_follower(&healthy[0], "a");
    printf("A new follower had %s quotas in force after %.1f s.\n"
           "Peak memory: the primary %" PRId64 " MiB before and %" PRId64
           " after, the follower %" PRId64 ".\n\n",
           quotas, (double)(wait_now_ms() - began_ms) / 1000, before_mib, mib_of(&primary, "VmHWM"),
           mib_of(&healthy[0], "VmHWM"));
}

/* From sending a write until a check on each healthy follower is held to it. */
static int64_t time_change_ns(void)
{
    static int64_t amount;
    char *limits = test_format("{\"request_number\":\"%" PRId64 "/sec\"}", ++amount);
    int64_t began_ns = wait_now_ns();

    instance_set(primary.server, "users/changing", limits);
    for (size_t i = 0; i < COUNT_OF(healthy); i++) {
        while (member_amount(&healthy[i], "changing") != amount) {
            assert_true(wait_now_ns() - began_ns < WAIT_PATIENCE_MS * NS_PER_MS);
            usleep(200);
        }
    }
    free(limits);
    return wait_now_ns() - began_ns;
}

/* Either condition comes first in half of the rounds. */
static enum condition enter(int round, int turn)
{
    enum condition condition = (enum condition)((round + turn) % CONDITION_COUNT);

    process_signal(victim.server->process, SIGCONT);
    member_await_level(&primary, victim.id);
    if (condition == FROZEN)
        process_signal(victim.server->process, SIGSTOP);
    return condition;
}

static void measure_changes(void)
{
    static struct histogram times[CONDITION_COUNT];

    for (int round = 0; round < ROUNDS; round++) {
        for (int turn = 0; turn < CONDITION_COUNT; turn++) {
            enum condition condition = enter(round, turn);
            for (int i = 0; i < CHANGES_A_ROUND; i++)
                histogram_add(&times[condition], time_change_ns());
        }
    }
    printf("%d changes each, from the request to being in force on both healthy followers:\n",
           ROUNDS * CHANGES_A_ROUND);
    for (int i = 0; i < CONDITION_COUNT; i++)
        printf("  %-12s median %5.1f ms, p99 %5.1f ms\n", condition_names[i],
               (double)histogram_percentile(&times[i], 50) / NS_PER_MS,
               (double)histogram_percentile(&times[i], 99) / NS_PER_MS);
    printf("  p99 within 100 ms with one frozen: %s\n\n",
           verdict_word(histogram_percentile(&times[FROZEN], 99) <= 100 * NS_PER_MS));
}

static double checks_p99_us(struct load *load)
{
    static struct histogram times;
    struct pacer *pacer = pacer_start(load, primary.url, CONNECTIONS, CHECKS_PER_SEC);
    int64_t warm_ms = wait_now_ms() + CHECKS_ROUND_MS / 10;

    times = (struct histogram){0};
    for (int64_t now_ms = 0; (now_ms = wait_now_ms()) < warm_ms + CHECKS_ROUND_MS;)
        pacer_turn(pacer, now_ms < warm_ms ? NULL : &times);
    assert_int_equal(pacer_stop(pacer).refused, 0);
    return (double)histogram_percentile(&times, 99) / 1000;
}

/* The checks go to the primary, since that is where a frozen node costs anything. A change before
 * each round leaves its sender timing out and trying again throughout. */
static void measure_checks(void)
{
    struct load *load = load_create(&workload_standard, &protocol_quotad, 1, "");
    double p99_us[CONDITION_COUNT][ROUNDS];
    double ratios[ROUNDS];

    for (int round = 0; round < ROUNDS; round++) {
        for (int turn = 0; turn < CONDITION_COUNT; turn++) {
            enum condition condition = enter(round, turn);
            (void)time_change_ns();
            p99_us[condition][round] = checks_p99_us(load);
        }
        ratios[round] = p99_us[FROZEN][round] / p99_us[NORMAL][round];
    }
    printf("%d machine-scope checks a second on the primary, median of %d rounds:\n",
           CHECKS_PER_SEC, ROUNDS);
    for (int i = 0; i < CONDITION_COUNT; i++)
        printf("  %-12s p99 %6.0f us\n", condition_names[i], spread_of(p99_us[i], ROUNDS).median);
    struct spread ratio = spread_of(ratios, ROUNDS);
    printf("  ratio %.2f (quartiles %.2f to %.2f), within 2: %s\n", ratio.median, ratio.low,
           ratio.high, verdict_word(ratio.median <= 2));
    load_destroy(load);
}

static void fill_with_a_million(void)
{
    member_start(&primary, NULL, NULL);
    for (int part = 0; part < 10; part++)
        shell_output("sqlite3 -cmd '.timeout 60000' %s/quota.db \"PRAGMA temp_store = MEMORY; "
                     "INSERT INTO quota(user, type, amount, per) SELECT 'user%d-' || value, "
                     "'request_number', 100, 'sec' FROM generate_series(1, 100000)\"",
                     primary.data, part);
    WAIT_UNTIL(member_amount(&primary, "user9-100000") == 100);
    measure_fill("1,000,000");
}

static void run_with_a_frozen_node(void)
{
    char *quotas = workload_export(&workload_standard);

    cores_move_to(CORE_SERVER);
    member_start(&primary, NULL, WORDS("--push-timeout", "200ms"));
    client_expect(primary.server->client, 200, "POST", "/v1/import", quotas);
    free(quotas);
    cores_move_to(CORE_LOAD);
    measure_fill("100,000");
    start_follower(&healthy[1], "b");
    start_follower(&victim, "frozen");
    measure_changes();
    measure_checks();
}

int main(int count, char **arguments)
{
    if (count > 2 || (count == 2 && strcmp(arguments[1], "million") != 0)) {
        fputs("Usage: tests/bench/run replication [million]\n", stderr);
        return 2;
    }
    primary = member_create("primary");
    if (count == 2)
        fill_with_a_million();
    else
        run_with_a_frozen_node();

    member_stop(&primary);
    member_stop(&victim);
    for (size_t i = 0; i < COUNT_OF(healthy); i++)
        member_stop(&healthy[i]);
    return 0;
}
