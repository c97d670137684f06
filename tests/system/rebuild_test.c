/* Followers that are new or have diverged, and a change of primary. */
#include "tests/system/fleet_fixture.h"

/* Enough for several batches. */
#define MANY "8000"

static int64_t remaining(struct member *member, const char *check)
{
    return field_integer(instance_check(member->server, check)->json, "limit.remaining");
}

static void a_new_follower_serves_nothing_until_it_has_everything(void **state)
{
    (void)state;
    member_start(&fleet.primary, NULL, NULL);
    member_stop(&fleet.primary);
    run_sql(&fleet.primary, "INSERT INTO quota(user, type, amount, per) SELECT 'u' || value, "
                            "'request_number', value, 'day' FROM generate_series(1, " MANY ")");

    member_start(&fleet.a, fleet.primary.url, NULL);
    ask(&fleet.a, 503, "GET", "/readyz", NULL);
    ask(&fleet.a, 200, "GET", "/healthz", NULL);
    member_start(&fleet.primary, NULL, NULL);

    const struct client_reply *reply = NULL;
    WAIT_UNTIL((reply = client_call(fleet.a.server->client, "POST", "/v1/check",
                                    "[{\"user\":\"u1\"},{\"user\":\"u" MANY "\"}]"))
                   ->status != 503);
    assert_contains(reply->body, "\"users/u1\"");
    assert_contains(reply->body, "\"users/u" MANY "\"");
    assert_same_copy(&fleet.primary, &fleet.a);
}

static void an_edit_on_a_follower_is_undone_and_never_in_force(void **state)
{
    (void)state;
    fleet_write(&fleet, "PUT", "/v1/quotas/users/al", DAILY(100));
    assert_int_equal(remaining(&fleet.a, "{\"user\":\"al\",\"reads\":60}"), 40);

    run_sql(&fleet.a, "DELETE FROM quota; UPDATE quota_settings SET enforcement = 'off'");
    int64_t began_ms = wait_now_ms();
    while (member_metric(&fleet.a, "rebuilds_total") == 0) {
        assert_int_equal(member_amount(&fleet.a, "al"), 100);
        assert_true(wait_now_ms() - began_ms < WAIT_PATIENCE_MS);
        wait_ms(10);
    }
    member_await_level(&fleet.primary, "a");
    assert_same_copy(&fleet.primary, &fleet.a);
    assert_int_equal(remaining(&fleet.a, "{\"user\":\"al\"}"), 39);
}

static void a_restored_backup_reaches_the_followers_and_refills_nothing(void **state)
{
    const char *backup = folder_path(folder_create(), "backup.db");
    (void)state;
    fleet_write(&fleet, "PUT", "/v1/quotas/users/al", DAILY(100));
    fleet_write(&fleet, "DELETE", "/v1/usage/users/al", NULL);
    shell_output("sqlite3 %s/quota.db '.backup %s'", fleet.primary.data, backup);
    fleet_write(&fleet, "PUT", "/v1/quotas/users/lost", DAILY(1));
    assert_int_equal(remaining(&fleet.a, "{\"user\":\"al\",\"reads\":60}"), 40);
    member_stop(&fleet.b);

    shell_output("sqlite3 -cmd '.timeout 20000' %s/quota.db '.restore %s'", fleet.primary.data,
                 backup);
    WAIT_UNTIL(member_amount(&fleet.a, "lost") == -1);
    assert_int_equal(remaining(&fleet.a, "{\"user\":\"al\"}"), 39);

    /* The stopped node confirmed a revision 3 too, but not this one. */
    const json_t *deleted =
        ask(&fleet.primary, 202, "DELETE", "/v1/quotas/users/al?wait=10ms", NULL)->json;
    assert_string_equal(field_string(deleted, field_count(deleted, "pending_nodes") == 1
                                                  ? "pending_nodes.0"
                                                  : "pending_nodes.1"),
                        "b");
    assert_field(instance_get(fleet.primary.server, "/v1/deletions")->json, "deletions.0.nodes.b",
                 "\"ineligible\"");
    member_start(&fleet.b, fleet.primary.url, NULL);
    member_await_level(&fleet.primary, "b");
    assert_int_equal(member_amount(&fleet.b, "lost"), -1);
    assert_same_copy(&fleet.primary, &fleet.b);
}

