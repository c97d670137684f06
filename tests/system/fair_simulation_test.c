/* Crowds on a real server's manual clock, and on three nodes with Redis in real time. Each meets a
 * limit of 500 a second twice: first come, first served, and then with fair shares. */
#include <stdio.h>

#include "tests/support/crowd.h"
#include "tests/system/lease_fixture.h"
#include "tests/system/simulation.h"

#define RATE 500
#define GUIDE "docs/guide/fair-shares.md"

static char *limits_of(const struct crowd *crowd, bool is_fair, const char *scope)
{
    char queue[32] = "";
    if (crowd->queue_ms > 0)
        (void)snprintf(queue, sizeof queue, ",\"queue_ms\":%ld", crowd->queue_ms);
    return test_format("{\"request_number\":{\"amount\":%d,\"per\":\"sec\",\"scope\":\"%s\"%s%s}}",
                       RATE, scope, queue, is_fair ? ",\"fair\":\"user\"" : "");
}

/* Sends the arrivals that are for this node, as one array. */
static void send_to(struct instance *server, int node, const char *table, struct arrival *arrivals,
                    size_t count)
{
    char *body = NULL;
    size_t length = 0;
    FILE *out = test_allocated(open_memstream(&body, &length));
    char separator = '[';
    for (const struct arrival *at = arrivals; at < arrivals + count; at++) {
        if (at->node != node)
            continue;
        (void)fprintf(out, "%c{\"user\":\"%s\",\"table\":\"%s\",\"reads\":%d}", separator, at->user,
                      table, at->cost);
        separator = ',';
    }
    (void)fputc(']', out);
    assert_int_equal(fclose(out), 0);
    const json_t *answers =
        length > 1 ? client_expect(server->client, 200, "POST", "/v1/check", body)->json : NULL;
    free(body);

    size_t next = 0;
    for (struct arrival *at = arrivals; at < arrivals + count; at++) {
        if (at->node != node)
            continue;
        const json_t *answer = json_array_get(answers, next++);
        at->is_allowed = field_boolean(answer, "allowed");
        at->delay_ms = json_integer_value(json_object_get(answer, "delay_ms"));
    }
}

static void decide_alone(void *context, int64_t now_ms, struct arrival *arrivals, size_t count)
{
    struct simulation *simulation = context;
    simulation_advance_to(simulation, now_ms);
    send_to(simulation->server, 0, "t", arrivals, count);
}

static struct crowd_outcome run_alone(const struct crowd *crowd, int64_t seconds, bool is_fair)
{
    char *limits = limits_of(crowd, is_fair, "machine");
    struct simulation simulation = simulation_start("tables/t", limits);
    free(limits);
    for (const struct cohort *cohort = crowd->cohorts; cohort->name != NULL; cohort++) {
        char *path = test_format("/v1/quotas/users/%s0", cohort->name);
        char *body = test_format("{\"weight\":%d}", cohort->weight);
        if (cohort->weight > 0)
            client_expect(simulation.server->client, 200, "PUT", path, body);
        free(body);
        free(path);
    }
    struct crowd_outcome outcome = crowd_run(crowd, &(struct crowd_run){.seed = 1,
                                                                        .rate = RATE,
                                                                        .tick_ms = 40,
                                                                        .warm_up_ms = 4000,
                                                                        .run_ms = seconds * 1000,
                                                                        .decide = decide_alone,
                                                                        .context = &simulation});
    simulation_stop(&simulation);
    return outcome;
}

/* A row of the guide's table. The caller frees it. */
static char *row_of(const struct crowd *crowd, struct crowd_outcome plain,
                    struct crowd_outcome fair)
{
    return test_format("| %s | %.0f%% | %.0f%% | %.2f to %.2f | %.2f to %.2f | %.0f%% |",
                       crowd->title, 100 * plain.modest, 100 * fair.modest, plain.least, plain.most,
                       fair.least, fair.most, 100 * fair.used);
}

static void one_server_keeps_to_the_shares(void **state)
{
    /* clang-format off */
    static const struct { int64_t seconds; struct crowd crowd; } cases[] = {
        {10, {"One flood, nine modest", {{"flood", 1, 2000, .cost = 1}, {"calm", 9, 25, .cost = 1}}, 0}},
        {12, {"30 floods, 200 modest", {{"flood", 30, 50, .cost = 1}, {"calm", 200, 1, .cost = 1}}, 0}},
        {10, {"Floods of weights 1, 2 and 5, one modest",
              {{"a", 1, 500, .cost = 1, .weight = 1}, {"b", 1, 500, .cost = 1, .weight = 2},
               {"c", 1, 500, .cost = 1, .weight = 5}, {"calm", 1, 20, .cost = 1}}, 0}},
        {12, {"Two floods, 10,000 modest", {{"flood", 2, 600, .cost = 1}, {"calm", 10000, 0.04, .cost = 1}}, 0}},
        {20, {"Floods of cost 50 and 1, modest of 25",
              {{"large", 1, 50, .cost = 50}, {"small", 1, 600, .cost = 1}, {"calm", 1, 2, .cost = 25}}, 0}},
        {14, {"Two floods, one with a new name each second",
              {{"flood", 1, 600, .cost = 1}, {"sly", 1, 600, .cost = 1, .renames = true},
               {"calm", 9, 10, .cost = 1}}, 0}},
        {12, {"Two floods, nine modest, `queue_ms` 1000",
              {{"flood", 1, 1200, .cost = 1}, {"mild", 1, 400, .cost = 1}, {"calm", 9, 10, .cost = 1}}, 1000}},
    };
    /* clang-format on */
    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const struct crowd *crowd = &cases[i].crowd;
        struct crowd_outcome plain = run_alone(crowd, cases[i].seconds, false);
        struct crowd_outcome fair = run_alone(crowd, cases[i].seconds, true);
        char *row = row_of(crowd, plain, fair);
        simulation_report_row(GUIDE, row);
        free(row);
        crowd_assert_fair(crowd, fair);
        assert_true(plain.modest < 0.5);
        assert_true(fair.used < 1.02);
        assert_true(fair.modest_delay_ms < 1);
    }
}

