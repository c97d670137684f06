/* Three nodes with a Sentinel group, and with a Redis Cluster. */
#include <stdio.h>

#include "tests/system/lease_fixture.h"

#define GROUP_TEST(test) cmocka_unit_test_setup_teardown(test, fleet_prepare, stop_all)
#define KEY_OF(user) "quotad:use:request_number:day:users/" user
#define USERS 12
#define FIRST_THIRD 5461 /* of the slots */

static struct redis_server primary, replica, group[REDIS_GROUP_SIZE];

static int stop_all(void **state)
{
    fleet_teardown(state);
    redis_server_kill(&primary);
    redis_server_kill(&replica);
    for (int i = 0; i < REDIS_GROUP_SIZE; i++)
        redis_server_kill(&group[i]);
    return 0;
}

static void sentinels_lead_the_nodes_through_a_failover(void **state)
{
    (void)state;
    redis_server_start_group(&primary, &replica, group);
    char *url =
        test_format("redis+sentinel://:%s@127.0.0.1:%d,127.0.0.1:%d,127.0.0.1:%d/" REDIS_GROUP,
                    REDIS_PASSWORD_IN_URL, group[0].port, group[1].port, group[2].port);
    start_nodes(url, PATIENT);
    free(url);
    share_daily("users/*", "request_number", 30, "");
    await_redis(true);
    assert_int_equal(admitted_in_turn("a", 12), 12);
    WAIT_UNTIL(strncmp(redis_server_ask(&replica, "HGET " KEY_OF("a") " balance"), "18 ", 3) == 0);

    redis_server_kill(&group[0]);
    redis_server_kill(&primary);
    assert_int_equal(admitted_at(&fleet.a, "meanwhile", 20, true), 10);
    await_redis(false);
    await_redis(true);
    await_recovery("a");
    assert_contains(redis_server_ask(&replica, "ROLE"), "master");
    assert_int_equal(admitted_in_turn("a", 60), 18);
}

static const char *user_name(int number)
{
    static char name[16];
    snprintf(name, sizeof name, "user%d", number);
    return name;
}

static int64_t slot_of(const char *key)
{
    return strtoll(redis_server_ask(&group[1], "CLUSTER KEYSLOT '%s'", key), NULL, 10);
}

static char *id_of(const struct redis_server *server)
{
    return test_format("%.40s", redis_server_ask(server, "CLUSTER MYID"));
}

/* While the slot moves the old owner answers ASK, and afterwards MOVED. */
static void assert_follows_a_moving_slot(void)
{
    int slot = (int)slot_of(KEY_OF("mover"));
    int owner = slot / FIRST_THIRD % REDIS_GROUP_SIZE;
    struct redis_server *from = &group[owner];
    struct redis_server *to = &group[(owner + 1) % REDIS_GROUP_SIZE];
    char *from_id = id_of(from);
    char *to_id = id_of(to);

    assert_int_equal(admitted_in_turn("mover", 3), 3);
    redis_server_ask(to, "CLUSTER SETSLOT %d IMPORTING %s", slot, from_id);
    redis_server_ask(from, "CLUSTER SETSLOT %d MIGRATING %s", slot, to_id);
    assert_string_equal(redis_server_ask(from, "MIGRATE 127.0.0.1 %d '%s' 0 20000 AUTH %s",
                                         to->port, KEY_OF("mover"), REDIS_PASSWORD),
                        "OK\n");
    assert_int_equal(admitted_in_turn("mover", 3), 3);
    assert_true(redis_server_figure(from, "errorstat_ASK:count=") > 0);

    redis_server_ask(to, "CLUSTER SETSLOT %d NODE %s", slot, to_id);
    redis_server_ask(from, "CLUSTER SETSLOT %d NODE %s", slot, to_id);
    assert_int_equal(admitted_in_turn("mover", 12), 3);
    free(from_id);
    free(to_id);
}

static void a_cluster_is_followed_by_its_redirects(void **state)
{
    (void)state;
    redis_server_start_cluster(group);
    start_nodes(group[0].url, PATIENT);
    share_daily("users/*", "request_number", 9, "");
    await_redis(true);
    for (int i = 0; i < USERS; i++)
        assert_int_equal(admitted_in_turn(user_name(i), 12), 9);
    assert_int_equal(admitted_in_turn("with {braces}", 12), 9);
    for (int i = 0; i < REDIS_GROUP_SIZE; i++)
        assert_true(strtoll(redis_server_ask(&group[i], "DBSIZE"), NULL, 10) > 0);
    ask(&fleet.a, 200, "PUT", "/v1/signals/lag", "{\"value\":7}");
    WAIT_UNTIL(field_count(instance_get(fleet.b.server, "/v1/signals")->json, "signals") == 1);
    assert_follows_a_moving_slot();

    redis_server_kill(&group[0]);
    await_redis(false);
    for (int i = USERS; i < 2 * USERS; i++) {
        char *key = test_format(KEY_OF("%s"), user_name(i));
        bool is_lost = slot_of(key) < FIRST_THIRD;
        assert_int_equal(admitted_at(&fleet.a, user_name(i), 12, is_lost), is_lost ? 3 : 9);
        free(key);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        GROUP_TEST(sentinels_lead_the_nodes_through_a_failover),
        GROUP_TEST(a_cluster_is_followed_by_its_redirects),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
