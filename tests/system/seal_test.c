/* The sealed audit trail, against someone who has the sqlite3 shell. */
#include <sqlite3.h>

#include "tests/support/field.h"
#include "tests/system/fleet_fixture.h"

#define LONE_TEST(test) cmocka_unit_test_setup_teardown(test, start_alone, fleet_teardown)
#define QUICK WORDS("--refresh", "20ms")

#define FORGE(revision, actor, subject)                                                         \
    "INSERT INTO quota_audit (revision, stamp, time, actor, subject, layer, type, per, after) " \
    "SELECT " revision ", stamp, time, '" actor "', '" subject "', layer, type, per, after "    \
    "FROM quota_audit ORDER BY id DESC LIMIT 1"
#define CUT_LAST "DELETE FROM quota_audit WHERE revision = 4; DELETE FROM quota WHERE user = 'c';"

static struct member *const primary = &fleet.primary;

/* The schema stays as it is, so only the rows themselves can give the edit away. */
static void tamper(const char *file, const char *sql)
{
    shell_output("sqlite3 -bail -cmd '.timeout 20000' -cmd '.dbconfig enable_trigger off' '%s' "
                 "\"BEGIN IMMEDIATE; %s; COMMIT\"",
                 file, sql);
}

static const char *file_of(const struct member *member)
{
    return folder_path(member->data, "quota.db");
}

static const json_t *status_of(struct member *member)
{
    return ask(member, 200, "GET", "/v1/status", NULL)->json;
}

static const json_t *verified(struct member *member)
{
    return ask(member, 200, "GET", "/v1/audit/verify", NULL)->json;
}

static char *head_of(struct member *member)
{
    return test_format("%s", field_string(status_of(member), "audit_head"));
}

static void assert_head(struct member *member, const char *head)
{
    assert_string_equal(field_string(status_of(member), "audit_head"), head);
    assert_true(field_boolean(verified(member), "ok"));
    assert_string_equal(field_string(verified(member), "head"), head);
}

static bool passes(struct member *member, const char *head)
{
    char *path = test_format("/v1/audit/verify?head=%s", head);
    bool is_ok = field_boolean(ask(member, 200, "GET", path, NULL)->json, "ok");
    free(path);
    return is_ok;
}

static void await_alarm(struct member *member)
{
    WAIT_UNTIL(json_is_false(field_find(status_of(member), "audit.ok")));
    assert_int_equal(member_metric(member, "audit_tampered"), 1);
    process_await(member->server->process, "audit_tampered");
}

/* Runs --verify, and requires that it leaves the folder as it was. */
static struct shell_result verify_stopped(const char *folder, const char *flags)
{
    return shell_run("cd '%s'; was=$(ls -Al --full-time; cksum *); '%s' --verify %s; status=$?; "
                     "[ \"$was\" = \"$(ls -Al --full-time; cksum *)\" ] || exit 99; exit $status",
                     folder, QUOTAD_BINARY, flags);
}

static struct shell_result run_documented_script(const char *file, const char *noted)
{
    return shell_run("sed -n '/^```python/,/^```$/{//!p}' '%s/docs/guide/audit.md' | "
                     "python3 - '%s' %s",
                     QUOTAD_SOURCE_DIR, file, noted);
}

/* Revision 2 has two entries. */
static int start_alone(void **state)
{
    fleet_prepare(state);
    member_start(primary, NULL, QUICK);
    ask(primary, 200, "PUT", "/v1/quotas/users/a", DAILY(5));
    ask(primary, 200, "PUT", "/v1/quotas/users/b",
        "{\"limits\":{\"request_number\":\"5/day\"},\"weight\":3}");
    ask(primary, 200, "PUT", "/v1/quotas/users/a", DAILY(6));
    ask(primary, 200, "PUT", "/v1/quotas/users/c", DAILY(7));
    return 0;
}

