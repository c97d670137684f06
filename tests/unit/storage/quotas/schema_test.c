/* The schema as another SQLite client meets it. */
#include "tests/support/shell.h"
#include "tests/unit/storage/fixture.h"

#define RATE "type, per, amount"
#define FIVE "'read_size', 'sec', 5"
#define ADD_BOB \
    "INSERT INTO quota(user, type, amount, per) VALUES ('bob', 'request_number', 5, 'min')"
#define TRAIL                                                            \
    "SELECT revision, subject, before ->> 'amount', after ->> 'amount' " \
    "FROM quota_audit"

static void nonsense_is_refused_with_its_cause(void **state)
{
    (void)state;
    static const struct {
        const char *columns, *values, *cause;
    } rows[] = {
        {RATE, FIVE, "a row names one of"},
        {"user, server, " RATE, "'a', 's', " FIVE, "a row names one of"},
        {"namespace, table_name, " RATE, "'n', 't', " FIVE, "a row names one of"},
        {"user, " RATE, "'a' || char(9) || 'b', " FIVE, "control character"},
        {"user, " RATE, "'a' || char(0) || 'b', " FIVE, "control character"},
        {"user, " RATE, "x'61', " FIVE, "is text"},
        {"user, " RATE, "'a ', " FIVE, "space"},
        {"server, " RATE, "' a', " FIVE, "space"},
        {"user, " RATE, "'a*', " FIVE, "whole name"},
        {"user, table_name, " RATE, "'a', '*', " FIVE, "whole name"},
        {"user, layer, " RATE, "'a', 'trial', " FIVE, "layer is"},
        {"user, " RATE, "'a', 'READ_SIZE', 'sec', 5", "lower case"},
        {"user, " RATE, "'a', 'read_size', 'year', 5", "per is"},
        {"user, " RATE, "'a', 'read_size', '60sec', 5", "largest unit"},
        {"user, " RATE, "'a', 'read_size', '1min', 5", "per is"},
        {"user, " RATE, "'a', 'read_size', '05min', 5", "per is"},
        {"user, " RATE, "'a', 'read_size', '32day', 5", "per is"},
        {"user, " RATE, "'a', 'read_size', 'week', 5", "window fixed"},
        {"user, fair, " RATE, "'a', 'server', " FIVE, "fair is"},
        {"user, fair, window, " RATE, "'a', 'user', 'fixed', " FIVE, "fair is"},
        {"user, type, amount", "'a', 'weight', 2", "tier for"},
        {"user, layer, type, amount", "'a', 'tier', 'weight', 0", "a weight is"},
        {"user, layer, type", "'a', 'tier', 'plan'", "names one in the column plan"},
        {"layer, type, plan", "'tier', 'plan', 'gold'", "a row names one of"},
        {"user, plan, " RATE, "'a', 'gold', " FIVE, "a row names one of"},
        {"plan, " RATE, "'*', " FIVE, "whole name"},
        {"plan, layer, until, " RATE, "'gold', 'override', '2030-01-01', " FIVE, "no override"},
        {"user, type, amount", "'a', 'read_size', 5", "per is"},
        {"user, " RATE, "'a', 'concurrency', 'sec', 5", "have no per"},
        {"user, type, per", "'a', 'read_size', 'sec'", "amount is"},
        {"user, " RATE, "'a', 'read_size', 'sec', -1", "amount is"},
        {"user, " RATE, "'a', 'read_size', 'sec', 1.5", "amount is"},
        {"user, " RATE, "'a', 'read_size', 'sec', '10M'", "amount is"},
        {"user, " RATE, "'a', 'read_size', 'sec', 9007199254740992", "amount is"},
        {"user, burst, " RATE, "'a', 0, " FIVE, "burst is"},
        {"user, scope, " RATE, "'a', 'rack', " FIVE, "scope is"},
        {"user, window, " RATE, "'a', 'sliding', " FIVE, "window is"},
        {"user, queue_ms, " RATE, "'a', -1, " FIVE, "queue_ms is"},
        {"user, reduce_at, " RATE, "'a', 1, " FIVE, "a reduction has"},
        {"user, reduce_signal, reduce_at, reduce_to, reduce_clear, " RATE,
         "'a', 's', 5, 1, 6, " FIVE, "reduce_clear is"},
        {"user, layer, " RATE, "'a', 'override', " FIVE, "has an until"},
        {"user, layer, until, " RATE, "'a', 'override', 'soon', " FIVE, "has an until"},
        {"user, layer, until, " RATE, "'a', 'override', '2030-13-01', " FIVE, "has an until"},
        {"user, layer, until, " RATE, "'a', 'override', 1893456000, " FIVE, "has an until"},
        {"user, until, " RATE, "'a', '2030-01-01', " FIVE, "only an override"},
        {"user, type", "'*', 'bypass'", "a bypass names"},
        {"user_group, type", "'g', 'bypass'", "a bypass names"},
    };

    for (size_t i = 0; i < COUNT_OF(rows); i++)
        assert_contains(
            sql_try("INSERT INTO quota(%s) VALUES (%s)", rows[i].columns, rows[i].values),
            rows[i].cause);
    assert_string_equal(sql("SELECT count(*) FROM quota_audit"), "0");
}

