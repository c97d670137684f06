/* A primary that has lost its data or has been replaced, and followers of another cluster. */
#include "tests/support/proxy.h"
#include "tests/system/fleet_fixture.h"

#define AL "/v1/quotas/users/al"
#define INSERT_BO \
    "INSERT INTO quota(user, type, amount, per) VALUES ('bo', 'read_number', 6, 'day')"

static int status_of(struct member *member, const char *path)
{
    return client_call(member->server->client, "GET", path, NULL)->status;
}

static void erase(struct member *member, const char *files)
{
    member_stop(member);
    shell_output("rm %s/%s*", member->data, files);
}

/* Gives the path of a backup that has the cluster's one quota. */
static const char *write_and_back_up(void)
{
    const char *backup = folder_path(folder_create(), "backup.db");
    fleet_write(&fleet, "PUT", AL, DAILY(5));
    shell_output("sqlite3 %s/quota.db \"VACUUM INTO '%s'\"", fleet.primary.data, backup);
    return backup;
}

static void restore(const char *backup)
{
    shell_output("sqlite3 -cmd '.timeout 20000' %s/quota.db '.restore %s'", fleet.primary.data,
                 backup);
}

static void assert_copy_is_kept(struct member *follower)
{
    assert_int_equal(member_amount(follower, "al"), 5);
    assert_string_equal(run_sql(follower, "SELECT subject FROM quota_audit"), "users/al\n");
}

static void assert_fenced_as_empty(void)
{
    assert_contains(ask(&fleet.primary, 503, "PUT", AL, DAILY(6))->body, "restore a backup");
    assert_contains(ask(&fleet.primary, 503, "GET", "/readyz", NULL)->body, "restore a backup");
    ask(&fleet.primary, 503, "POST", "/v1/check", "{\"user\":\"al\"}");
    ask(&fleet.primary, 503, "GET", "/v1/export", NULL);
    assert_int_equal(member_metric(&fleet.primary, "primary_fenced"), 1);
}

static void assert_recovers_from(const char *backup)
{
    restore(backup);
    WAIT_UNTIL(status_of(&fleet.primary, "/readyz") == 200);
    fleet_write(&fleet, "PUT", AL, DAILY(7));
    assert_same_copy(&fleet.primary, &fleet.a);
    assert_int_equal(member_metric(&fleet.primary, "primary_fenced"), 0);
}

static void a_primary_that_lost_quota_db_knows_it_without_its_followers(void **state)
{
    const char *backup = write_and_back_up();
    (void)state;
    fleet_stop(&fleet);
    erase(&fleet.primary, "quota.db");
    for (int start = 0; start < 2; start++) {
        member_stop(&fleet.primary);
        member_start(&fleet.primary, NULL, NULL);
        assert_fenced_as_empty();
    }

    member_start(&fleet.a, fleet.primary.url, NULL);
    process_await(fleet.a.server->process, "keeps its revision 1");
    assert_copy_is_kept(&fleet.a);
    erase(&fleet.b, "");
    member_start(&fleet.b, fleet.primary.url, NULL);
    process_await(fleet.primary.server->process, "node b has registered");
    ask(&fleet.b, 503, "GET", "/readyz", NULL);
    assert_recovers_from(backup);
}

static void a_primary_that_lost_everything_learns_it_and_remembers(void **state)
{
    const char *backup = write_and_back_up();
    (void)state;
    fleet_stop(&fleet);
    erase(&fleet.primary, "");
    member_start(&fleet.primary, NULL, NULL);
    member_start(&fleet.a, fleet.primary.url, NULL);
    process_await(fleet.a.server->process, "keeps its revision 1");
    assert_fenced_as_empty();

    member_stop(&fleet.a);
    member_kill(&fleet.primary);
    member_start(&fleet.primary, NULL, NULL);
    assert_fenced_as_empty();
    member_start(&fleet.a, fleet.primary.url, NULL);
    assert_copy_is_kept(&fleet.a);
    assert_recovers_from(backup);
}