static void each_kind_of_tampering_is_found_in_a_backup(void **state)
{
    static const struct {
        const char *sql, *found;
        bool breaks_chain;
    } rows[] = {
        {"UPDATE quota_audit SET actor = 'ann' WHERE id = 2", "\"revision\":2", true},
        {"UPDATE quota_audit SET comment = '' WHERE id = 1", "\"revision\":1", true},
        {"UPDATE quota_audit SET time = replace(time, 'T', ' ') WHERE id = 4", "\"revision\":3",
         true},
        {"UPDATE quota_audit SET subject = CAST(subject AS BLOB) WHERE id = 1", "\"revision\":1",
         true},
        {"DELETE FROM quota_audit WHERE revision = 3", "\"revision\":3", true},
        {"DELETE FROM quota_audit WHERE id = 4; DELETE FROM quota_seal WHERE id = 4",
         "\"revision\":3", true},
        {"UPDATE quota_audit SET id = 9 WHERE id = 2; UPDATE quota_audit SET id = 2 WHERE id = 3;"
         "UPDATE quota_audit SET id = 3 WHERE id = 9",
         "\"revision\":2", true},
        {CUT_LAST, "\"revision\":4", true},
        {"UPDATE quota_seal SET seal = 'x' WHERE revision = 2", "\"revision\":2", true},
        {FORGE("5", "ann", "users/c"), "\"revision\":5", true},
        {FORGE("4", "sql", "users/c"), "\"revision\":4", true},
        {FORGE("5", "sql", "users/z"), "\"revision\":5", true},
        {"DELETE FROM quota_seal", "\"revision\":1", true},
        {"UPDATE quota SET amount = 600 WHERE user = 'a'", "\"revision\":3", false},
        {"DELETE FROM quota WHERE user = 'c'", "request_number of users/c", false},
        {"UPDATE quota SET amount = 9 WHERE type = 'weight'", "weight of users/b", false},
        {"UPDATE quota SET fair = 'table' WHERE user = 'a'", "request_number of users/a", false},
        {"INSERT INTO quota (user, type) VALUES ('eve', 'bypass')", "bypass of users/eve", false},
        {"INSERT INTO quota (plan, type, amount, per) VALUES ('gold', 'read_number', 1, 'sec')",
         "read_number of plans/gold", false},
        {"INSERT INTO quota (user, layer, type, plan) VALUES ('a', 'tier', 'plan', 'gold')",
         "plan of users/a", false},
        {"UPDATE quota_settings SET enforcement = 'off'", "enforcement of settings", false},
        {"CREATE TABLE old AS SELECT * FROM quota_json; DROP VIEW quota_json; "
         "CREATE VIEW quota_json AS SELECT * FROM old; UPDATE quota SET amount = 9",
         "users/a", false},
    };
    const char *folder = folder_create();
    const char *copy = folder_path(folder, "copy.db");

    (void)state;
    member_stop(primary);
    assert_int_equal(verify_stopped(primary->data, "--data .").status, 0);
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        shell_output("rm -f '%s'*; cp '%s' '%s'", copy, file_of(primary), copy);
        tamper(copy, rows[i].sql);
        struct shell_result result = verify_stopped(folder, "copy.db");
        if (result.status != 1 || strstr(result.output, rows[i].found) == NULL)
            test_abort("%s: got %d, %s%s", rows[i].sql, result.status, result.output,
                       result.errors);
        if (rows[i].breaks_chain)
            assert_int_equal(run_documented_script(copy, "").status, 1);
    }
    tamper(copy, "DROP TABLE quota_seal");
    assert_contains(verify_stopped(folder, "copy.db").errors, "no such table: quota_seal");
    folder_write(folder, "copy.db", "not a database");
    assert_int_equal(verify_stopped(folder, "copy.db").status, 2);
    assert_contains(verify_stopped(folder, "absent").errors, "cannot verify absent");
    assert_contains(verify_stopped(primary->data, ". --verify-head abc").errors, "64 hex");
}

static void a_running_server_notices_an_edit_and_goes_on(void **state)
{
    (void)state;
    WAIT_UNTIL(json_is_true(field_find(status_of(primary), "audit.ok")));
    tamper(file_of(primary), "UPDATE quota_audit SET actor = 'ann' WHERE id = 2");
    await_alarm(primary);
    assert_int_equal(field_integer(status_of(primary), "audit.revision"), 2);
    ask(primary, 200, "PUT", "/v1/quotas/users/d", DAILY(1));
    assert_int_equal(field_integer(verified(primary), "revision"), 2);
    assert_int_equal(shell_run("'%s' --verify '%s'", QUOTAD_BINARY, primary->data).status, 1);

    tamper(file_of(primary), "UPDATE quota_audit SET actor = 'local' WHERE id = 2");
    WAIT_UNTIL(json_is_true(field_find(status_of(primary), "audit.ok")));
    ask(primary, 400, "GET", "/v1/audit/verify?head=", NULL);
}

