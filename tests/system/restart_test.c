/* Balances that were saved before a write, and are restored after it. */
#include "tests/support/field.h"
#include "tests/support/fleet.h"
#include "tests/support/folder.h"
#include "tests/support/instance.h"
#include "tests/support/shell.h"
#include "tests/support/wait.h"

#define TWO_LIMITS "{\"request_number\":[\"9/hour\",\"5/day\"]}"

static struct instance *start(const char *data)
{
    return instance_start(
        &(struct instance_options){.data = data, .flags = WORDS("--manual-clock", INSTANCE_EPOCH)});
}

static struct instance *restart(struct instance *server, void (*stop)(struct instance *))
{
    const char *data = server->data;
    stop(server);
    return start(data);
}

/* Leaves the day's limit of a and b drained, in usage.db too. */
static struct instance *start_drained(void)
{
    struct instance *server = start(NULL);
    instance_set(server, "users/*", TWO_LIMITS);
    instance_check(server, "[{\"user\":\"a\",\"reads\":5},{\"user\":\"b\",\"reads\":5}]");
    return restart(server, instance_stop);
}

static void a_usage_reset_survives_a_crash_and_happens_once(void **state)
{
    struct instance *server = start_drained();
    (void)state;
    client_expect(server->client, 204, "DELETE", "/v1/usage/users/a", NULL);

    server = restart(server, instance_kill);
    assert_int_equal(instance_check(server, "{\"user\":\"a\",\"reads\":5}")->status, 200);
    assert_int_equal(instance_check(server, "{\"user\":\"b\"}")->status, 429);

    server = restart(server, instance_stop);
    assert_int_equal(instance_check(server, "{\"user\":\"a\"}")->status, 429);
    instance_stop(server);
}

static void a_limit_added_again_is_still_full_after_a_crash(void **state)
{
    struct instance *server = start_drained();
    (void)state;
    instance_set(server, "users/*", "{\"request_number\":\"9/hour\"}");
    instance_set(server, "users/*", TWO_LIMITS);

    server = restart(server, instance_kill);
    const json_t *answer = instance_check(server, "{\"user\":\"a\",\"reads\":4}")->json;
    assert_field(answer, "allowed", "true");
    assert_field(answer, "limit.per", "\"hour\"");
    assert_field(answer, "limit.remaining", "0");

    server = restart(server, instance_stop);
    answer = instance_get(server, "/v1/explain?user=a")->json;
    assert_field(answer, "limits.1.remaining", "1");
    instance_stop(server);
}

static void assert_left(struct instance *server, const char *check, const char *wanted)
{
    char *path = test_format("/v1/explain?user=a%s", check);
    assert_field(instance_get(server, path)->json, "limits.0.remaining", wanted);
    free(path);
}

static void to_own_quota_and_back(struct instance *server)
{
    client_expect(
        server->client, 200, "POST", "/v1/import?prune=true",
        "{\"quotas\":[{\"subject\":\"users/a\",\"limits\":{\"request_number\":\"1000/day\"}}]}");
    client_expect(server->client, 200, "POST", "/v1/revert", "{\"revision\":2}");
}

static void to_cluster_scope_and_back(struct instance *server)
{
    instance_set(server, "users/*",
                 "{\"request_number\":{\"amount\":1000,\"per\":\"day\",\"scope\":\"cluster\"}}");
    instance_set(server, "users/*", "{\"request_number\":\"1000/day\"}");
}

static void to_another_period_and_back(struct instance *server)
{
    instance_set(server, "users/a", "{\"request_number\":\"1000/hour\"}");
    client_expect(server->client, 204, "DELETE", "/v1/quotas/users/a", NULL);
}

static void to_a_block_and_back(struct instance *server)
{
    instance_set(server, "users/*", "{\"request_number\":\"0/sec\"}");
    client_expect(server->client, 200, "POST", "/v1/revert", "{\"revision\":2}");
}

/* Each leaves the quotas as they were, after 300 were used on rs1 and 200 on rs2. */
static const struct {
    void (*make)(struct instance *server);
    const char *left_on_rs1;
} round_trips[] = {
    {to_own_quota_and_back, "700"},
    {to_cluster_scope_and_back, "500"},
    {to_another_period_and_back, "1000"},
    {to_a_block_and_back, "700"},
};

#define SPENDING                                                                             \
    "[{\"user\":\"a\",\"server\":\"rs1\",\"reads\":300},{\"user\":\"a\",\"server\":\"rs2\"," \
    "\"reads\":200}]"

static void a_crash_takes_balances_through_each_write_since_their_save(void **state)
{
    (void)state;
    for (size_t i = 0; i < COUNT_OF(round_trips); i++) {
        struct instance *server = start(NULL);
        instance_set(server, "users/*", "{\"request_number\":\"1000/day\"}");
        instance_check(server, SPENDING);
        server = restart(server, instance_stop);
        round_trips[i].make(server);
        assert_left(server, "&server=rs1", round_trips[i].left_on_rs1);
        server = restart(server, instance_kill);
        assert_left(server, "&server=rs1", round_trips[i].left_on_rs1);
        instance_stop(server);
    }
}

