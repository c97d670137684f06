/* Followers that stop, ephemeral ones, and what the primary can tell about the others. */
#include "tests/support/redis_server.h"
#include "tests/system/fleet_fixture.h"

#define AL "/v1/quotas/users/al"
#define SHARED_300                     \
    "{\"limits\":{\"request_number\":" \
    "{\"amount\":300,\"per\":\"day\",\"scope\":\"cluster\",\"window\":\"fixed\"}}}"
#define MANUAL_CLOCK "--manual-clock", INSTANCE_EPOCH

static int admit_all(struct member *member)
{
    int count = 0;
    while (count < 400 && instance_check(member->server, "{\"user\":\"al\"}")->status == 200)
        count++;
    return count;
}

static void join(struct member *member, const char *const *flags)
{
    member_start(member, fleet.primary.url, flags);
    member_await_level(&fleet.primary, member->id);
}

static void await_count(struct member *member, int64_t count)
{
    WAIT_UNTIL(member_metric(member, "nodes") == count);
}

static void followers_that_stopped_cleanly_take_no_share_of_an_outage(void **state)
{
    struct redis_server redis = redis_server_create();
    const char *const *flags = WORDS("--redis", redis.url);
    struct member old = member_create("old");
    (void)state;
    redis_server_start(&redis, "");
    fleet_start(&fleet, flags);
    join(&old, flags);
    await_count(&fleet.a, 4);
    member_stop(&old);
    await_count(&fleet.a, 3);
    await_count(&fleet.b, 3);
    ask(&fleet.primary, 200, "PUT", AL, SHARED_300);
    member_await_level(&fleet.primary, "a");
    member_await_level(&fleet.primary, "b");

    redis_server_kill(&redis);
    assert_int_equal(admit_all(&fleet.primary) + admit_all(&fleet.a) + admit_all(&fleet.b), 300);
}

static void a_stopped_follower_is_still_waited_for_and_counts_again_on_return(void **state)
{
    (void)state;
    fleet_write(&fleet, "PUT", AL, DAILY(5));
    member_stop(&fleet.a);
    member_kill(&fleet.b);
    member_stop(&fleet.primary);
    member_start(&fleet.primary, NULL, NULL);
    assert_int_equal(member_metric(&fleet.primary, "nodes"), 2);
    assert_field(member_entry(&fleet.primary, "a"), "stopped", "true");
    assert_field(member_entry(&fleet.primary, "b"), "stopped", "false");
    assert_field(ask(&fleet.primary, 202, "DELETE", AL "?wait=1ms", NULL)->json, "pending_nodes",
                 "[\"a\",\"b\"]");

    join(&fleet.a, NULL);
    assert_int_equal(member_metric(&fleet.primary, "nodes"), 3);
    await_count(&fleet.a, 3);
}

static void fewer_nodes_give_back_nothing_that_was_used(void **state)
{
    (void)state;
    member_start(&fleet.primary, NULL, WORDS(MANUAL_CLOCK));
    join(&fleet.a, WORDS(MANUAL_CLOCK));
    join(&fleet.b, WORDS(MANUAL_CLOCK, "--ephemeral"));
    await_count(&fleet.a, 3);
    fleet_write(&fleet, "PUT", AL, SHARED_300);
    assert_int_equal(admit_all(&fleet.a), 100);
    assert_int_equal(admit_all(&fleet.b), 100);
    member_stop(&fleet.a);
    member_stop(&fleet.b);
    assert_field(member_entry(&fleet.primary, "a"), "counted", "true");
    assert_null(member_entry(&fleet.primary, "b"));
    assert_int_equal(admit_all(&fleet.primary), 100);

    instance_advance(fleet.primary.server, 86400000);
    await_count(&fleet.primary, 1);
    assert_int_equal(admit_all(&fleet.primary), 300);
}

