/* Editing and restoring quota.db with the sqlite3 shell while the server runs. */
#include <sqlite3.h>
#include <string.h>

#include "tests/support/folder.h"
#include "tests/support/instance.h"
#include "tests/support/shell.h"
#include "tests/support/wait.h"

#define ADD_BOB \
    "INSERT INTO quota(user, type, amount, per) VALUES ('bob', 'request_number', 5, 'min')"

static int start(void **state)
{
    *state = instance_start(&(struct instance_options){
        .flags = WORDS("--refresh", "20ms", "--manual-clock", INSTANCE_EPOCH)});
    return 0;
}

static int stop(void **state)
{
    instance_stop(*state);
    return 0;
}

static const char *edit(const struct instance *server, const char *sql)
{
    return shell_output("cd '%s' && sqlite3 -cmd '.timeout 5000' quota.db \"%s\"", server->data,
                        sql);
}

/* The amount of bob's limit, or 0 if he has none. */
static int64_t amount(struct instance *server)
{
    const struct client_reply *reply =
        instance_check(server, "{\"user\":\"bob\",\"mode\":\"peek\"}");
    return json_integer_value(field_find(reply->json, "limit.amount"));
}

static void edits_come_into_force_and_can_be_undone(void **state)
{
    struct instance *server = *state;

    edit(server, ADD_BOB);
    WAIT_UNTIL(amount(server) == 5);
    edit(server, "UPDATE quota SET amount = 7");
    WAIT_UNTIL(amount(server) == 7);

    const json_t *audit = instance_get(server, "/v1/audit?subject=users/bob")->json;
    assert_field(audit, "entries.1.actor", "\"sql\"");
    assert_field(audit, "entries.1.before.amount", "5");
    assert_field(audit, "entries.1.after.burst", "7");
    client_expect(server->client, 200, "POST", "/v1/revert", "{\"revision\":2}");
    assert_int_equal(amount(server), 5);
    assert_string_equal(edit(server, "SELECT group_concat(actor) FROM quota_audit"),
                        "sql,sql,local\n");
}

static void an_edit_makes_an_etag_stale(void **state)
{
    struct instance *server = *state;

    instance_set(server, "users/bob", "{\"request_number\":\"5/min\"}");
    instance_get(server, "/v1/quotas/users/bob");
    char *tag = test_format("%s", client_header(server->client, "ETag"));
    edit(server, "UPDATE quota SET amount = 7");
    client_add_header(server->client, "If-Match", tag);
    client_expect(server->client, 412, "DELETE", "/v1/quotas/users/bob", NULL);
    free(tag);
}

static void a_restored_backup_comes_into_force(void **state)
{
    struct instance *server = *state;

    instance_set(server, "users/bob", "{\"request_number\":\"5/min\"}");
    edit(server, "VACUUM INTO 'backup.db'");
    instance_set(server, "users/bob", "{\"request_number\":\"6/min\"}");
    edit(server, ".restore backup.db");
    WAIT_UNTIL(amount(server) == 5);

    instance_set(server, "users/bob", "{\"request_number\":\"7/min\"}");
    shell_output("cd '%s' && mv backup.db quota.db", server->data);
    WAIT_UNTIL(amount(server) == 5);
    assert_field(instance_get(server, "/v1/quotas/users/bob")->json, "revision", "1");
}

static bool status_mentions(struct instance *server, const char *text)
{
    return strstr(instance_get(server, "/v1/status")->body, text) != NULL;
}

static void an_unusable_row_is_reported_until_it_is_deleted(void **state)
{
    struct instance *server = *state;

    edit(server,
         "INSERT INTO quota(table_name, type, amount) VALUES ('a:b:c', 'concurrency', 1);" ADD_BOB);
    WAIT_UNTIL(amount(server) == 5 && status_mentions(server, "tables/a:b:c"));
    client_expect(server->client, 204, "DELETE", "/v1/quotas/tables/a:b:c", NULL);
    assert_false(status_mentions(server, "tables/a:b:c"));
}

static void a_lock_refuses_writes_and_no_check(void **state)
{
    struct instance *server = *state;
    struct client *admin = client_open(server->url);
    sqlite3 *holder = NULL;

    instance_set(server, "users/bob", "{\"request_number\":\"5/min\"}");
    assert_int_equal(sqlite3_open(folder_path(server->data, "quota.db"), &holder), SQLITE_OK);
    sqlite3_busy_timeout(holder, WAIT_PATIENCE_MS);
    assert_int_equal(sqlite3_exec(holder, "BEGIN IMMEDIATE", NULL, NULL, NULL), SQLITE_OK);

    assert_true(client_send(admin, "DELETE", "/v1/quotas/users/bob", NULL, 0));
    assert_int_equal(amount(server), 5);
    instance_get(server, "/v1/quotas/users/bob");
    const struct client_reply *refusal = client_receive(admin);
    assert_int_equal(refusal->status, 503);
    assert_contains(field_string(refusal->json, "detail"), "locked");

    sqlite3_close(holder);
    client_expect(admin, 204, "DELETE", "/v1/quotas/users/bob", NULL);
    client_close(admin);
}

static void an_ended_override_leaves_the_table(void **state)
{
    struct instance *server = *state;

    client_expect(server->client, 200, "PUT", "/v1/quotas/users/bob",
                  "{\"override\":{\"limits\":{\"request_number\":\"1/min\"},\"for\":\"15m\"}}");
    instance_advance(server, INT64_C(15) * 60 * 1000);
    WAIT_UNTIL(
        strcmp(edit(server, "SELECT actor FROM quota_audit WHERE after IS NULL"), "expiry\n") == 0);
}

static void an_override_that_ended_does_not_bar_undoing_its_write(void **state)
{
    struct instance *server = *state;

    edit(server, ADD_BOB);
    client_expect(server->client, 200, "PUT", "/v1/quotas/users/bob",
                  "{\"limits\":{\"request_number\":\"1/min\"},"
                  "\"override\":{\"limits\":{\"write_size\":\"1K/sec\"},\"for\":\"1m\"}}");
    instance_advance(server, 60000);
    WAIT_UNTIL(instance_revision(server) == 3);
    client_expect(server->client, 200, "POST", "/v1/revert", "{\"revision\":2}");
    assert_int_equal(amount(server), 5);
}

static void a_script_that_rewrites_the_table_hands_out_nothing(void **state)
{
    struct instance *server = *state;

    instance_set(server, "users/bob", "{\"request_number\":\"5/min\"}");
    instance_check(server, "{\"user\":\"bob\",\"reads\":5}");
    edit(server, "BEGIN; DELETE FROM quota; " ADD_BOB "; COMMIT");
    WAIT_UNTIL(instance_revision(server) == 3);
    assert_int_equal(instance_check(server, "{\"user\":\"bob\"}")->status, 429);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(edits_come_into_force_and_can_be_undone, start, stop),
        cmocka_unit_test_setup_teardown(an_edit_makes_an_etag_stale, start, stop),
        cmocka_unit_test_setup_teardown(a_restored_backup_comes_into_force, start, stop),
        cmocka_unit_test_setup_teardown(an_unusable_row_is_reported_until_it_is_deleted, start,
                                        stop),
        cmocka_unit_test_setup_teardown(a_lock_refuses_writes_and_no_check, start, stop),
        cmocka_unit_test_setup_teardown(an_ended_override_leaves_the_table, start, stop),
        cmocka_unit_test_setup_teardown(an_override_that_ended_does_not_bar_undoing_its_write,
                                        start, stop),
        cmocka_unit_test_setup_teardown(a_script_that_rewrites_the_table_hands_out_nothing, start,
                                        stop),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