static void a_cut_is_remembered_when_new_entries_take_its_place(void **state)
{
    char *lost = head_of(primary);

    (void)state;
    tamper(file_of(primary), CUT_LAST);
    ask(primary, 200, "PUT", "/v1/quotas/users/d", DAILY(1));
    assert_string_equal(field_string(status_of(primary), "audit.rewound.head"), lost);
    assert_int_equal(field_integer(verified(primary), "revision"), 4);
    run_sql(primary, "DELETE FROM quota_tampering");
    assert_true(field_boolean(verified(primary), "ok"));
    assert_false(passes(primary, lost));
    free(lost);
}

/* Passing the trail off as one from 0.1 has quotad itself work out the new seals. */
static void only_a_noted_head_exposes_a_rewritten_chain(void **state)
{
    char *noted = head_of(primary);
    char *flags = test_format(". --verify-head %s", noted);

    (void)state;
    process_await(primary->server->process, noted);
    member_stop(primary);
    tamper(file_of(primary), "UPDATE quota_audit SET actor = 'ann'; DELETE FROM quota_seal; "
                             "UPDATE quota_writer SET inherited_id = 5");
    assert_contains(verify_stopped(primary->data, ".").output, noted);
    assert_int_equal(verify_stopped(primary->data, flags).status, 1);
    member_start(primary, NULL, QUICK);
    assert_true(field_boolean(verified(primary), "ok"));
    assert_string_equal(field_string(verified(primary), "rewound.head"), noted);
    assert_false(passes(primary, noted));
    assert_int_equal(run_documented_script(file_of(primary), "").status, 0);
    assert_int_equal(run_documented_script(file_of(primary), noted).status, 1);
    free(flags);
    free(noted);
}

static void restore(const char *backup, int64_t revision)
{
    shell_output("sqlite3 -cmd '.timeout 20000' '%s' '.restore %s'", file_of(primary), backup);
    WAIT_UNTIL(instance_revision(primary->server) == revision);
}

static const char *back_up(void)
{
    const char *backup = folder_path(folder_create(), "backup.db");
    shell_output("sqlite3 '%s' \"VACUUM INTO '%s'\"", file_of(primary), backup);
    return backup;
}

static void a_restore_is_reported_as_rewound_until_it_is_undone(void **state)
{
    (void)state;
    const char *older = back_up();
    char *kept = head_of(primary);
    ask(primary, 200, "PUT", "/v1/quotas/users/d", DAILY(1));
    const char *newer = back_up();
    char *lost = head_of(primary);

    restore(older, 4);
    assert_head(primary, kept);
    assert_string_equal(field_string(status_of(primary), "audit.rewound.head"), lost);
    assert_int_equal(member_metric(primary, "audit_rewound"), 1);
    process_await(primary->server->process, "audit_rewound");
    restore(newer, 5);
    assert_head(primary, lost);
    assert_null(field_find(status_of(primary), "audit.rewound"));
    assert_true(passes(primary, kept));
    free(lost);
    free(kept);
}

/* Takes the heads of revisions 5 and 6, and requires the status to show the one that belongs. */
static int64_t shown_revision(const char *const heads[2])
{
    const json_t *status = status_of(primary);
    int64_t revision = field_integer(status, "revision");

    assert_in_range(revision, 5, 6);
    assert_string_equal(field_string(status, "audit_head"), heads[revision - 5]);
    return revision;
}

/* With the shortest --refresh, some of the restores land in the middle of a reload. */
static void a_status_never_pairs_a_revision_with_the_head_of_another(void **state)
{
    struct {
        const char *backup;
        char *head;
    } at[2];

    (void)state;
    member_stop(primary);
    member_start(primary, NULL, WORDS("--refresh", "1ms"));
    for (size_t i = 0; i < COUNT_OF(at); i++) {
        ask(primary, 200, "PUT", "/v1/quotas/users/d", i == 0 ? DAILY(1) : DAILY(2));
        at[i].backup = back_up();
        at[i].head = head_of(primary);
    }
    for (int round = 0; round < 60; round++) {
        shell_output("sqlite3 -cmd '.timeout 20000' '%s' '.restore %s'", file_of(primary),
                     at[round % 2].backup);
        WAIT_UNTIL(shown_revision((const char *[]){at[0].head, at[1].head}) == 5 + round % 2);
    }
    free(at[0].head);
    free(at[1].head);
}

