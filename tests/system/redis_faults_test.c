/* A Redis that is absent, frozen, restarted, flushed or behind a bad link. */
#include <stdio.h>

#include "tests/support/proxy.h"
#include "tests/system/lease_fixture.h"

#define FAULT_TEST(test) cmocka_unit_test_setup_teardown(test, prepare, stop_all)

static struct redis_server redis;
static struct proxy *link_to_redis;

static int prepare(void **state)
{
    redis = redis_server_create();
    return fleet_prepare(state);
}

static int stop_all(void **state)
{
    fleet_teardown(state);
    proxy_stop(link_to_redis);
    link_to_redis = NULL;
    redis_server_kill(&redis);
    return 0;
}

static void start_behind_a_proxy(const char *timeout)
{
    redis_server_start(&redis, "");
    link_to_redis = proxy_start(redis.port);
    char *url =
        test_format("redis://:%s@127.0.0.1:%d", REDIS_PASSWORD_IN_URL, proxy_port(link_to_redis));
    start_nodes(url, timeout);
    free(url);
    await_redis(true);
}

static const char *redis_error(struct member *node)
{
    return field_string(instance_get(node->server, "/v1/status")->json, "redis.error");
}

static void without_redis_each_node_has_its_share(void **state)
{
    (void)state;
    start_nodes(NULL, NULL);
    share_daily("users/a", "request_number", 30, "");
    fleet_write(&fleet, "PUT", "/v1/quotas/users/local", DAILY(5));
    for (int i = 0; i < NODES; i++) {
        assert_int_equal(admitted_at(nodes[i], "a", 20, true), 10);
        assert_int_equal(admitted_at(nodes[i], "local", 10, false), 5);
    }
    assert_int_equal(member_metric(&fleet.a, "degraded_checks_total"), 20);
    assert_null(field_find(instance_get(fleet.a.server, "/v1/status")->json, "redis"));

    member_stop(&fleet.a);
    member_stop(&fleet.b);
    ask(&fleet.primary, 204, "DELETE", "/v1/nodes/a", NULL);
    ask(&fleet.primary, 204, "DELETE", "/v1/nodes/b", NULL);
    share_daily("users/alone", "request_number", 30, "");
    assert_int_equal(admitted_at(&fleet.primary, "alone", 40, false), 30);
}

static void absent_at_start_then_flushed_then_restarted(void **state)
{
    (void)state;
    start_nodes(redis.url, PATIENT);
    share_daily("users/*", "request_number", 30, "");
    int64_t began_ms = wait_now_ms();
    assert_int_equal(admitted_at(&fleet.a, "early", 20, true), 10);
    assert_in_range(wait_now_ms() - began_ms, 0, 9000);
    assert_int_equal(member_metric(&fleet.a, "redis_up"), 0);
    assert_contains(redis_error(&fleet.a), "refused");
    process_await(fleet.a.server->process, "redis_failed");
    ask(&fleet.a, 200, "PUT", "/v1/signals/lag", "{\"value\":7}");

    redis_server_start(&redis, "");
    await_recovery("early");
    WAIT_UNTIL(remaining_at(&fleet.b, "early") == 19);
    WAIT_UNTIL(field_count(instance_get(fleet.b.server, "/v1/signals")->json, "signals") == 1);
    process_await(fleet.a.server->process, "redis_up");

    assert_int_equal(admitted_in_turn("flushed", 12), 12);
    redis_server_ask(&redis, "FLUSHALL");
    redis_server_ask(&redis, "SCRIPT FLUSH");
    assert_int_equal(admitted_in_turn("after", 60), 30);
    WAIT_UNTIL(remaining_at(&fleet.b, "flushed") == 17);

    redis_server_kill(&redis);
    await_redis(false);
    assert_int_equal(admitted_at(&fleet.b, "killed", 20, true), 10);
    redis_server_start(&redis, "");
    await_redis(true);
    assert_int_equal(admitted_in_turn("restarted", 60), 30);
}

