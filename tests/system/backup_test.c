/* The backups of docs/guide/operations.md, with the sqlite3 shell. system/recipes restores a live
 * server.
 */
#include "tests/support/field.h"
#include "tests/support/folder.h"
#include "tests/support/instance.h"
#include "tests/support/shell.h"

#define SQLITE "sqlite3 -cmd '.timeout 5000'"

/* Each write makes one quota of two limits, so a torn copy would show. The writes go on until the
 * backup has ended, and the table is large enough for many to fall within it. */
static void a_backup_taken_during_steady_writes_starts_a_new_server(void **state)
{
    struct instance *server = instance_start(NULL);
    const char *folder = folder_create();
    (void)state;
    instance_set(server, "users/first", "{\"request_number\":[\"0/sec\",\"0/day\"]}");
    shell_output(SQLITE " '%s/quota.db' 'CREATE TABLE ballast AS SELECT zeroblob(50000000)'",
                 server->data);
    struct process *backup = NULL;
    for (int i = 0; backup == NULL || process_is_running(backup); i++) {
        char *subject = test_format("users/u%d", i);
        instance_set(server, subject, "{\"request_number\":[\"1/sec\",\"9/day\"]}");
        free(subject);
        if (i == 9)
            backup = process_start(WORDS("env", "-C", folder, "timeout", "60", "sqlite3", "-cmd",
                                         ".timeout 5000", folder_path(server->data, "quota.db"),
                                         "VACUUM INTO 'quota.db'"),
                                   NULL);
    }
    assert_int_equal(process_wait(backup), 0);
    process_free(backup);

    struct instance *copy = instance_start(&(struct instance_options){.data = folder});
    assert_in_range(instance_revision(copy), 11, instance_revision(server));
    assert_int_equal(instance_check(copy, "{\"user\":\"first\"}")->status, 429);
    shell_output("cmp <(curl -fsS '%s/v1/export') <(curl -fsS '%s/v1/export?revision=%d')",
                 copy->url, server->url, (int)instance_revision(copy));
    instance_stop(copy);
    instance_stop(server);
}

static void a_backup_replaces_what_a_crash_left(void **state)
{
    struct instance *server = instance_start(NULL);
    const char *data = server->data;
    (void)state;
    instance_set(server, "users/a", "{\"request_number\":\"0/sec\"}");
    shell_output("cd '%s' && " SQLITE " quota.db \"VACUUM INTO 'backup.db'\"", data);
    instance_set(server, "users/a", "{\"request_number\":\"9/sec\"}");
    instance_kill(server);

    shell_output("cd '%s' && mkdir aside && mv quota.db quota.db-wal quota.db-shm aside && "
                 "cp backup.db quota.db",
                 data);
    server = instance_start(&(struct instance_options){.data = data});
    assert_int_equal(instance_revision(server), 1);
    assert_int_equal(instance_check(server, "{\"user\":\"a\"}")->status, 429);
    instance_set(server, "users/b", "{\"request_number\":\"1/sec\"}");
    /* VACUUM INTO leaves its copy in another journal mode. */
    assert_string_equal(shell_output(SQLITE " '%s/quota.db' 'PRAGMA journal_mode'", data), "wal\n");
    instance_stop(server);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_backup_taken_during_steady_writes_starts_a_new_server),
        cmocka_unit_test(a_backup_replaces_what_a_crash_left),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
