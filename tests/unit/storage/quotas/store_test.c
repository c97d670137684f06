#include <signal.h>
#include <sys/resource.h>

#include "storage/quotas/connection.h"
#include "storage/sqlite/format.h"
#include "tests/support/shell.h"
#include "tests/unit/storage/fixture.h"

/* Writes some hundred kilobytes as one change. */
static enum quota_status try_write(void)
{
    const struct author author = {.actor = "ops", .now_ms = fixture.now_ms};
    enum quota_status status = change_begin(fixture.store, &author, &fixture.err);

    for (int i = 0; status == QUOTA_OK && i < 500; i++) {
        char *path = test_format("users/%d", i);
        struct document document = daily(path, 5);
        status = quotas_put(fixture.store, &document, &fixture.err);
        document_clear(&document);
        free(path);
    }
    if (status == QUOTA_OK)
        status = change_commit(fixture.store, NULL, &fixture.err);
    change_rollback(fixture.store);
    return status;
}

static void assert_unchanged_and_recovered(void)
{
    assert_string_equal(sql("SELECT count(*) FROM quota_audit"), "0");
    assert_ok(try_write());
    catch_up();
    assert_int_equal(amount_in_force("499"), 5);
}

static void assert_refused_untouched(const char *cause)
{
    shell_output("cp '%s' '%s.copy'", fixture.path, fixture.path);
    assert_fails(store_open(fixture.path, BUSY_MS, &fixture.store, &fixture.err), QUOTA_STORAGE,
                 cause);
    assert_null(fixture.store);
    shell_output("cmp '%s' '%s.copy'", fixture.path, fixture.path);
}

static void a_lock_refuses_writes_but_not_reads(void **state)
{
    (void)state;
    sqlite3 *client = NULL;

    assert_int_equal(sqlite3_open(fixture.path, &client), SQLITE_OK);
    assert_int_equal(sqlite3_exec(client, "BEGIN EXCLUSIVE", NULL, NULL, NULL), SQLITE_OK);
    assert_fails(try_write(), QUOTA_STORAGE, "is locked");
    catch_up();
    fixture_stop();
    fixture_start();
    sqlite3_close(client);
    assert_unchanged_and_recovered();
}

static void a_full_database_refuses_the_whole_change(void **state)
{
    (void)state;
    assert_ok(db_script(&fixture.store->db, "PRAGMA max_page_count = 1", &fixture.err));
    assert_fails(try_write(), QUOTA_STORAGE, "is full");
    assert_unchanged_and_recovered();
}

static void a_failing_disk_refuses_the_whole_change(void **state)
{
    (void)state;
    struct rlimit usual;

    signal(SIGXFSZ, SIG_IGN);
    assert_int_equal(getrlimit(RLIMIT_FSIZE, &usual), 0);
    assert_int_equal(setrlimit(RLIMIT_FSIZE, &(struct rlimit){100000, usual.rlim_max}), 0);
    enum quota_status status = try_write();
    assert_int_equal(setrlimit(RLIMIT_FSIZE, &usual), 0);
    assert_fails(status, QUOTA_STORAGE, "I/O error");
    assert_unchanged_and_recovered();
}

/* Permissions do not stop root, so the connection itself is made read-only. */
static void a_read_only_database_refuses_writes(void **state)
{
    (void)state;
    assert_ok(db_script(&fixture.store->db, "PRAGMA query_only = ON", &fixture.err));
    assert_fails(try_write(), QUOTA_STORAGE, "is read-only");
    assert_unchanged_and_recovered();
}

static void a_missing_file_is_waited_for_and_not_made_anew(void **state)
{
    (void)state;
    shell_output("cd '%s' && mv quota.db away.db", fixture.folder);
    assert_fails(try_write(), QUOTA_STORAGE, "is missing");
    assert_fails(try_catch_up(), QUOTA_STORAGE, "is missing");
    shell_output("cd '%s' && test ! -e quota.db && mv away.db quota.db", fixture.folder);
    assert_unchanged_and_recovered();
}