static void a_follower_that_was_away_takes_each_write_that_it_missed(void **state)
{
    const char *const *flags = WORDS("--manual-clock", INSTANCE_EPOCH);
    (void)state;
    for (size_t i = 0; i < COUNT_OF(round_trips); i++) {
        struct fleet fleet = {member_create("p"), .a = member_create("f")};
        member_start(&fleet.primary, NULL, flags);
        member_start(&fleet.a, fleet.primary.url, flags);
        instance_set(fleet.primary.server, "users/*", "{\"request_number\":\"1000/day\"}");
        member_await_level(&fleet.primary, "f");
        instance_check(fleet.a.server, SPENDING);
        member_stop(&fleet.a);
        round_trips[i].make(fleet.primary.server);
        member_start(&fleet.a, fleet.primary.url, flags);
        member_await_level(&fleet.primary, "f");
        assert_left(fleet.a.server, "&server=rs1", round_trips[i].left_on_rs1);
        member_stop(&fleet.a);
        member_stop(&fleet.primary);
    }
}

static void restore(struct instance *server, const char *backup, int64_t revision)
{
    shell_output("cd '%s' && sqlite3 -cmd '.timeout 20000' quota.db '.restore %s'", server->data,
                 backup);
    WAIT_UNTIL(instance_revision(server) == revision);
}

static void back_up(const struct instance *server, const char *backup)
{
    shell_output("cd '%s' && sqlite3 quota.db \"VACUUM INTO '%s'\"", server->data, backup);
}

/* Writes on two branches of a trail are told apart by their times, so the clock must move. */
static void reset_a(struct instance *server)
{
    instance_advance(server, 1);
    client_expect(server->client, 204, "DELETE", "/v1/usage/users/a", NULL);
}

static void limit_daily(struct instance *server, const char *subject)
{
    instance_advance(server, 1);
    instance_set(server, subject, "{\"request_number\":\"1000/day\"}");
}

static void spend_900(struct instance *server)
{
    instance_check(server, "{\"user\":\"a\",\"reads\":900}");
}

/* Its clock goes on from a second later than any write so far. */
static struct instance *start_later(const char *data)
{
    static int64_t seconds;
    struct instance *server = start(data);
    instance_advance(server, ++seconds * 1000);
    return server;
}

static struct instance *restore_around_restart(struct instance *server, const char *backup,
                                               int64_t revision, bool while_stopped)
{
    const char *data = server->data;
    if (!while_stopped)
        restore(server, backup, revision);
    instance_stop(server);
    if (while_stopped)
        shell_output("cd '%s' && sqlite3 quota.db '.restore %s'", data, backup);
    return start_later(data);
}

/* The backups `before` and `after` lie on either side of a reset, since which 900 were spent. */
static struct instance *start_with_backups(void)
{
    struct instance *server = start(NULL);
    limit_daily(server, "users/*");
    back_up(server, "before");
    reset_a(server);
    spend_900(server);
    back_up(server, "after");
    return server;
}

static void a_reset_that_a_restore_brings_back_is_not_made_again(void **state)
{
    struct instance *server = start_with_backups();
    (void)state;
    restore(server, "before", 1);
    restore(server, "after", 2);
    assert_left(server, "", "100");

    restore(server, "before", 1);
    limit_daily(server, "users/z");
    restore(server, "before", 1);
    restore(server, "after", 2);
    assert_left(server, "", "100");

    restore(server, "before", 1);
    reset_a(server);
    assert_left(server, "", "1000");
    instance_stop(server);
}

static void nor_is_it_made_again_after_restarts(void **state)
{
    (void)state;
    for (int ways = 0; ways < 4; ways++) {
        struct instance *server = start_with_backups();
        server = restore_around_restart(server, "before", 1, ways & 1);
        server = restore_around_restart(server, "after", 2, ways & 2);
        assert_left(server, "", "100");
        reset_a(server);
        assert_left(server, "", "1000");
        instance_stop(server);
    }
}

static void a_reset_after_a_restore_survives_a_crash(void **state)
{
    struct instance *server = restore_around_restart(start_with_backups(), "before", 1, true);
    (void)state;
    reset_a(server);
    server = restart(server, instance_kill);
    assert_left(server, "", "1000");
    instance_stop(server);
}

static void a_branch_that_lacked_the_limit_at_the_saved_revision_keeps_the_use(void **state)
{
    struct instance *server = start(NULL);
    (void)state;
    limit_daily(server, "users/y");
    back_up(server, "before");
    limit_daily(server, "users/z");
    limit_daily(server, "users/a");
    back_up(server, "after");

    server = restore_around_restart(server, "before", 1, true);
    limit_daily(server, "users/a");
    spend_900(server);
    server = restore_around_restart(server, "after", 3, true);
    assert_left(server, "", "100");
    instance_stop(server);
}

static void the_resets_of_another_cluster_give_nothing_back(void **state)
{
    struct instance *server = start(NULL);
    struct instance *other = start_later(NULL);
    (void)state;
    limit_daily(server, "users/*");
    spend_900(server);
    limit_daily(other, "users/*");
    reset_a(other);
    back_up(other, folder_path(server->data, "other"));
    instance_stop(other);

    server = restore_around_restart(server, "other", 2, true);
    assert_left(server, "", "100");
    instance_stop(server);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_crash_takes_balances_through_each_write_since_their_save),
        cmocka_unit_test(a_follower_that_was_away_takes_each_write_that_it_missed),
        cmocka_unit_test(a_reset_that_a_restore_brings_back_is_not_made_again),
        cmocka_unit_test(nor_is_it_made_again_after_restarts),
        cmocka_unit_test(a_reset_after_a_restore_survives_a_crash),
        cmocka_unit_test(a_branch_that_lacked_the_limit_at_the_saved_revision_keeps_the_use),
        cmocka_unit_test(the_resets_of_another_cluster_give_nothing_back),
        cmocka_unit_test(a_usage_reset_survives_a_crash_and_happens_once),
        cmocka_unit_test(a_limit_added_again_is_still_full_after_a_crash),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
