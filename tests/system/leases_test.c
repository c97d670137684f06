/* Three nodes share cluster-scope limits through one Redis that stays healthy. */
#include <stdio.h>

#include "tests/system/lease_fixture.h"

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

static void the_nodes_admit_the_limit_between_them(void **state)
{
    (void)state;
    share_daily("users/*", "request_number", 30, "");
    assert_int_equal(admitted_in_turn("spread", 60), 30);
    assert_int_equal(admitted_at(&fleet.a, "hot", 40, false), 30);

    const struct client_reply *reply = check_as(&fleet.b, "hot", "");
    assert_int_equal(reply->status, 429);
    assert_in_range(field_integer(reply->json, "retry_after_ms"), 2800000, 2880000);
    assert_true(member_metric(&fleet.a, "lease_waits_total") > 0);
    assert_int_equal(member_metric(&fleet.a, "degraded_checks_total"), 0);
    assert_int_equal(member_metric(&fleet.a, "redis_up"), 1);
}

static void a_machine_limit_asks_redis_nothing(void **state)
{
    (void)state;
    fleet_write(&fleet, "PUT", "/v1/quotas/users/local", DAILY(5));
    assert_int_equal(admitted_in_turn("local", 30), 15);
    assert_string_equal(redis_server_ask(&redis, "KEYS '*local*'"), "\n");
}

static void an_array_is_answered_in_order_across_its_waits(void **state)
{
    char *body = NULL;
    size_t size = 0;
    FILE *out = test_allocated(open_memstream(&body, &size));

    (void)state;
    share_daily("users/*", "request_number", 3, "");
    for (int i = 0; i < 1000; i++) {
        if (i % 5 == 4)
            fputs(",{\"reads\":1}", out);
        else
            fprintf(out, "%c{\"user\":\"item%d\",\"novel\":1}", i == 0 ? '[' : ',', i / 5);
    }
    fputs("]", out);
    assert_int_equal(fclose(out), 0);

    int64_t waits = member_metric(&fleet.b, "lease_waits_total");
    const json_t *answers = instance_check(fleet.b.server, body)->json;
    assert_int_equal(json_array_size(answers), 1000);
    for (size_t i = 0; i < 1000; i++) {
        const json_t *answer = json_array_get(answers, i);
        if (i % 5 == 4) {
            assert_contains(field_string(answer, "error"), "user");
            continue;
        }
        assert_int_equal(field_boolean(answer, "allowed"), i % 5 < 3);
        assert_field(answer, "ignored", "[\"novel\"]");
        assert_null(field_find(answer, "degraded"));
    }
    assert_int_equal(member_metric(&fleet.b, "lease_waits_total"), waits + 1);
    free(body);
}

static void a_check_that_one_limit_refuses_costs_the_other_nothing(void **state)
{
    (void)state;
    share_daily("users/both", "request_number", 20, "");
    share_daily("tables/t", "request_number", 2, "");
    for (int i = 0; i < 9; i++)
        assert_int_equal(check_as(nodes[i % NODES], "both", ",\"table\":\"t\"")->status,
                         i < 2 ? 200 : 429);
    WAIT_UNTIL(remaining_at(&fleet.a, "both") == 17);
}

static void debt_reaches_every_node(void **state)
{
    (void)state;
    share_daily("users/*", "request_number", 10, "");
    assert_int_equal(check_as(&fleet.a, "forced", ",\"mode\":\"force\",\"reads\":25")->status, 200);
    WAIT_UNTIL(remaining_at(&fleet.b, "forced") == -15);

    assert_int_equal(check_as(&fleet.a, "oversize", ",\"reads\":14")->status, 200);
    assert_int_equal(check_as(&fleet.b, "oversize", ",\"reads\":14")->status, 429);
    assert_int_equal(remaining_at(&fleet.primary, "oversize"), -4);
}

static void hold_and_settle(const char *user, const char *check, int reads)
{
    char *body = test_format("{\"ticket\":\"%s\",\"reads\":%d}",
                             field_string(check_as(&fleet.a, user, check)->json, "ticket"), reads);
    assert_true(field_boolean(ask(&fleet.a, 200, "POST", "/v1/settle", body)->json, "settled"));
    free(body);
}

static void settles_reach_every_node(void **state)
{
    (void)state;
    share_daily("users/*", "request_number", 100, "");
    hold_and_settle("over", ",\"hold\":true,\"reads\":10", 130);
    hold_and_settle("under", ",\"hold\":true,\"mode\":\"partial\",\"reads\":500", 20);
    WAIT_UNTIL(remaining_at(&fleet.b, "over") == -30);
    WAIT_UNTIL(remaining_at(&fleet.b, "under") == 79);
}

static void partial_grants_and_queues_draw_on_the_shared_balance(void **state)
{
    static const char partial[] = ",\"mode\":\"partial\",\"reads\":70";

    (void)state;
    share_daily("users/part", "request_number", 100, "");
    assert_field(check_as(&fleet.a, "part", partial)->json, "granted", "70");
    assert_field(check_as(&fleet.b, "part", partial)->json, "granted", "30");
    assert_int_equal(check_as(&fleet.primary, "part", partial)->status, 429);

    /* A token comes each 20 s. */
    share_daily("users/queue", "request_number", 4320, ",\"burst\":1,\"queue_ms\":40000");
    assert_null(field_find(check_as(&fleet.a, "queue", "")->json, "delay_ms"));
    assert_in_range(field_integer(check_as(&fleet.b, "queue", "")->json, "delay_ms"), 1, 20000);
    assert_in_range(field_integer(check_as(&fleet.a, "queue", "")->json, "delay_ms"), 20001, 40000);
    assert_int_equal(check_as(&fleet.primary, "queue", "")->status, 429);
}