struct real_time {
    const char *table;
    int64_t started_ms;
};

static void decide_on_nodes(void *context, int64_t now_ms, struct arrival *arrivals, size_t count)
{
    const struct real_time *time = context;
    int64_t early_ms = time->started_ms + now_ms - wait_now_ms();
    if (early_ms > 0)
        wait_ms(early_ms);
    for (int node = 0; node < NODES; node++)
        send_to(nodes[node]->server, node, time->table, arrivals, count);
}

static struct crowd_outcome run_on_nodes(const struct crowd *crowd, bool is_fair, int64_t run_ms)
{
    struct real_time time = {.table = is_fair ? "fair" : "plain"};
    char *path = test_format("/v1/quotas/tables/%s", time.table);
    char *limits = limits_of(crowd, is_fair, "cluster");
    char *body = test_format("{\"limits\":%s}", limits);
    fleet_write(&fleet, "PUT", path, body);
    free(body);
    free(limits);
    free(path);
    time.started_ms = wait_now_ms();
    return crowd_run(crowd, &(struct crowd_run){.seed = 1,
                                                .rate = RATE,
                                                .nodes = NODES,
                                                .tick_ms = 10,
                                                .warm_up_ms = run_ms / 4,
                                                .run_ms = run_ms,
                                                .decide = decide_on_nodes,
                                                .context = &time});
}

static struct redis_server redis;

static int start_all(void **state)
{
    (void)state;
    redis = redis_server_create();
    redis_server_start(&redis, "");
    start_nodes(redis.url, PATIENT);
    await_redis(true);
    return 0;
}

static int stop_all(void **state)
{
    fleet_teardown(state);
    redis_server_kill(&redis);
    return 0;
}

/* The nodes take some seconds to settle on their parts of the rate, so only a run with TEST_FULL
 * set is long enough to measure the floods. unit/storage/redis/fair_nodes does so in simulated
 * time. */
static void three_nodes_keep_to_the_shares(void **state)
{
    static const struct crowd crowd = {.title = "Three nodes on Redis: two floods, nine modest",
                                       .cohorts = {{"flood", 1, 1500, .cost = 1},
                                                   {"mild", 1, 600, .cost = 1},
                                                   {"calm", 9, 15, .cost = 1}}};
    bool is_full = getenv("TEST_FULL") != NULL;
    (void)state;
    struct crowd_outcome plain = run_on_nodes(&crowd, false, is_full ? 40000 : 2000);
    struct crowd_outcome fair = run_on_nodes(&crowd, true, is_full ? 40000 : 3000);
    char *row = row_of(&crowd, plain, fair);
    print_message("%s\n", row);
    free(row);
    assert_true(plain.modest < 0.6 && fair.modest >= 0.99);
    if (is_full)
        crowd_assert_fair(&crowd, fair);
}

static void a_debt_on_one_node_stops_nobody_on_another(void **state)
{
    (void)state;
    share_daily("tables/debt", "request_number", 1000, ",\"fair\":\"user\"");
    assert_int_equal(check_as(&fleet.a, "a", ",\"table\":\"debt\"")->status, 200);
    assert_int_equal(
        check_as(&fleet.a, "a", ",\"table\":\"debt\",\"mode\":\"force\",\"reads\":50000")->status,
        200);
    WAIT_UNTIL(field_integer(check_as(&fleet.b, "b", ",\"table\":\"debt\",\"mode\":\"peek\"")->json,
                             "limit.remaining") <= 200);
    assert_int_equal(check_as(&fleet.b, "b", ",\"table\":\"debt\"")->status, 200);
    assert_int_equal(check_as(&fleet.a, "b", ",\"table\":\"debt\"")->status, 200);
    assert_int_equal(check_as(&fleet.a, "a", ",\"table\":\"debt\"")->status, 429);
}

int main(void)
{
    const struct CMUnitTest alone[] = {cmocka_unit_test(one_server_keeps_to_the_shares)};
    const struct CMUnitTest on_redis[] = {
        cmocka_unit_test(three_nodes_keep_to_the_shares),
        cmocka_unit_test(a_debt_on_one_node_stops_nobody_on_another),
    };
    return cmocka_run_group_tests(alone, NULL, NULL) +
           cmocka_run_group_tests(on_redis, start_all, stop_all);
}
