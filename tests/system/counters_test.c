/* Counters in Redis keep their use through what happens to nodes, to the trail and to Redis. The
 * nodes' clocks stand still and are the ones that the script is given. */
#include <glob.h>
#include <stdio.h>

#include "tests/system/lease_fixture.h"

#define COUNTER_TEST(test) cmocka_unit_test_setup_teardown(test, prepare, stop_all)
#define LEGACY QUOTAD_SOURCE_DIR "/tests/formats/1-redis"
#define TENANTS 3000
#define HOUR_MS INT64_C(3600000)

static struct redis_server redis;
static char url[64];

/* The nodes have only the rights that docs/guide/redis.md gives. */
static void start_redis(void)
{
    redis_server_start(&redis, shell_output("grep '>PASSWORD ~quotad:' '%s'",
                                            QUOTAD_SOURCE_DIR "/docs/guide/redis.md"));
}

static int prepare(void **state)
{
    redis = redis_server_create();
    (void)snprintf(url, sizeof url, "redis://quotad:PASSWORD@127.0.0.1:%d", redis.port);
    start_redis();
    return fleet_prepare(state);
}

static int stop_all(void **state)
{
    fleet_teardown(state);
    const char *denials = redis_server_ask(&redis, "ACL LOG");
    bool was_denied = strstr(denials, "reason") != NULL;
    if (was_denied)
        print_error("Redis denied:\n%s", denials);
    redis_server_kill(&redis);
    return was_denied;
}

static void start_at(struct member *node, const char *time, const char *zone)
{
    member_start(node, node == &fleet.primary ? NULL : fleet.primary.url,
                 WORDS("--redis", url, "--redis-timeout", PATIENT, "--refresh", "20ms",
                       "--time-zone", zone, "--manual-clock", time));
}

static void start(struct member *node)
{
    start_at(node, INSTANCE_EPOCH, "UTC");
}

static void start_follower(struct member *node)
{
    start(node);
    member_await_level(&fleet.primary, node->id);
}

static void set_limit(const char *subject, int amount, const char *per)
{
    char *limits = test_format(
        "{\"request_number\":{\"amount\":%d,\"per\":\"%s\",\"scope\":\"cluster\"}}", amount, per);
    instance_set(fleet.primary.server, subject, limits);
    free(limits);
    if (fleet.a.server != NULL)
        member_await_level(&fleet.primary, fleet.a.id);
}

/* All that the user can get at once. */
static int64_t drain(struct member *node, const char *user)
{
    const struct client_reply *reply =
        check_as(node, user, ",\"mode\":\"partial\",\"reads\":99999");
    return reply->status == 200 ? field_integer(reply->json, "granted") : 0;
}

/* The tokens, fraction, amount and burst of the user's daily counter. */
static const char *counter_of(const char *user)
{
    return redis_server_ask(&redis, "HGET quotad:use:request_number:day:users/%s balance", user);
}

static void await_revision(int64_t revision)
{
    WAIT_UNTIL(instance_revision(fleet.primary.server) == revision);
}

static void run_on_database(const char *command, const char *file)
{
    char *line = test_format("%s %s/%s", command, fleet.primary.data, file);
    run_sql(&fleet.primary, line);
    free(line);
}

static void a_node_that_is_behind_cannot_undo_a_raise(void **state)
{
    (void)state;
    start(&fleet.primary);
    start_follower(&fleet.a);
    set_limit("users/alice", 100, "day");
    member_stop(&fleet.a);
    set_limit("users/alice", 10000, "day");
    assert_int_equal(admitted_at(&fleet.primary, "alice", 1, false), 1);
    member_stop(&fleet.primary);

    start(&fleet.a);
    instance_advance(fleet.a.server, 3000);
    assert_field(check_as(&fleet.a, "alice", "")->json, "limit.amount", "100");
    start(&fleet.primary);
    assert_int_equal(drain(&fleet.primary, "alice"), 9998);
}

static void saving_the_same_quotas_in_sql_refills_nothing(void **state)
{
    (void)state;
    start(&fleet.primary);
    for (int run = 0; run < 3; run++) {
        run_sql(&fleet.primary, "BEGIN; DELETE FROM quota; INSERT INTO quota (user, type, amount, "
                                "per, scope) VALUES ('*', 'request_number', 100, 'day', "
                                "'cluster'); COMMIT");
        await_revision(
            strtoll(run_sql(&fleet.primary, "SELECT max(revision) FROM quota_audit"), NULL, 10));
        assert_int_equal(drain(&fleet.primary, "alice"), run == 0 ? 100 : 0);
    }
    start_follower(&fleet.a);
    assert_int_equal(drain(&fleet.a, "alice"), 0);
}

