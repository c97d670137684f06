/* Plans, periods and time zones in SQL and on several nodes. */
#include "tests/system/lease_fixture.h"

#define HOUR_MS INT64_C(3600000)
#define GOLD "{\"weight\":3,\"limits\":{\"request_number\":[\"7/90s\",\"900/month\"]}}"
#define PER(amount, period) "{\"limits\":{\"request_number\":\"" #amount "/" period "\"}}"
#define SHARED "{\"limits\":{\"read_size\":{\"amount\":9,\"per\":\"sec\",\"fair\":\"group\"}}}"

static const json_t *status_of(struct member *member)
{
    return instance_get(member->server, "/v1/status")->json;
}

static int64_t skipped_rows(struct member *member)
{
    return field_integer(status_of(member), "last_reload.skipped_rows");
}

static void followers_get_plans_weights_and_periods(void **state)
{
    (void)state;
    fleet_write(&fleet, "PUT", "/v1/quotas/plans/a%2Fb", GOLD);
    fleet_write(&fleet, "PUT", "/v1/quotas/users/u", "{\"plan\":\"a/b\",\"weight\":2}");
    fleet_write(&fleet, "PUT", "/v1/quotas/groups/g", SHARED);
    assert_int_equal(member_amount(&fleet.a, "u"), 7);
    assert_same_copy(&fleet.primary, &fleet.a);

    run_sql(&fleet.primary, "UPDATE quota SET plan = 'gold' WHERE plan = 'a/b'; "
                            "UPDATE quota SET amount = 8 WHERE per = '90sec'");
    WAIT_UNTIL(member_amount(&fleet.b, "u") == 8);
    assert_same_copy(&fleet.primary, &fleet.b);
}

static void sql_shows_effective_limits_and_a_missing_plan_is_reported(void **state)
{
    struct member *server = &fleet.primary;
    (void)state;
    member_start(server, NULL, WORDS("--refresh", "10ms"));
    run_sql(server, "INSERT INTO quota(user, layer, type, plan) VALUES ('u', 'tier', 'plan', 'p')");
    WAIT_UNTIL(skipped_rows(server) == 1);
    assert_contains(instance_get(server->server, "/v1/status")->body, "users/u holds the plan");

    run_sql(server, "INSERT INTO quota(user, plan, type, amount, per) VALUES "
                    "('', 'p', 'request_number', 5, '5min'), ('', 'p', 'write_number', 6, 'sec'), "
                    "('u', '', 'write_number', 7, 'day')");
    WAIT_UNTIL(member_amount(server, "u") == 5);
    WAIT_UNTIL(skipped_rows(server) == 0);
    assert_string_equal(
        run_sql(server, "SELECT subject, source, amount FROM quota_effective ORDER BY 3"),
        "users/u|plans/p|5\nusers/u|users/u|7\n");

    run_sql(server, "DELETE FROM quota WHERE subject = 'plans/p'");
    WAIT_UNTIL(skipped_rows(server) == 1);
    member_stop(server);
    member_start(server, NULL, NULL);
    assert_int_equal(skipped_rows(server), 1);
    ask(server, 200, "PATCH", "/v1/quotas/users/u", "{\"plan\":null}");
    assert_int_equal(skipped_rows(server), 0);
}

static void a_seventh_period_in_sql_is_skipped(void **state)
{
    (void)state;
    member_start(&fleet.primary, NULL, WORDS("--refresh", "10ms"));
    run_sql(&fleet.primary,
            "INSERT INTO quota(user, type, amount, per) "
            "SELECT 'u', 'request_number', 5, value || 'sec' FROM generate_series(2, 8)");
    WAIT_UNTIL(skipped_rows(&fleet.primary) == 1);
    assert_int_equal(member_amount(&fleet.primary, "u"), 5);
    ask(&fleet.primary, 200, "PATCH", "/v1/quotas/users/u", "{\"weight\":2}");
    assert_int_equal(skipped_rows(&fleet.primary), 0);
}

/* Checks that the user's whole allowance is there, among all nodes, and gives the wait after it. */
static int64_t hours_after_spending(const char *user, int allowance)
{
    assert_int_equal(admitted_in_turn(user, allowance + NODES), allowance);
    int64_t wait_ms = field_integer(check_as(&fleet.a, user, "")->json, "retry_after_ms");
    assert_int_equal(wait_ms % HOUR_MS, 0);
    return wait_ms / HOUR_MS;
}

static void advance_nodes(int64_t ms)
{
    for (int i = 0; i < NODES; i++)
        instance_advance(nodes[i]->server, ms);
}