static void newer_foreign_and_damaged_files_are_refused_untouched(void **state)
{
    (void)state;
    assert_ok(try_write());
    fixture_stop();
    sql("PRAGMA user_version = 3");
    assert_refused_untouched("newer release");
    sql("PRAGMA user_version = 2");
    shell_output("seq 3000 | dd of='%s' bs=4096 seek=30 conv=notrunc", fixture.path);
    assert_refused_untouched("damaged");
    folder_write(fixture.folder, "quota.db",
                 "not a database, but long enough to look for a header");
    assert_refused_untouched("damaged");
    folder_write(fixture.folder, "quota.db", "");
    sql("CREATE TABLE other (x)");
    assert_refused_untouched("not quotad's database");
}

static void a_newer_backup_is_refused_while_running(void **state)
{
    (void)state;
    shell_output("cd '%s' && sqlite3 quota.db '.backup new.db' && sqlite3 new.db 'PRAGMA "
                 "user_version = 3' && "
                 "sqlite3 quota.db '.restore new.db'",
                 fixture.folder);
    assert_fails(try_write(), QUOTA_STORAGE, "newer release");
    assert_fails(try_catch_up(), QUOTA_STORAGE, "newer release");
}

static void migrations_run_in_order_and_all_or_nothing(void **state)
{
    (void)state;
    static const char *const steps[] = {"CREATE TABLE t (a)", "ALTER TABLE t ADD b", "nonsense"};
    struct db db = {.path = folder_path(fixture.folder, "other.db")};

    fixture.path = db.path;
    assert_ok(db_open(&db, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE, &fixture.err));
    assert_ok(format_adopt(&db, &(struct format){7, steps, 1, NULL}, true, &fixture.err));
    assert_fails(format_adopt(&db, &(struct format){7, steps, 3, NULL}, true, &fixture.err),
                 QUOTA_STORAGE, "nonsense");
    assert_string_equal(sql("PRAGMA user_version"), "1");
    assert_ok(format_adopt(&db, &(struct format){7, steps, 2, NULL}, true, &fixture.err));
    assert_string_equal(sql("SELECT count(b) FROM t; PRAGMA user_version"), "0 2");
    db_close(&db);
}

static int64_t revision_seen_by(struct store *reader)
{
    struct position position;

    assert_ok(audit_position(reader, &position, &fixture.err));
    return position.revision;
}

static void a_reader_keeps_its_snapshot_and_follows_a_replaced_file(void **state)
{
    (void)state;
    struct store *reader = NULL;

    assert_ok(store_open_reader(fixture.store, &reader, &fixture.err));
    shell_output("cd '%s' && sqlite3 quota.db '.backup empty.db'", fixture.folder);
    assert_ok(store_read_begin(reader, &fixture.err));
    set_daily("users/a", 5);
    assert_int_equal(revision_seen_by(reader), 0);
    store_read_end(reader);
    assert_ok(store_read_begin(reader, &fixture.err));
    assert_int_equal(revision_seen_by(reader), 1);

    shell_output("cd '%s' && mv empty.db quota.db", fixture.folder);
    catch_up();
    assert_int_equal(revision_seen_by(reader), 1);
    store_read_end(reader);
    assert_ok(store_read_begin(reader, &fixture.err));
    assert_int_equal(revision_seen_by(reader), 0);
    store_close(reader);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(a_lock_refuses_writes_but_not_reads),
        FIXTURE_TEST(a_full_database_refuses_the_whole_change),
        FIXTURE_TEST(a_failing_disk_refuses_the_whole_change),
        FIXTURE_TEST(a_read_only_database_refuses_writes),
        FIXTURE_TEST(a_missing_file_is_waited_for_and_not_made_anew),
        FIXTURE_TEST(newer_foreign_and_damaged_files_are_refused_untouched),
        FIXTURE_TEST(a_newer_backup_is_refused_while_running),
        FIXTURE_TEST(migrations_run_in_order_and_all_or_nothing),
        FIXTURE_TEST(a_reader_keeps_its_snapshot_and_follows_a_replaced_file),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