static int64_t epoch_of(struct member *member)
{
    return field_integer(instance_get(member->server, "/v1/status")->json, "epoch");
}

static bool has_error(struct member *primary, const char *id, const char *part)
{
    const char *error = json_string_value(field_find(member_entry(primary, id), "error"));
    return error != NULL && strstr(error, part) != NULL;
}

static void a_promoted_follower_takes_over_and_the_old_primary_is_refused(void **state)
{
    struct member *old = &fleet.primary;
    (void)state;
    fleet_write(&fleet, "PUT", "/v1/quotas/users/al", DAILY(5));
    member_kill(old);
    member_stop(&fleet.a);
    member_start(&fleet.a, NULL, WORDS("--promote"));
    assert_int_equal(epoch_of(&fleet.a), 2);
    assert_field(ask(&fleet.a, 202, "PUT", "/v1/quotas/users/al?wait=10ms", DAILY(6))->json,
                 "pending_nodes", "[\"b\"]");
    member_stop(&fleet.b);
    member_start(&fleet.b, fleet.a.url, NULL);
    member_await_level(&fleet.a, "b");

    member_start(old, NULL, NULL);
    WAIT_UNTIL(has_error(old, "b", "refuses epoch 1") && has_error(old, "a", "primary of epoch 2"));
    ask(old, 307, "PUT", "/v1/quotas/users/al", DAILY(7));
    run_sql(old, "UPDATE quota SET amount = 7");
    member_stop(&fleet.b);
    member_start(&fleet.b, old->url, NULL);
    process_await(fleet.b.server->process, "another has replaced it");
    assert_int_equal(member_amount(&fleet.b, "al"), 6);
    member_stop(&fleet.b);

    member_stop(old);
    member_start(old, fleet.a.url, NULL);
    member_await_level(&fleet.a, "p");
    assert_int_equal(member_amount(old, "al"), 6);
    assert_same_copy(&fleet.a, old);

    member_stop(&fleet.a);
    member_start(&fleet.a, NULL, WORDS("--promote"));
    assert_int_equal(epoch_of(&fleet.a), 2);
}

static void assert_refuses_to_start(const struct member *member, const char *const *flags,
                                    const char *reason)
{
    struct process *process =
        instance_spawn(&(struct instance_options){.data = member->data, .flags = flags});
    assert_int_equal(process_wait(process), 1);
    assert_contains(process_errors(process), reason);
    process_free(process);
}

static void no_follower_becomes_a_primary_by_mistake(void **state)
{
    (void)state;
    fleet_write(&fleet, "PUT", "/v1/quotas/users/al", DAILY(5));
    member_stop(&fleet.a);
    assert_refuses_to_start(&fleet.a, NULL, "give --primary URL, or --promote");
    shell_output("rm %s/quota.db*", fleet.a.data);
    assert_refuses_to_start(&fleet.a, WORDS("--promote"), "has no copy");

    member_start(&fleet.a, fleet.primary.url, NULL);
    WAIT_UNTIL(client_call(fleet.a.server->client, "GET", "/readyz", NULL)->status == 200);
    assert_same_copy(&fleet.primary, &fleet.a);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        OWN_FLEET_TEST(a_new_follower_serves_nothing_until_it_has_everything),
        FLEET_TEST(an_edit_on_a_follower_is_undone_and_never_in_force),
        FLEET_TEST(a_restored_backup_reaches_the_followers_and_refills_nothing),
        FLEET_TEST(a_promoted_follower_takes_over_and_the_old_primary_is_refused),
        FLEET_TEST(no_follower_becomes_a_primary_by_mistake),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