static void an_empty_backup_stops_the_very_next_write(void **state)
{
    const char *empty = folder_path(folder_create(), "empty.db");
    (void)state;
    fleet_start(&fleet, WORDS("--refresh", "10m"));
    shell_output("sqlite3 %s/quota.db \"VACUUM INTO '%s'\"", fleet.primary.data, empty);
    fleet_write(&fleet, "PUT", AL, DAILY(5));
    restore(empty);
    assert_fenced_as_empty();

    assert_copy_is_kept(&fleet.a);
    member_stop(&fleet.a);
    member_stop(&fleet.b);
    ask(&fleet.primary, 204, "DELETE", "/v1/nodes/a", NULL);
    assert_fenced_as_empty();
    ask(&fleet.primary, 204, "DELETE", "/v1/nodes/b", NULL);
    ask(&fleet.primary, 200, "PUT", AL, DAILY(6));
}

static void an_edit_in_sql_on_an_empty_primary_erases_no_copy(void **state)
{
    const char *backup = write_and_back_up();
    (void)state;
    erase(&fleet.primary, "quota.db");
    member_start(&fleet.primary, NULL, WORDS("--refresh", "50ms"));
    run_sql(&fleet.primary, INSERT_BO);
    process_await(fleet.a.server->process, "the quotas of another cluster");
    assert_copy_is_kept(&fleet.a);
    WAIT_UNTIL(member_metric(&fleet.primary, "node_lag{node=\"a\"}") == 1);

    restore(backup);
    WAIT_UNTIL(member_amount(&fleet.primary, "al") == 5);
    assert_recovers_from(backup);
}

static void a_foreign_follower_is_refused_until_its_cluster_db_is_deleted(void **state)
{
    (void)state;
    fleet_write(&fleet, "PUT", AL, DAILY(5));
    fleet_stop(&fleet);
    shell_output("sqlite3 %s/cluster.db 'UPDATE self SET epoch = 4'", fleet.a.data);
    erase(&fleet.primary, "");
    member_start(&fleet.primary, NULL, NULL);
    ask(&fleet.primary, 200, "PUT", AL, DAILY(6));

    member_start(&fleet.a, fleet.primary.url, NULL);
    process_await(fleet.a.server->process, "delete its cluster.db");
    process_await(fleet.primary.server->process, "node a has the quotas of another cluster");
    assert_contains(field_string(instance_get(fleet.primary.server, "/v1/nodes")->json, "refused"),
                    "node a has");
    assert_true(member_metric(&fleet.primary, "foreign_joins_total") > 0);
    assert_int_equal(member_metric(&fleet.primary, "nodes"), 1);
    fleet_write(&fleet, "PUT", AL, DAILY(7));
    assert_copy_is_kept(&fleet.a);

    erase(&fleet.a, "cluster.db");
    member_start(&fleet.a, fleet.primary.url, NULL);
    member_await_level(&fleet.primary, "a");
    assert_same_copy(&fleet.primary, &fleet.a);
    assert_field(instance_get(fleet.primary.server, "/v1/nodes")->json, "refused", "null");
    assert_string_equal(
        shell_output("sqlite3 %s/cluster.db 'SELECT epoch FROM self'", fleet.a.data), "1\n");
}

static void a_primary_that_lost_cluster_db_carries_on(void **state)
{
    (void)state;
    fleet_write(&fleet, "PUT", AL, DAILY(5));
    erase(&fleet.primary, "cluster.db");
    member_start(&fleet.primary, NULL, NULL);
    ask(&fleet.primary, 200, "PUT", AL, DAILY(6));
    member_await_level(&fleet.primary, "a");
    assert_same_copy(&fleet.primary, &fleet.a);
}

/* The promoted node's answer is slow, so the write surely comes before it. */
static void an_old_primary_takes_no_write_even_before_it_has_heard(void **state)
{
    struct proxy *slow = proxy_start(fleet.a.port);
    struct member *old = &fleet.primary;
    (void)state;
    member_start(old, NULL, NULL);
    member_start(&fleet.a, old->url, WORDS("--advertise", proxy_url(slow)));
    member_await_level(old, "a");
    fleet_write(&fleet, "PUT", AL, DAILY(5));
    fleet_stop(&fleet);
    member_start(&fleet.a, NULL, WORDS("--promote"));

    proxy_set_delay(slow, 150);
    member_start(old, NULL, NULL);
    char *location = test_format("%s" AL, proxy_url(slow));
    ask(old, 307, "PUT", AL, DAILY(6));
    assert_string_equal(client_header(old->server->client, "Location"), location);
    assert_copy_is_kept(old);

    member_stop(&fleet.a);
    member_kill(old);
    member_start(old, NULL, NULL);
    assert_contains(ask(old, 503, "DELETE", "/v1/usage/users/al", NULL)->body, "--primary");
    assert_contains(field_string(instance_get(old->server, "/v1/status")->json, "fenced"),
                    "another has replaced it");
    ask(old, 200, "GET", "/readyz", NULL);

    member_stop(old);
    member_start(old, NULL, WORDS("--promote"));
    ask(old, 200, "PUT", AL, DAILY(6));
    assert_int_equal(member_metric(old, "epoch"), 3);
    free(location);
    proxy_stop(slow);
}