static void a_frozen_redis_holds_up_only_what_needs_it_and_only_once(void **state)
{
    char *body = NULL;
    size_t size = 0;
    FILE *out = test_allocated(open_memstream(&body, &size));

    (void)state;
    for (int i = 0; i < 100; i++)
        fprintf(out, "%c{\"user\":\"u%d\"}", i == 0 ? '[' : ',', i);
    fputs("]", out);
    assert_int_equal(fclose(out), 0);
    redis_server_start(&redis, "");
    start_nodes(redis.url, "1s");
    share_daily("users/*", "request_number", 30, "");
    fleet_write(&fleet, "PUT", "/v1/quotas/users/local", DAILY(5));
    await_redis(true);

    struct client *waiter = client_open(fleet.a.url);
    process_signal(redis.process, SIGSTOP);
    int64_t began_ms = wait_now_ms();
    assert_true(client_send(waiter, "POST", "/v1/check", body, size));
    assert_int_equal(admitted_at(&fleet.a, "local", 1, false), 1);
    assert_false(client_is_readable(waiter, 0));
    const json_t *answers = client_receive(waiter)->json;
    assert_in_range(wait_now_ms() - began_ms, 0, 5000);
    for (size_t i = 0; i < 100; i++) {
        assert_field(json_array_get(answers, i), "degraded", "true");
        assert_field(json_array_get(answers, i), "limit.remaining", "9");
    }

    await_redis(false);
    assert_contains(redis_error(&fleet.a), "does not answer");
    assert_int_equal(admitted_at(&fleet.b, "frozen", 20, true), 10);
    process_signal(redis.process, SIGCONT);
    await_recovery("u7");
    WAIT_UNTIL(remaining_at(&fleet.b, "u7") == 28);
    client_close(waiter);
    free(body);
}

static void a_call_whose_reply_is_lost_is_not_charged_twice(void **state)
{
    (void)state;
    start_behind_a_proxy("1s");
    share_daily("users/a", "request_number", 90, "");
    assert_int_equal(remaining_at(&fleet.a, "a"), 89);

    proxy_set_mode(link_to_redis, PROXY_LOSE_REPLIES);
    check_as(&fleet.a, "a", ",\"mode\":\"force\",\"reads\":20");
    WAIT_UNTIL(
        strncmp(redis_server_ask(&redis, "HGET quotad:use:request_number:day:users/a balance"),
                "70 ", 3) == 0);
    WAIT_UNTIL(member_metric(&fleet.a, "lease_failures_total") > 0);
    proxy_set_mode(link_to_redis, PROXY_CUT);
    assert_int_equal(admitted_at(&fleet.a, "a", 3, true), 3);

    proxy_set_mode(link_to_redis, PROXY_OPEN);
    await_recovery("a");
    WAIT_UNTIL(member_metric(&fleet.a, "leases") == 0);
    assert_int_equal(remaining_at(&fleet.a, "a"), 90 - 20 - 3 - 1);
}

static void a_reply_that_is_late_serves_the_next_check(void **state)
{
    (void)state;
    start_behind_a_proxy("20ms");
    share_daily("users/a", "request_number", 90, "");
    proxy_set_delay(link_to_redis, 60);
    assert_int_equal(admitted_at(&fleet.a, "a", 1, true), 1);
    assert_int_equal(member_metric(&fleet.a, "lease_timeouts_total"), 1);

    proxy_set_delay(link_to_redis, 0);
    WAIT_UNTIL(remaining_at(&fleet.b, "a") == 88);
}

static void a_request_that_waits_is_answered_before_the_server_stops(void **state)
{
    static const char check[] = "{\"user\":\"a\"}";

    (void)state;
    start_behind_a_proxy("500ms");
    share_daily("users/a", "request_number", 90, "");
    struct client *waiter = client_open(fleet.a.url);
    struct client *leaver = client_open(fleet.a.url);
    proxy_set_mode(link_to_redis, PROXY_STALLED);
    assert_true(client_send(leaver, "POST", "/v1/check", check, strlen(check)));
    assert_true(client_send(waiter, "POST", "/v1/check", check, strlen(check)));
    WAIT_UNTIL(member_metric(&fleet.a, "lease_waits_total") > 0);
    client_close(leaver);
    member_stop(&fleet.a);
    assert_true(is_degraded(client_receive(waiter)));
    client_close(waiter);
}