static void a_restore_and_its_undoing_replay_no_reset(void **state)
{
    (void)state;
    start(&fleet.primary);
    set_limit("users/alice", 100, "day");
    run_on_database(".backup", "old.db");
    ask(&fleet.primary, 204, "DELETE", "/v1/usage/users/alice", NULL);
    set_limit("users/alice", 150, "day");
    assert_int_equal(drain(&fleet.primary, "alice"), 150);

    run_on_database(".backup", "new.db");
    run_on_database(".restore", "old.db");
    await_revision(1);
    assert_int_equal(drain(&fleet.primary, "alice"), 0);
    run_on_database(".restore", "new.db");
    await_revision(3);
    assert_int_equal(drain(&fleet.primary, "alice"), 0);
}

/* No node sees this restore happen, so they must learn of it from the counter. */
static void a_trail_that_went_back_while_all_were_down_rules_the_counters(void **state)
{
    (void)state;
    start(&fleet.primary);
    set_limit("users/alice", 100, "day");
    run_on_database(".backup", "old.db");
    set_limit("users/alice", 10, "day");
    assert_int_equal(drain(&fleet.primary, "alice"), 10);
    member_stop(&fleet.primary);

    run_on_database(".restore", "old.db");
    start(&fleet.primary);
    WAIT_UNTIL(check_as(&fleet.primary, "alice", ",\"reads\":80")->status == 200);
    assert_int_equal(drain(&fleet.primary, "alice"), 10);
}

static void a_follower_that_fetches_its_quotas_again_keeps_its_balances(void **state)
{
    (void)state;
    start(&fleet.primary);
    instance_set(fleet.primary.server, "users/alice", "{\"request_number\":\"100/day\"}");
    ask(&fleet.primary, 204, "DELETE", "/v1/usage/users/alice", NULL);
    start_follower(&fleet.a);
    assert_int_equal(drain(&fleet.a, "alice"), 100);
    member_stop(&fleet.a);

    shell_output("rm '%s'/quota.db*", fleet.a.data);
    start(&fleet.a);
    WAIT_UNTIL(instance_revision(fleet.a.server) == 2 && member_amount(&fleet.a, "alice") == 100);
    assert_int_equal(drain(&fleet.a, "alice"), 0);
}

static void adding_redis_and_a_node_or_losing_its_data_refills_nothing(void **state)
{
    (void)state;
    member_start(&fleet.primary, NULL, WORDS("--manual-clock", INSTANCE_EPOCH));
    set_limit("users/*", 1000, "day");
    assert_int_equal(check_as(&fleet.primary, "alice", ",\"reads\":600")->status, 200);
    assert_int_equal(check_as(&fleet.primary, "bob", ",\"reads\":300")->status, 200);
    member_stop(&fleet.primary);

    start(&fleet.primary);
    start_follower(&fleet.a);
    WAIT_UNTIL(strstr(counter_of("alice"), "400 ") != NULL);
    assert_int_equal(drain(&fleet.a, "alice"), 400);

    redis_server_ask(&redis, "FLUSHALL");
    WAIT_UNTIL(strstr(counter_of("bob"), "700 ") != NULL);
    assert_int_equal(drain(&fleet.a, "bob"), 700);
}

static void a_snapshot_of_redis_gives_nothing_back(void **state)
{
    char *settings = test_format(
        "%s\ndir %s",
        shell_output("grep '>PASSWORD ~quotad:' '%s'", QUOTAD_SOURCE_DIR "/docs/guide/redis.md"),
        folder_create());
    (void)state;
    redis_server_kill(&redis);
    redis_server_start(&redis, settings);
    start(&fleet.primary);
    start_follower(&fleet.a);
    set_limit("users/alice", 300, "month");
    set_limit("users/bob", 300, "day");
    assert_int_equal(check_as(&fleet.a, "alice", ",\"reads\":10")->status, 200);
    assert_int_equal(check_as(&fleet.a, "bob", ",\"reads\":10")->status, 200);
    assert_contains(redis_server_ask(&redis, "SAVE"), "OK");
    assert_int_equal(check_as(&fleet.primary, "alice", ",\"reads\":250")->status, 200);
    assert_int_equal(check_as(&fleet.a, "bob", ",\"reads\":200")->status, 200);

    member_stop(&fleet.a);
    redis_server_kill(&redis);
    redis_server_start(&redis, settings);
    assert_contains(counter_of("bob"), "290 ");
    start_follower(&fleet.a);
    WAIT_UNTIL(strncmp(counter_of("bob"), "90 ", 3) == 0 &&
               member_metric(&fleet.primary, "redis_up") == 1);
    assert_int_equal(drain(&fleet.primary, "alice"), 40);
    assert_int_equal(drain(&fleet.primary, "bob"), 90);
    free(settings);
}