static void a_node_that_left_for_another_cluster_replaces_no_primary(void **state)
{
    (void)state;
    fleet_write(&fleet, "PUT", AL, DAILY(5));
    member_stop(&fleet.primary);
    erase(&fleet.a, "");
    member_start(&fleet.a, NULL, WORDS("--promote"));
    ask(&fleet.a, 200, "PUT", AL, DAILY(1));

    member_start(&fleet.primary, NULL, NULL);
    process_await(fleet.primary.server->process, "primary of epoch 2");
    ask(&fleet.primary, 200, "PUT", AL, DAILY(6));
}

static const char *kept_files(const struct member *member, const char *command)
{
    return shell_output("cd %s; for f in quota.db.replaced-*; do %s; done", member->data, command);
}

static void write_as_a_lone_server(struct member *member, const char *path)
{
    erase(member, "cluster.db");
    shell_output("cd %s; rm -f quota.db quota.db-*", member->data);
    member_start(member, NULL, NULL);
    ask(member, 200, "PUT", path, DAILY(1));
    member_stop(member);
}

static void a_trail_of_another_cluster_is_kept_before_it_is_replaced(void **state)
{
    static const char subjects[] = "sqlite3 $f 'SELECT subject FROM quota_audit'";
    struct member *lone = &fleet.a;
    (void)state;
    fleet_write(&fleet, "PUT", AL, DAILY(5));
    write_as_a_lone_server(lone, "/v1/quotas/users/first");
    shell_output("cd %s; chmod 660 quota.db; mkdir quota.db.partial", lone->data);

    member_start(lone, fleet.primary.url, NULL);
    process_await(lone->server->process, "keeps them until it can save a copy");
    assert_int_equal(member_amount(lone, "first"), 1);
    shell_output("rmdir %s/quota.db.partial", lone->data);
    process_await(lone->server->process, "they are kept in");
    WAIT_UNTIL(member_amount(lone, "al") == 5);
    assert_string_equal(kept_files(lone, "stat -c %a $f"), "660\n");
    assert_string_equal(kept_files(lone, subjects), "users/first\n");

    /* This time the primary's trail takes several batches. */
    run_sql(&fleet.primary, "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n "
                            "WHERE i < 5000) INSERT INTO quota(user, type, amount, per) "
                            "SELECT 'u' || i, 'request_number', 2, 'day' FROM n");
    write_as_a_lone_server(lone, "/v1/quotas/users/second");
    member_start(lone, fleet.primary.url, NULL);
    WAIT_UNTIL(member_amount(lone, "u5000") == 2);
    assert_contains(kept_files(lone, subjects), "users/first\n");
    assert_contains(kept_files(lone, subjects), "users/second\n");
    assert_string_equal(shell_output("ls %s | grep -c replaced || true", fleet.b.data), "0\n");
}

static void a_primary_whose_follower_left_for_a_restored_one_takes_no_writes(void **state)
{
    const char *backup = write_and_back_up();
    struct member *old = &fleet.primary;
    struct member *restored = &fleet.b;
    (void)state;
    fleet_stop(&fleet);
    erase(restored, "");
    shell_output("cp %s %s/quota.db", backup, restored->data);
    member_start(restored, NULL, NULL);
    member_start(&fleet.a, restored->url, NULL);
    member_await_level(restored, "a");

    member_start(old, NULL, NULL);
    assert_contains(ask(old, 503, "PUT", AL, DAILY(6))->body, "node a has left this primary");
    ask(restored, 200, "PUT", AL "?wait=20s", DAILY(7));

    member_stop(&fleet.a);
    member_stop(old);
    member_start(old, NULL, NULL);
    ask(old, 503, "PUT", AL, DAILY(6));

    /* The follower decides which is the right one. */
    member_start(&fleet.a, old->url, NULL);
    member_await_level(old, "a");
    ask(old, 200, "PUT", AL, DAILY(6));
    WAIT_UNTIL(member_metric(restored, "primary_fenced") == 1);
    ask(restored, 204, "DELETE", "/v1/nodes/a", NULL);
    ask(restored, 200, "PUT", AL, DAILY(8));
}