static void start_alone(const char *login, const char *rest)
{
    char *url = test_format("redis://%s127.0.0.1:%d%s", login, redis.port, rest);
    member_stop(&fleet.primary);
    member_start(&fleet.primary, NULL, WORDS("--redis", url, "--redis-timeout", PATIENT));
    share_daily("users/a", "request_number", 90, "");
    free(url);
}

/* The user's rights are those that docs/guide/redis.md gives. */
static void logins_work_and_a_password_is_never_shown(void **state)
{
    (void)state;
    redis_server_start(&redis, shell_output("sed -n 's/>PASSWORD ~quotad:/>hunter2 ~q:/p' '%s'",
                                            QUOTAD_SOURCE_DIR "/docs/guide/redis.md"));
    start_alone("quotad:hunter2@", "/3?prefix=q:");
    assert_int_equal(admitted_at(&fleet.primary, "a", 2, false), 2);
    assert_contains(redis_server_ask(&redis, "-n 3 KEYS '*'"), "q:use:");
    ask(&fleet.primary, 200, "PUT", "/v1/signals/lag", "{\"value\":7}");
    WAIT_UNTIL(strcmp(redis_server_ask(&redis, "-n 3 XLEN q:signals"), "1\n") == 0);

    static const struct {
        const char *login, *error;
    } mistakes[] = {
        {"quotad:hunter22@", "user and password"}, {"", "NOAUTH"}, {"quotad:hunter2@", "NOPERM"}};
    for (size_t i = 0; i < COUNT_OF(mistakes); i++) {
        start_alone(mistakes[i].login, "");
        assert_int_equal(admitted_at(&fleet.primary, "a", 1, true), 1);
        process_await(fleet.primary.server->process, mistakes[i].error);
        assert_contains(redis_error(&fleet.primary), mistakes[i].error);
        assert_lacks(process_errors(fleet.primary.server->process), "hunter");
    }
}

static void only_a_wrong_login_is_reported_as_one(void **state)
{
    static const struct {
        const char *settings, *login, *error;
    } cases[] = {
        {"maxclients 1", ":" REDIS_PASSWORD_IN_URL "@", "max number of clients"},
        {"maxclients 1", "", "max number of clients"},
        {"user default nopass", ":hunter2@", "without any password configured"},
        {"user default nopass\nrename-command AUTH OTHER", ":hunter2@", "unknown command"},
    };
    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        redis_server_kill(&redis);
        redis_server_start(&redis, cases[i].settings);
        char *address = test_format("127.0.0.1:%d", redis.port);
        struct client *occupant = NULL;
        do { /* until Redis has seen the previous client leave */
            client_close(occupant);
            occupant = client_open(address);
        } while (client_is_readable(occupant, 100));
        start_alone(cases[i].login, "");
        process_await(fleet.primary.server->process, cases[i].error);
        assert_contains(redis_error(&fleet.primary), cases[i].error);
        assert_lacks(process_errors(fleet.primary.server->process), "user and password");
        assert_lacks(process_errors(fleet.primary.server->process), "hunter");
        member_stop(&fleet.primary);
        client_close(occupant);
        free(address);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FAULT_TEST(without_redis_each_node_has_its_share),
        FAULT_TEST(absent_at_start_then_flushed_then_restarted),
        FAULT_TEST(a_frozen_redis_holds_up_only_what_needs_it_and_only_once),
        FAULT_TEST(a_call_whose_reply_is_lost_is_not_charged_twice),
        FAULT_TEST(a_reply_that_is_late_serves_the_next_check),
        FAULT_TEST(a_request_that_waits_is_answered_before_the_server_stops),
        FAULT_TEST(logins_work_and_a_password_is_never_shown),
        FAULT_TEST(only_a_wrong_login_is_reported_as_one),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