static void an_ephemeral_follower_is_forgotten_and_must_catch_up(void **state)
{
    (void)state;
    member_start(&fleet.primary, NULL, WORDS(MANUAL_CLOCK));
    join(&fleet.a, WORDS("--ephemeral"));
    join(&fleet.b, WORDS("--ephemeral"));
    fleet_write(&fleet, "PUT", AL, DAILY(5));
    member_stop(&fleet.a);
    assert_null(member_entry(&fleet.primary, "a"));

    member_kill(&fleet.b);
    ask(&fleet.primary, 202, "DELETE", AL "?wait=1ms", NULL);
    WAIT_UNTIL(!field_boolean(member_entry(&fleet.primary, "b"), "online"));
    instance_advance(fleet.primary.server, 60000);
    await_count(&fleet.primary, 1);
    assert_field(instance_get(fleet.primary.server, "/v1/deletions")->json, "deletions", "[]");

    member_stop(&fleet.primary);
    member_start(&fleet.a, fleet.primary.url, WORDS("--ephemeral"));
    ask(&fleet.a, 503, "GET", "/readyz", NULL);
    ask(&fleet.a, 503, "POST", "/v1/check", "{\"user\":\"al\"}");
    member_start(&fleet.primary, NULL, NULL);
    WAIT_UNTIL(client_call(fleet.a.server->client, "GET", "/readyz", NULL)->status == 200);
    assert_int_equal(member_amount(&fleet.a, "al"), -1);
}

static void a_node_at_the_address_of_an_old_id_is_counted_once(void **state)
{
    (void)state;
    fleet_write(&fleet, "PUT", AL, DAILY(100));
    member_kill(&fleet.a);
    fleet.a.id = "a2";
    join(&fleet.a, NULL);
    assert_int_equal(admit_all(&fleet.a), 100);

    const json_t *usage = instance_get(fleet.primary.server, "/v1/usage?nodes=all")->json;
    assert_int_equal(field_count(usage, "usage"), 1);
    assert_field(usage, "unavailable", "[\"a\"]");
    WAIT_UNTIL(field_count(instance_get(fleet.a.server, "/v1/top")->json, "top") == 1);
    int64_t total = 0;
    WAIT_UNTIL((total = field_integer(instance_get(fleet.primary.server, "/v1/top?nodes=all")->json,
                                      "top.0.total")) >= 100);
    assert_int_equal(total, 100);
}

static void the_primary_reports_a_follower_whose_clock_is_off(void **state)
{
    (void)state;
    member_start(&fleet.primary, NULL, NULL);
    join(&fleet.a, NULL);
    char *preload = test_format("LD_PRELOAD=%s",
                                shell_output("printf %%s /usr/lib/*/faketime/libfaketimeMT.so.1"));
    fleet.b.server = instance_start(&(struct instance_options){
        .flags = WORDS("--node-id", "b", "--primary", fleet.primary.url),
        .environment = WORDS(preload, "FAKETIME=-90", "FAKETIME_DONT_FAKE_MONOTONIC=1",
                             "ASAN_OPTIONS=verify_asan_link_order=0")});
    free(preload);
    member_await_level(&fleet.primary, "b");

    assert_field(member_entry(&fleet.primary, "a"), "clock_skew_ms", "0");
    assert_in_range(-field_integer(member_entry(&fleet.primary, "b"), "clock_skew_ms"), 60000,
                    90001);
    assert_in_range(
        -field_integer(instance_get(fleet.primary.server, "/v1/status")->json, "clock_skew_ms"),
        60000, 90001);
    assert_in_range(-member_metric(&fleet.primary, "node_clock_skew_seconds{node=\"b\"}"), 60, 90);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        OWN_FLEET_TEST(followers_that_stopped_cleanly_take_no_share_of_an_outage),
        FLEET_TEST(a_stopped_follower_is_still_waited_for_and_counts_again_on_return),
        OWN_FLEET_TEST(fewer_nodes_give_back_nothing_that_was_used),
        OWN_FLEET_TEST(an_ephemeral_follower_is_forgotten_and_must_catch_up),
        FLEET_TEST(a_node_at_the_address_of_an_old_id_is_counted_once),
        OWN_FLEET_TEST(the_primary_reports_a_follower_whose_clock_is_off),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