static void of_two_promoted_followers_the_one_that_is_left_takes_no_writes(void **state)
{
    (void)state;
    fleet_write(&fleet, "PUT", AL, DAILY(5));
    fleet_stop(&fleet);
    member_start(&fleet.a, NULL, WORDS("--promote"));
    member_start(&fleet.b, NULL, WORDS("--promote"));
    member_start(&fleet.primary, fleet.a.url, NULL);
    member_await_level(&fleet.a, "p");
    member_stop(&fleet.primary);
    member_start(&fleet.primary, fleet.b.url, NULL);

    WAIT_UNTIL(member_metric(&fleet.a, "primary_fenced") == 1);
    ask(&fleet.a, 503, "PUT", AL, DAILY(6));
    ask(&fleet.b, 200, "PUT", AL, DAILY(6));
}

static void no_change_of_address_or_name_fences_the_primary(void **state)
{
    struct member *primary = &fleet.primary;
    struct member moved = member_create("p");
    (void)state;
    fleet_write(&fleet, "PUT", AL, DAILY(5));
    fleet_stop(&fleet);
    moved.data = primary->data;
    *primary = moved;
    member_start(&fleet.a, primary->url, NULL);
    member_start(primary, NULL, NULL);
    ask(primary, 200, "PUT", AL, DAILY(6));
    member_await_level(primary, "a");

    /* The primary goes on pushing to "a", at the address that "renamed" now has. */
    member_stop(&fleet.a);
    fleet.a.id = "renamed";
    member_start(&fleet.a, primary->url, NULL);
    WAIT_UNTIL(strstr(ask(primary, 200, "GET", "/v1/nodes", NULL)->body, "as node renamed"));
    erase(&fleet.b, "cluster.db");
    member_start(&fleet.b, NULL, NULL);
    WAIT_UNTIL(strstr(ask(primary, 200, "GET", "/v1/nodes", NULL)->body, "primary of epoch 1"));
    ask(primary, 200, "PUT", AL, DAILY(7));
}

/* Pushes never stop here, so only the closed connection can make the follower register again. */
static void a_follower_registers_as_soon_as_its_connection_closes(void **state)
{
    struct proxy *proxy = proxy_start(fleet.primary.port);
    (void)state;
    member_start(&fleet.primary, NULL, NULL);
    member_start(&fleet.a, proxy_url(proxy), NULL);
    fleet_write(&fleet, "PUT", AL, DAILY(5));
    int64_t connections = proxy_connection_count(proxy);
    proxy_set_mode(proxy, PROXY_CUT);
    WAIT_UNTIL(proxy_connection_count(proxy) > connections);

    proxy_set_mode(proxy, PROXY_OPEN);
    erase(&fleet.primary, "");
    member_start(&fleet.primary, NULL, NULL);
    WAIT_UNTIL(status_of(&fleet.primary, "/readyz") == 503);
    assert_fenced_as_empty();
    member_stop(&fleet.a);
    proxy_stop(proxy);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FLEET_TEST(a_primary_that_lost_quota_db_knows_it_without_its_followers),
        FLEET_TEST(a_primary_that_lost_everything_learns_it_and_remembers),
        OWN_FLEET_TEST(an_empty_backup_stops_the_very_next_write),
        FLEET_TEST(an_edit_in_sql_on_an_empty_primary_erases_no_copy),
        FLEET_TEST(a_foreign_follower_is_refused_until_its_cluster_db_is_deleted),
        FLEET_TEST(a_primary_that_lost_cluster_db_carries_on),
        OWN_FLEET_TEST(an_old_primary_takes_no_write_even_before_it_has_heard),
        FLEET_TEST(a_node_that_left_for_another_cluster_replaces_no_primary),
        FLEET_TEST(a_trail_of_another_cluster_is_kept_before_it_is_replaced),
        FLEET_TEST(a_primary_whose_follower_left_for_a_restored_one_takes_no_writes),
        FLEET_TEST(of_two_promoted_followers_the_one_that_is_left_takes_no_writes),
        FLEET_TEST(no_change_of_address_or_name_fences_the_primary),
        OWN_FLEET_TEST(a_follower_registers_as_soon_as_its_connection_closes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