/* The program that makes the edit takes the write lock again at once, so no seal can be stored. */
static bool has_locked_in_an_edit(sqlite3 *holder)
{
    (void)sqlite3_exec(holder, "ROLLBACK", NULL, NULL, NULL);
    assert_int_equal(
        sqlite3_exec(holder,
                     "UPDATE quota SET amount = amount + 1 WHERE user = 'c'; BEGIN IMMEDIATE", NULL,
                     NULL, NULL),
        SQLITE_OK);
    return strcmp(
               run_sql(primary, "SELECT max(id) IN (SELECT id FROM quota_seal) FROM quota_audit"),
               "0\n") == 0;
}

static void a_revision_has_no_head_until_it_is_sealed(void **state)
{
    sqlite3 *holder = NULL;

    (void)state;
    assert_int_equal(sqlite3_open(file_of(primary), &holder), SQLITE_OK);
    sqlite3_busy_timeout(holder, WAIT_PATIENCE_MS);
    WAIT_UNTIL(has_locked_in_an_edit(holder));
    int64_t edited = strtoll(run_sql(primary, "SELECT max(revision) FROM quota_audit"), NULL, 10);
    WAIT_UNTIL(instance_revision(primary->server) == edited);
    assert_true(json_is_null(field_find(status_of(primary), "audit_head")));

    assert_int_equal(sqlite3_close(holder), SQLITE_OK);
    WAIT_UNTIL(json_is_string(field_find(status_of(primary), "audit_head")));
    char *head = head_of(primary);
    assert_head(primary, head);
    free(head);
}

/* The list of nodes learns of an edit in SQL just after the status does, and until then shows no
 * lag. */
static void await_level(int64_t revision)
{
    WAIT_UNTIL(instance_revision(primary->server) == revision);
    WAIT_UNTIL(instance_revision(fleet.a.server) == revision);
    member_await_level(primary, "a");
}

static void honest_edits_give_every_node_and_the_script_one_head(void **state)
{
    (void)state;
    member_start(&fleet.a, primary->url, NULL);
    run_sql(
        primary,
        "INSERT INTO quota (user, type, amount, per) VALUES "
        "('zoë', 'read_number', 1, 'sec'), (CAST(x'636166e9' AS TEXT), 'read_number', 1, 'sec');"
        "UPDATE quota_settings SET exceed = 1, exempt_namespaces = '[ ]';"
        "CREATE VIEW mine AS SELECT * FROM quota_audit; DROP TRIGGER quota_update; VACUUM");
    ask(primary, 200, "POST", "/v1/revert", "{\"revision\":4}");
    ask(primary, 200, "PUT", "/v1/quotas/plans/g%C3%B6ld%221",
        "{\"limits\":{\"read_number\":[\"9/month\",\"2/"
        "5min\",{\"amount\":3,\"per\":\"sec\",\"fair\":\"table\"}]}}");
    ask(primary, 200, "PATCH", "/v1/quotas/users/a",
        "{\"plan\":\"göld\\\"1\",\"override\":{\"limits\":{\"concurrency\":2},\"for\":\"1h\"}}");
    ask(primary, 204, "DELETE", "/v1/usage/users/a", NULL);
    await_level(10);
    char *head = head_of(primary);
    assert_head(primary, head);
    assert_head(&fleet.a, head);
    assert_contains(run_documented_script(file_of(primary), head).output, head);

    member_kill(primary);
    assert_int_equal(verify_stopped(primary->data, ".").status, 0);
    member_stop(&fleet.a);
    member_start(&fleet.a, NULL, WORDS("--promote"));
    ask(&fleet.a, 200, "PUT", "/v1/quotas/users/d", DAILY(1));
    assert_true(passes(&fleet.a, head));
    assert_null(field_find(status_of(&fleet.a), "audit.rewound"));
    free(head);
}

/* A follower logs the head of each state that it takes. */
static void no_node_enforces_a_forged_entry(void **state)
{
    (void)state;
    member_start(&fleet.a, primary->url, NULL);
    await_level(4);
    assert_contains(shell_run("sqlite3 -cmd '.timeout 20000' '%s' \"%s\"", file_of(primary),
                              FORGE("4", "ann", "users/z"))
                        .errors,
                    "append-only");
    tamper(file_of(primary), FORGE("5", "ann", "users/z") ";" FORGE("5", "ann", "users/%61"));
    await_level(6);
    assert_int_equal(member_amount(primary, "z"), -1);
    assert_int_equal(member_amount(&fleet.a, "z"), -1);
    assert_int_equal(member_amount(primary, "a"), 6);
    assert_int_equal(member_amount(&fleet.a, "a"), 6);
    assert_null(strstr(process_errors(fleet.a.server->process), "seals revision 5"));
    assert_same_copy(primary, &fleet.a);
    await_alarm(primary);
    assert_int_equal(field_integer(verified(primary), "revision"), 5);
}