static void what_was_admitted_in_an_outage_is_paid_after_a_restart(void **state)
{
    (void)state;
    start(&fleet.primary);
    start_follower(&fleet.a);
    set_limit("users/alice", 1000, "day");
    redis_server_kill(&redis);
    assert_int_equal(check_as(&fleet.a, "alice", ",\"reads\":300")->status, 200);
    assert_field(instance_get(fleet.a.server, "/v1/explain?user=alice")->json, "limits.0.remaining",
                 "200");
    const json_t *usage = instance_get(fleet.a.server, "/v1/usage")->json;
    assert_field(usage, "usage.0.balance", "200");
    assert_field(usage, "usage.0.shares", "2");

    for (int restarts = 0; restarts < 2; restarts++) {
        member_stop(&fleet.a);
        start_follower(&fleet.a);
    }
    start_redis();
    WAIT_UNTIL(strstr(counter_of("alice"), "700 ") != NULL);
    member_stop(&fleet.a);
    start_follower(&fleet.a);
    assert_int_equal(drain(&fleet.a, "alice"), 700);
}

static void a_clock_that_steps_back_neither_refills_nor_freezes(void **state)
{
    (void)state;
    start_at(&fleet.primary, "2030-01-03T18:00:00Z", "UTC");
    set_limit("users/smooth", 240, "day");
    instance_set(fleet.primary.server, "users/fixed",
                 "{\"request_number\":{\"amount\":50,\"per\":\"day\",\"scope\":\"cluster\","
                 "\"window\":\"fixed\"}}");
    assert_int_equal(drain(&fleet.primary, "smooth"), 240);
    assert_int_equal(drain(&fleet.primary, "fixed"), 50);

    /* The script is given this node's time, so to the counters it is a step of 66 hours. */
    start_follower(&fleet.a);
    assert_int_equal(drain(&fleet.a, "smooth") + drain(&fleet.a, "fixed"), 0);
    instance_advance(fleet.a.server, 23 * HOUR_MS);
    assert_int_equal(drain(&fleet.a, "smooth"), 230);
    assert_int_equal(drain(&fleet.a, "fixed"), 0);
    instance_advance(fleet.a.server, HOUR_MS);
    assert_int_equal(drain(&fleet.a, "fixed"), 50);
}

static void an_outage_costs_few_orders_and_a_check_need_not_wait_for_the_debts(void **state)
{
    char *body = NULL;
    size_t size = 0;

    (void)state;
    start(&fleet.primary);
    set_limit("users/*", 100, "day");
    redis_server_kill(&redis);
    for (int first = 0; first < TENANTS; first += 1000) {
        FILE *out = test_allocated(open_memstream(&body, &size));
        for (int i = 0; i < 1000; i++)
            fprintf(out, "%c{\"user\":\"u%d\"}", i == 0 ? '[' : ',', first + i);
        fputs("]", out);
        assert_int_equal(fclose(out), 0);
        instance_check(fleet.primary.server, body);
        free(body);
    }
    int64_t orders = member_metric(&fleet.primary, "lease_orders_total");
    int64_t began_ms = wait_now_ms();
    wait_ms(1000);
    orders = member_metric(&fleet.primary, "lease_orders_total") - orders;
    assert_in_range(orders, 0, 320 * ((wait_now_ms() - began_ms) / 500 + 2));

    start_redis();
    WAIT_UNTIL(member_metric(&fleet.primary, "redis_up") == 1);
    WAIT_UNTIL(remaining_at(&fleet.primary, "u2999") == 98);
    WAIT_UNTIL(strtoll(redis_server_ask(&redis, "DBSIZE"), NULL, 10) > TENANTS);
    WAIT_UNTIL(strstr(counter_of("u0"), "99 ") != NULL);
}