static void an_unset_burst_follows_the_amount(void **state)
{
    (void)state;
    set_daily("users/a", 5);
    sql("UPDATE quota SET amount = 50");
    struct document document = stored("users/a");
    assert_int_equal(document.limits[0].burst, 50);
    assert_int_equal(document.revision, 2);
    document_clear(&document);
}

static void a_short_table_is_the_same_subject(void **state)
{
    (void)state;
    set_daily("tables/t", 5);
    assert_contains(sql_try("INSERT INTO quota(table_name, type, per, amount) VALUES ('t', "
                            "'request_number', 'day', 6)"),
                    "UNIQUE");
    sql("REPLACE INTO quota(table_name, type, per, amount) VALUES ('t', 'request_number', 'day', "
        "6)");
    assert_string_equal(sql(TRAIL), "1|tables/default:t||5 2|tables/default:t|5|6");
}

static void every_kind_of_edit_is_audited_one_revision_a_statement(void **state)
{
    (void)state;
    sql(ADD_BOB
        ", ('eve', 'request_number', 1, 'min');"
        "UPDATE quota SET amount = amount;"
        "REPLACE INTO quota(user, type, amount, per) VALUES ('bob', 'request_number', 6, 'min');"
        "UPDATE quota SET user = 'rob' WHERE user = 'bob';"
        "UPDATE OR REPLACE quota SET user = 'eve' WHERE user = 'rob';"
        "BEGIN; DELETE FROM quota; ROLLBACK;"
        "DELETE FROM quota");
    assert_string_equal(sql(TRAIL), "1|users/bob||5 1|users/eve||1 2|users/bob|5|6 "
                                    "3|users/bob|6| 3|users/rob||6 4|users/rob|6| 4|users/eve|1|6 "
                                    "5|users/eve|6|");
    assert_string_equal(sql("SELECT count(DISTINCT stamp), max(actor) FROM quota_audit"), "5|sql");
}

static void statements_in_one_millisecond_are_still_apart(void **state)
{
    (void)state;
    shell_output(
        "(echo 'BEGIN;'; seq 200 | sed 's/.*/INSERT INTO quota(user, type, amount) "
        "VALUES (&, \"concurrency\", 1);/' | tr '\"' \"'\"; echo 'COMMIT;') | sqlite3 '%s'",
        fixture.path);
    assert_string_equal(sql("SELECT count(DISTINCT revision) FROM quota_audit"), "200");
}

static void a_signature_does_not_outlive_its_change(void **state)
{
    (void)state;
    set_daily("users/a", 5);
    sql(ADD_BOB);
    assert_string_equal(sql("SELECT actor, comment FROM quota_audit"), "ops|why sql|");
    assert_string_equal(sql("SELECT time FROM quota_audit LIMIT 1"), "2030-01-01T00:00:00.000Z");
}

static void the_trail_and_the_settings_are_guarded(void **state)
{
    (void)state;
    static const char *const edits[][2] = {
        {"UPDATE quota_audit SET actor = 'x'", "append-only"},
        {"DELETE FROM quota_audit", "append-only"},
        {"REPLACE INTO quota_audit SELECT * FROM quota_audit", "append-only"},
        {"DELETE FROM quota_writer", "internal"},
        {"DELETE FROM quota_settings", "one row"},
        {"REPLACE INTO quota_settings(rowid) VALUES (1)", "one row"},
        {"UPDATE quota_settings SET enforcement = 'no'", "on, observe or off"},
        {"UPDATE quota_settings SET exceed_reserve_percent = 101", "0 to 100"},
        {"UPDATE quota_settings SET exempt_namespaces = 'hbase'", "JSON array"},
        {"UPDATE quota_settings SET exempt_namespaces = '[\"a\" \"b\"]'", "JSON array"},
    };

    sql(ADD_BOB);
    for (size_t i = 0; i < COUNT_OF(edits); i++)
        assert_contains(sql_try("%s", edits[i][0]), edits[i][1]);
}