/* A real removal would make the engine forget the bucket. */
static void a_forged_removal_gives_no_allowance_back(void **state)
{
    (void)state;
    assert_int_equal(
        field_integer(instance_check(primary->server, "{\"user\":\"c\"}")->json, "limit.remaining"),
        6);
    tamper(file_of(primary),
           FORGE("5", "ann",
                 "users/c") "; UPDATE quota_audit SET before = after, after = NULL WHERE id = 6");
    WAIT_UNTIL(instance_revision(primary->server) == 6);
    assert_int_equal(
        field_integer(instance_check(primary->server, "{\"user\":\"c\"}")->json, "limit.remaining"),
        5);
}

static void a_new_follower_is_not_sent_an_old_entry_that_was_changed(void **state)
{
    (void)state;
    member_stop(primary);
    tamper(file_of(primary),
           "UPDATE quota_audit SET after = replace(after, '7', '700') WHERE id = 5");
    member_start(primary, NULL, QUICK);
    member_start(&fleet.a, primary->url, NULL);
    await_level(5);
    assert_int_equal(member_amount(&fleet.a, "c"), 7);
    assert_null(strstr(process_errors(fleet.a.server->process), "seals revision 4"));
}

static void an_edit_with_the_triggers_off_is_recorded_or_on_a_follower_undone(void **state)
{
    (void)state;
    member_start(&fleet.a, primary->url, NULL);
    await_level(4);
    tamper(file_of(primary), "UPDATE quota SET amount = 600 WHERE user = 'a'");
    assert_false(field_boolean(verified(primary), "ok"));
    await_level(5);
    assert_int_equal(member_amount(&fleet.a, "a"), 600);
    assert_contains(field_string(verified(primary), "reason"), "request_number of users/a");

    tamper(file_of(&fleet.a), "UPDATE quota SET amount = 700 WHERE user = 'c'");
    WAIT_UNTIL(member_metric(&fleet.a, "rebuilds_total") == 1);
    process_await(fleet.a.server->process, "request_number of users/c");
    assert_int_equal(member_amount(&fleet.a, "c"), 7);
    assert_same_copy(primary, &fleet.a);
    assert_true(field_boolean(verified(&fleet.a), "ok"));
}

static void a_released_trail_is_sealed_at_its_migration(void **state)
{
    static const char *const folders[] = {"primary", "follower"};

    (void)state;
    for (size_t i = 0; i < COUNT_OF(folders); i++) {
        struct member *member = i == 0 ? primary : &fleet.a;
        shell_output("cp '%s/tests/formats/1/%s/quota.db' '%s'", QUOTAD_SOURCE_DIR, folders[i],
                     member->data);
        struct shell_result before = verify_stopped(member->data, ".");
        assert_int_equal(before.status, 0);
        char *head =
            test_format("%.64s", strstr(before.output, "\"head\":\"") + strlen("\"head\":\""));
        member_start(member, NULL, NULL);
        assert_true(passes(member, head));
        assert_string_equal(run_sql(member, "SELECT count(*) >= 26 FROM quota_seal"), "1\n");
        assert_int_equal(run_documented_script(file_of(member), head).status, 0);
        free(head);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        LONE_TEST(each_kind_of_tampering_is_found_in_a_backup),
        LONE_TEST(a_running_server_notices_an_edit_and_goes_on),
        LONE_TEST(a_cut_is_remembered_when_new_entries_take_its_place),
        LONE_TEST(only_a_noted_head_exposes_a_rewritten_chain),
        LONE_TEST(a_restore_is_reported_as_rewound_until_it_is_undone),
        LONE_TEST(a_status_never_pairs_a_revision_with_the_head_of_another),
        LONE_TEST(a_revision_has_no_head_until_it_is_sealed),
        LONE_TEST(honest_edits_give_every_node_and_the_script_one_head),
        LONE_TEST(no_node_enforces_a_forged_entry),
        LONE_TEST(a_forged_removal_gives_no_allowance_back),
        LONE_TEST(a_new_follower_is_not_sent_an_old_entry_that_was_changed),
        LONE_TEST(an_edit_with_the_triggers_off_is_recorded_or_on_a_follower_undone),
        OWN_FLEET_TEST(a_released_trail_is_sealed_at_its_migration),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