static void what_the_first_release_left_carries_over_once(void **state)
{
    static const struct {
        const char *user, *more;
        int64_t left;
    } rows[] = {
        {"plain", "", 70},    {"own", "", 60},       {"narrow", ",\"table\":\"t\"", 40},
        {"boosted", "", 430}, {"debtor", "", -50},   {"was_reset", "", 20},
        {"raised", "", 150},  {"is_reset", "", 100},
    };

    (void)state;
    shell_output("cp '" LEGACY "/alone/quota.db' '%s' && chmod u+w '%s'/*", fleet.primary.data,
                 fleet.primary.data);
    redis_server_ask(&redis, "< '" LEGACY "/counters.txt'");
    start_at(&fleet.primary, "2030-01-01T00:02:00Z", "UTC");
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        const struct client_reply *reply = check_as(&fleet.primary, rows[i].user, rows[i].more);
        assert_int_equal(field_integer(reply->json, "limit.remaining"),
                         rows[i].left - (rows[i].left > 0));
    }

    ask(&fleet.primary, 204, "DELETE", "/v1/usage/users/own", NULL);
    assert_int_equal(admitted_at(&fleet.primary, "own", 1, false), 1);
    start_at(&fleet.a, "2030-01-01T00:02:00Z", "UTC");
    member_await_level(&fleet.primary, fleet.a.id);
    assert_int_equal(drain(&fleet.a, "plain"), 69);
    assert_int_equal(drain(&fleet.a, "own"), 99);
}

/* In Berlin, 31 March 2030 has 23 hours, and April begins on a Monday at 22:00 UTC. */
static void windows_follow_the_calendar_of_the_time_zone(void **state)
{
    static const char *const periods[] = {"week", "month"};

    (void)state;
    start_at(&fleet.primary, "2030-03-30T23:00:00Z", "Europe/Berlin");
    instance_set(fleet.primary.server, "users/day",
                 "{\"request_number\":{\"amount\":9,\"per\":\"day\",\"scope\":\"cluster\","
                 "\"window\":\"fixed\"}}");
    set_limit("users/week", 9, "week");
    set_limit("users/month", 9, "month");
    for (int turn = 0; turn < 3; turn++) {
        assert_int_equal(drain(&fleet.primary, "day"), turn == 1 ? 0 : 9);
        for (size_t i = 0; i < COUNT_OF(periods); i++)
            assert_int_equal(drain(&fleet.primary, periods[i]), turn == 1 ? 0 : 9);
        instance_advance(fleet.primary.server, turn == 0 ? 23 * HOUR_MS - 1000 : 1000);
    }
    assert_int_equal(field_integer(check_as(&fleet.primary, "month", "")->json, "retry_after_ms"),
                     HOUR_MS * 24 * 30 - 1000);
    instance_advance(fleet.primary.server, HOUR_MS * 24 * 30 - 2000);
    assert_int_equal(drain(&fleet.primary, "month"), 0);
    instance_advance(fleet.primary.server, 1000);
    assert_int_equal(drain(&fleet.primary, "month"), 9);
}

static void a_node_reports_how_far_its_clock_is_from_that_of_redis(void **state)
{
    glob_t found;

    (void)state;
    if (glob("/usr/lib/*/faketime/libfaketimeMT.so.1", 0, NULL, &found) != 0)
        test_abort("install faketime");
    char *preload = test_format("LD_PRELOAD=%s", found.gl_pathv[0]);
    struct instance *server = instance_start(&(struct instance_options){
        .flags = WORDS("--redis", url),
        .environment = WORDS(preload, "FAKETIME=-60", "FAKETIME_DONT_FAKE_MONOTONIC=1",
                             "ASAN_OPTIONS=verify_asan_link_order=0")});
    WAIT_UNTIL(field_integer(instance_get(server, "/v1/status")->json, "redis.clock_skew_ms") <
               -59000);
    assert_in_range(-instance_metric(server, "quotad_redis_clock_skew_seconds"), 59, 60);
    instance_stop(server);
    free(preload);
    globfree(&found);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        COUNTER_TEST(a_node_that_is_behind_cannot_undo_a_raise),
        COUNTER_TEST(saving_the_same_quotas_in_sql_refills_nothing),
        COUNTER_TEST(a_restore_and_its_undoing_replay_no_reset),
        COUNTER_TEST(a_trail_that_went_back_while_all_were_down_rules_the_counters),
        COUNTER_TEST(a_follower_that_fetches_its_quotas_again_keeps_its_balances),
        COUNTER_TEST(adding_redis_and_a_node_or_losing_its_data_refills_nothing),
        COUNTER_TEST(a_snapshot_of_redis_gives_nothing_back),
        COUNTER_TEST(what_was_admitted_in_an_outage_is_paid_after_a_restart),
        COUNTER_TEST(a_clock_that_steps_back_neither_refills_nor_freezes),
        COUNTER_TEST(an_outage_costs_few_orders_and_a_check_need_not_wait_for_the_debts),
        COUNTER_TEST(what_the_first_release_left_carries_over_once),
        COUNTER_TEST(windows_follow_the_calendar_of_the_time_zone),
        COUNTER_TEST(a_node_reports_how_far_its_clock_is_from_that_of_redis),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