static void the_shell_and_python_can_edit_an_untrusted_schema(void **state)
{
    (void)state;
    shell_output("sqlite3 '%s' 'PRAGMA trusted_schema = OFF' \"" ADD_BOB "\"", fixture.path);
    shell_output("python3 -c \"import sqlite3; c = sqlite3.connect('%s'); "
                 "c.execute('PRAGMA trusted_schema = OFF'); "
                 "c.execute('UPDATE quota SET amount = 6'); c.commit()\"",
                 fixture.path);
    catch_up();
    assert_int_equal(amount_in_force("bob"), 6);
    assert_string_equal(sql(TRAIL), "1|users/bob||5 2|users/bob|5|6");
}

static void dropped_triggers_return_and_what_they_missed_is_audited(void **state)
{
    (void)state;
    set_daily("users/a", 5);
    sql("DROP TRIGGER quota_insert; DROP TRIGGER quota_delete; DELETE FROM quota;" ADD_BOB);
    catch_up();
    assert_int_equal(amount_in_force("a"), -1);
    assert_int_equal(amount_in_force("bob"), 5);
    sql("DELETE FROM quota");
    assert_string_equal(sql(TRAIL), "1|users/a||5 2|users/a|5| 2|users/bob||5 3|users/bob|5|");
}

/* Each block of SQL runs in order, and must print the block of text that follows it, if any. */
static void the_documented_queries_print_what_is_shown(void **state)
{
    (void)state;
    char *page = folder_read(QUOTAD_SOURCE_DIR, "docs/reference/schema.md", NULL);
    int count = 0;

    for (char *start = strstr(page, "```sql\n"); start != NULL; count++) {
        start += strlen("```sql\n");
        char *end = strstr(start, "```\n");
        assert_non_null(end);
        const char *script =
            folder_write_bytes(fixture.folder, "query.sql", start, (size_t)(end - start));
        const char *output = shell_output(
            "sqlite3 -bail -cmd 'PRAGMA trusted_schema = OFF' '%s' < '%s'", fixture.path, script);
        if (strncmp(end, "```\n```text\n", 12) == 0) {
            char *shown = test_format("%.*s", (int)(strstr(end + 12, "```") - end - 12), end + 12);
            assert_string_equal(output, shown);
            free(shown);
        }
        start = strstr(end, "```sql\n");
    }
    assert_true(count >= 10);
    catch_up();
    assert_int_equal(refresh_report(fixture.refresh)->skipped_rows, 0);
    free(page);
}

static void every_public_column_is_documented(void **state)
{
    (void)state;
    char *page = folder_read(QUOTAD_SOURCE_DIR, "docs/reference/schema.md", NULL);
    char *names = test_format(
        "%s",
        sql("SELECT '`' || c.name || '`' FROM sqlite_master AS t, pragma_table_xinfo(t.name) AS c "
            "WHERE t.name IN ('quota', 'quota_settings', 'quota_audit')"));
    char *rest = names;

    while (rest != NULL)
        assert_contains(page, strsep(&rest, " "));
    free(names);
    free(page);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(nonsense_is_refused_with_its_cause),
        FIXTURE_TEST(an_unset_burst_follows_the_amount),
        FIXTURE_TEST(a_short_table_is_the_same_subject),
        FIXTURE_TEST(every_kind_of_edit_is_audited_one_revision_a_statement),
        FIXTURE_TEST(statements_in_one_millisecond_are_still_apart),
        FIXTURE_TEST(a_signature_does_not_outlive_its_change),
        FIXTURE_TEST(the_trail_and_the_settings_are_guarded),
        FIXTURE_TEST(the_shell_and_python_can_edit_an_untrusted_schema),
        FIXTURE_TEST(dropped_triggers_return_and_what_they_missed_is_audited),
        FIXTURE_TEST(the_documented_queries_print_what_is_shown),
        FIXTURE_TEST(every_public_column_is_documented),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