/* It starts on Sunday 2032-02-01, at midnight in Berlin. Summer time begins on March 28. */
static void weeks_and_months_on_redis_follow_the_zones_calendar(void **state)
{
    struct redis_server redis = redis_server_create();
    (void)state;
    redis_server_start(&redis, "");
    fleet_start(&fleet, WORDS("--redis", redis.url, "--redis-timeout", PATIENT, "--time-zone",
                              "Europe/Berlin", "--manual-clock", "2032-01-31T23:00:00Z"));
    await_redis(true);
    fleet_write(&fleet, "PUT", "/v1/quotas/plans/free", PER(6, "month"));
    fleet_write(&fleet, "PUT", "/v1/quotas/users/*", "{\"plan\":\"free\"}");
    fleet_write(&fleet, "PUT", "/v1/quotas/users/weekly", PER(4, "week"));
    fleet_write(&fleet, "PUT", "/v1/quotas/users/odd",
                "{\"limits\":{\"request_number\":{\"amount\":5,\"per\":\"5hour\",\"scope\":"
                "\"cluster\",\"window\":\"fixed\"}}}");
    assert_int_equal(hours_after_spending("monthly", 6), 29 * 24);
    assert_int_equal(hours_after_spending("weekly", 4), 24);
    assert_int_equal(hours_after_spending("odd", 5), 2);

    /* A raise and then an upgrade in the month's last hour give only the difference. */
    advance_nodes((29 * 24 - 1) * HOUR_MS);
    fleet_write(&fleet, "PUT", "/v1/quotas/plans/free", PER(8, "month"));
    assert_int_equal(hours_after_spending("monthly", 2), 1);
    fleet_write(&fleet, "PUT", "/v1/quotas/plans/gold", PER(11, "month"));
    fleet_write(&fleet, "PUT", "/v1/quotas/users/monthly", "{\"plan\":\"gold\"}");
    assert_int_equal(hours_after_spending("monthly", 3), 1);

    advance_nodes(HOUR_MS);
    assert_int_equal(hours_after_spending("monthly", 11), 31 * 24 - 1);
    advance_nodes(HOUR_MS * 21 * 24);
    assert_int_equal(hours_after_spending("weekly", 4), 7 * 24 - 1);
    assert_int_equal(hours_after_spending("monthly", 0), 10 * 24 - 1);
    fleet_stop(&fleet);
    redis_server_kill(&redis);
}

static bool tells_of_zones(struct member *member, const char *path)
{
    return strstr(instance_get(member->server, path)->body, "the same --time-zone") != NULL;
}

static void nodes_in_different_zones_refuse_each_other(void **state)
{
    const char *const *berlin = WORDS("--time-zone", "Europe/Berlin");
    (void)state;
    member_start(&fleet.primary, NULL, berlin);
    member_start(&fleet.a, fleet.primary.url, berlin);
    member_start(&fleet.b, fleet.primary.url, NULL);
    member_await_level(&fleet.primary, fleet.a.id);
    WAIT_UNTIL(tells_of_zones(&fleet.b, "/v1/status"));
    ask(&fleet.b, 503, "GET", "/readyz", NULL);

    /* A follower that has registered is not taken on trust when the primary's zone changes. */
    member_stop(&fleet.primary);
    member_start(&fleet.primary, NULL, NULL);
    member_await_level(&fleet.primary, fleet.b.id);
    WAIT_UNTIL(tells_of_zones(&fleet.primary, "/v1/nodes"));
}

static void an_unknown_zone_stops_the_start(void **state)
{
    static const char *const zones[] = {"Europe/Berlinn", "Europe", "CET-1", "../zoneinfo/UTC",
                                        "localtime"};
    (void)state;
    for (size_t i = 0; i < COUNT_OF(zones); i++) {
        struct process *process =
            instance_spawn(&(struct instance_options){.flags = WORDS("--time-zone", zones[i])});
        assert_int_equal(process_wait(process), 2);
        assert_contains(process_errors(process), "write it like Europe/Berlin");
        process_free(process);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FLEET_TEST(followers_get_plans_weights_and_periods),
        OWN_FLEET_TEST(sql_shows_effective_limits_and_a_missing_plan_is_reported),
        OWN_FLEET_TEST(a_seventh_period_in_sql_is_skipped),
        OWN_FLEET_TEST(weeks_and_months_on_redis_follow_the_zones_calendar),
        OWN_FLEET_TEST(nodes_in_different_zones_refuse_each_other),
        cmocka_unit_test(an_unknown_zone_stops_the_start),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