static void a_reset_or_an_edit_counts_once(void **state)
{
    (void)state;
    share_daily("users/reset", "request_number", 6, "");
    assert_int_equal(admitted_in_turn("reset", 12), 6);
    fleet_write(&fleet, "DELETE", "/v1/usage/users/reset", NULL);
    assert_int_equal(admitted_in_turn("reset", 24), 6);

    share_daily("users/reset", "request_number", 10, "");
    assert_int_equal(admitted_in_turn("reset", 24), 4);
    /* The default stands in for a limit that is removed, so the use stays until that goes too. */
    share_daily("users/*", "request_number", 12, "");
    fleet_write(&fleet, "DELETE", "/v1/quotas/users/reset", NULL);
    assert_int_equal(admitted_in_turn("reset", 24), 2);
    fleet_write(&fleet, "DELETE", "/v1/quotas/users/*", NULL);
    share_daily("users/reset", "request_number", 10, "");
    assert_int_equal(admitted_in_turn("reset", 24), 10);

    share_daily("users/*", "request_number", 3, "");
    assert_int_equal(admitted_in_turn("lucky", 6) + admitted_in_turn("other", 6), 6);
    fleet_write(&fleet, "DELETE", "/v1/usage/users/lucky", NULL);
    assert_int_equal(admitted_in_turn("lucky", 9), 3);
    assert_int_equal(admitted_in_turn("other", 9), 0);
}

static void explain_shows_what_other_nodes_used(void **state)
{
    (void)state;
    share_daily("users/why", "request_number", 10, "");
    assert_int_equal(admitted_at(&fleet.a, "why", 4, false), 4);
    const json_t *explained = instance_get(fleet.b.server, "/v1/explain?user=why")->json;
    assert_field(explained, "limits.0.remaining", "6");
    assert_field(explained, "answer.limit.remaining", "5");
}

static bool is_reduced(struct member *node)
{
    return field_find(check_as(node, "slow", ",\"mode\":\"peek\"")->json, "reduced") != NULL;
}

static void signals_reach_every_node(void **state)
{
    (void)state;
    share_daily("users/slow", "request_number", 1000,
                ",\"reduce\":{\"signal\":\"lag\",\"at\":100,\"to\":5}");
    ask(&fleet.a, 200, "PUT", "/v1/signals/lag", "{\"value\":150,\"source\":\"om1\"}");
    for (int i = 0; i < NODES; i++)
        WAIT_UNTIL(is_reduced(nodes[i]));
    assert_int_equal(admitted_in_turn("slow", 15), 5);

    ask(&fleet.b, 200, "PUT", "/v1/signals/lag", "{\"value\":0,\"source\":\"om1\"}");
    for (int i = 0; i < NODES; i++)
        WAIT_UNTIL(!is_reduced(nodes[i]));
}

static void a_busy_key_is_served_from_leases_that_go_back(void **state)
{
    (void)state;
    share_daily("users/busy", "request_number", 1, ",\"burst\":1000000");
    int64_t orders = member_metric(&fleet.a, "lease_orders_total");
    assert_int_equal(admitted_at(&fleet.a, "busy", 1000, false), 1000);
    assert_in_range(member_metric(&fleet.a, "lease_orders_total") - orders, 1, 250);
    WAIT_UNTIL(remaining_at(&fleet.b, "busy") == 1000000 - 1001);
}

static void a_node_that_stops_returns_its_leases(void **state)
{
    (void)state;
    share_daily("users/leaver", "request_number", 1, ",\"burst\":1000000");
    assert_int_equal(admitted_at(&fleet.a, "leaver", 100, false), 100);
    assert_lacks(process_errors(fleet.a.server->process), "s3cret");
    member_stop(&fleet.a);
    assert_int_equal(remaining_at(&fleet.b, "leaver"), 1000000 - 101);

    member_start(&fleet.a, fleet.primary.url,
                 WORDS("--redis", redis.url, "--redis-timeout", PATIENT));
    assert_int_equal(admitted_at(&fleet.a, "leaver", 1, false), 1);
    assert_int_equal(remaining_at(&fleet.primary, "leaver"), 1000000 - 102);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_nodes_admit_the_limit_between_them),
        cmocka_unit_test(a_machine_limit_asks_redis_nothing),
        cmocka_unit_test(an_array_is_answered_in_order_across_its_waits),
        cmocka_unit_test(a_check_that_one_limit_refuses_costs_the_other_nothing),
        cmocka_unit_test(debt_reaches_every_node),
        cmocka_unit_test(settles_reach_every_node),
        cmocka_unit_test(partial_grants_and_queues_draw_on_the_shared_balance),
        cmocka_unit_test(a_reset_or_an_edit_counts_once),
        cmocka_unit_test(explain_shows_what_other_nodes_used),
        cmocka_unit_test(signals_reach_every_node),
        cmocka_unit_test(a_busy_key_is_served_from_leases_that_go_back),
        cmocka_unit_test(a_node_that_stops_returns_its_leases),
    };
    return cmocka_run_group_tests(tests, start_all, stop_all);
}
