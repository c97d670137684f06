#include "storage/bulk.h"

#include <stdio.h>

#include "storage/connection.h"
#include "tests/support/shell.h"
#include "tests/unit/storage/fixture.h"
#include "tests/unit/storage/random_edit.h"

#define MOST_DOCUMENTS (BULK_MAX_RUN + 1)
#define LOG_ROWS_SQL                \
    "CREATE TABLE seen (subject); " \
    "CREATE TRIGGER watch AFTER INSERT ON %s BEGIN INSERT INTO seen VALUES (NEW.subject); END"

static struct document documents[MOST_DOCUMENTS];
static size_t document_count;

static void add_users(size_t count)
{
    for (char path[32]; count > 0; count--) {
        snprintf(path, sizeof path, "users/u%05zu", document_count);
        documents[document_count++] = daily(path, 5);
    }
}

static void clear_documents(void)
{
    while (document_count > 0)
        document_clear(&documents[--document_count]);
}

static enum quota_status write_in_bulk(void)
{
    struct bulk *bulk = NULL;
    enum quota_status status = QUOTA_OK;

    assert_ok(bulk_begin(fixture.store, &bulk, &fixture.err));
    for (size_t i = 0; i < document_count && status == QUOTA_OK; i++)
        status = bulk_write(bulk, &documents[i], &fixture.err);
    return bulk_end(bulk, status, &fixture.err);
}

static int print_row(void *context, int count, char **values, char **names)
{
    for (int i = 0; i < count; i++) {
        if (strcmp(names[i], "stamp") != 0)
            fprintf(context, "%s=%s\n", names[i], values[i] != NULL ? values[i] : "(none)");
    }
    return 0;
}

/* Ends the open change, and gives what the table and the trail had in it. The caller frees that. */
static char *roll_back(void)
{
    char *text = NULL;
    size_t length = 0;
    FILE *out = test_allocated(open_memstream(&text, &length));

    assert_int_equal(sqlite3_exec(fixture.store->db.handle,
                                  "SELECT * FROM quota; SELECT *, stamp = (SELECT stamp FROM "
                                  "quota_writer) FROM quota_audit",
                                  print_row, out, NULL),
                     SQLITE_OK);
    assert_int_equal(fclose(out), 0);
    change_rollback(fixture.store);
    return text;
}

static int count_trigger(unsigned event, void *context, void *statement, void *text)
{
    (void)event;
    (void)statement;
    *(int *)context += strcmp(text, "-- TRIGGER quota_insert") == 0;
    return 0;
}

/* Writes the documents both ways and clears them. Gives how many rows the bulk left to triggers. */
static int assert_same_either_way(void)
{
    int triggered = 0;

    begin();
    for (size_t i = 0; i < document_count; i++)
        assert_ok(quotas_write(fixture.store, &documents[i], &fixture.err));
    char *one_by_one = roll_back();

    begin();
    sqlite3_trace_v2(fixture.store->db.handle, SQLITE_TRACE_STMT, count_trigger, &triggered);
    assert_ok(write_in_bulk());
    sqlite3_trace_v2(fixture.store->db.handle, 0, NULL, NULL);
    char *in_bulk = roll_back();

    assert_true(strcmp(in_bulk, one_by_one) == 0);
    free(one_by_one);
    free(in_bulk);
    clear_documents();
    return triggered;
}

static void new_subjects_of_every_kind_are_stored_as_the_triggers_would(void **state)
{
    (void)state;
    static const char *const kinds[][2] = {
        {"groups/", ""},
        {"namespaces/", ""},
        {"servers/", ""},
        {"users/a", ""},
        {"users/b", "%20'%2F\xc3\xa9"},
        {"users/c/namespaces/", ""},
        {"users/c/tables/n:", ""},
        {"users/d", "/tables/default:t"},
    };
    struct rng rng = rng_seeded(12);

    for (size_t kind = 0; kind < COUNT_OF(kinds); kind++) {
        for (int64_t i = 0, count = rng_between(&rng, 40, 80); i < count; i++) {
            char *path = test_format("%s%03d%s", kinds[kind][0], (int)i, kinds[kind][1]);
            documents[document_count] = daily(path, -1);
            if (rng_percent(&rng, 90))
                random_edit(&rng, &documents[document_count]);
            document_count++;
            free(path);
        }
    }
    assert_int_equal(assert_same_either_way(), 0);
}

static void only_long_runs_in_path_order_go_without_the_triggers(void **state)
{
    (void)state;
    add_users(BULK_MIN_RUN - 1);
    assert_int_equal(assert_same_either_way(), BULK_MIN_RUN - 1);
    add_users(BULK_MIN_RUN);
    assert_int_equal(assert_same_either_way(), 0);
    add_users(BULK_MAX_RUN + 1);
    assert_int_equal(assert_same_either_way(), 1);

    add_users(BULK_MIN_RUN);
    documents[document_count] = daily(documents[document_count - 1].path, 6);
    document_count++;
    documents[document_count++] = daily("tables/n:t", 7);
    assert_int_equal(assert_same_either_way(), 2);
}

static void a_subject_with_a_past_is_audited_against_it(void **state)
{
    (void)state;
    set_daily("users/u00000", 4);
    add_users(BULK_MIN_RUN);
    assert_int_equal(assert_same_either_way(), BULK_MIN_RUN);

    /* The trail alone has it, as after an edit by a client that had triggers off. */
    shell_output("sqlite3 '%s' '.dbconfig enable_trigger off' 'DELETE FROM quota'", fixture.path);
    add_users(BULK_MIN_RUN);
    assert_int_equal(assert_same_either_way(), BULK_MIN_RUN);
}

static void add_neighbours(void)
{
    begin();
    for (int i = 0; i < BULK_MIN_RUN; i += 1 + i % 7) {
        char *path = test_format("users/u%05d/tables/n:t", i);
        struct document neighbour = daily(path, 4);
        assert_ok(quotas_write(fixture.store, &neighbour, &fixture.err));
        document_clear(&neighbour);
        free(path);
    }
    commit();
}

static void new_subjects_among_known_ones_go_without_the_triggers(void **state)
{
    (void)state;
    add_neighbours();
    add_users(BULK_MIN_RUN);
    assert_int_equal(assert_same_either_way(), 0);
}

static void a_past_is_found_wherever_it_lies_among_known_subjects(void **state)
{
    (void)state;
    static const size_t places[] = {0, 1, 2, 3, 4, 7, 8, BULK_MIN_RUN - 1, BULK_MIN_RUN};

    add_neighbours();
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        add_users(BULK_MIN_RUN + 1);
        /* A subject's past stays, so each place gets a name of its own. */
        char *path = test_format("%s-%zu", documents[places[i]].path, i);
        set_daily(path, 4);
        document_clear(&documents[places[i]]);
        documents[places[i]] = daily(path, 5);
        assert_int_equal(assert_same_either_way(), BULK_MIN_RUN + 1);
        free(path);
    }
}

static void a_row_that_the_trail_lacks_is_still_replaced(void **state)
{
    (void)state;
    shell_output("sqlite3 '%s' '.dbconfig enable_trigger off' \"INSERT INTO quota(user, type, "
                 "amount) VALUES ('u%05d', 'concurrency', 1)\"",
                 fixture.path, BULK_MIN_RUN - 1);
    add_users(BULK_MIN_RUN);
    assert_int_equal(assert_same_either_way(), BULK_MIN_RUN);
}

static void an_auditors_own_triggers_see_every_row(void **state)
{
    (void)state;
    static const char *const tables[] = {"quota", "quota_audit"};

    for (size_t i = 0; i < COUNT_OF(tables); i++) {
        assert_string_equal(sql_try(LOG_ROWS_SQL, tables[i]), "");
        add_users(BULK_MIN_RUN);
        for (size_t k = 0; k < document_count; k++)
            documents[k].path[strlen("users/")] = (char)('a' + i);
        begin();
        assert_ok(write_in_bulk());
        commit();
        assert_int_equal(strtol(sql("SELECT count(*) FROM seen"), NULL, 10), BULK_MIN_RUN);
        sql("DROP TRIGGER watch; DROP TABLE seen");
        clear_documents();
    }
}

static void the_triggers_are_back_after_a_run_that_failed(void **state)
{
    (void)state;
    int are_on = 0;

    add_users(BULK_MIN_RUN);
    begin();
    sqlite3_exec(fixture.store->db.handle, "PRAGMA max_page_count = 1", NULL, NULL, NULL);
    assert_fails(write_in_bulk(), QUOTA_STORAGE, "is full");
    sqlite3_db_config(fixture.store->db.handle, SQLITE_DBCONFIG_ENABLE_TRIGGER, -1, &are_on);
    assert_true(are_on);
    change_rollback(fixture.store);
    clear_documents();
    assert_string_equal(sql("SELECT count(*) FROM quota"), "0");
}

static void a_bad_document_is_refused_when_it_is_given(void **state)
{
    (void)state;
    struct document document = {.path = "tables/n:t", .bypass = true};
    struct bulk *bulk = NULL;

    begin();
    assert_ok(bulk_begin(fixture.store, &bulk, &fixture.err));
    assert_fails(bulk_write(bulk, &document, &fixture.err), QUOTA_INVALID, "bypass");
    assert_ok(bulk_end(bulk, QUOTA_OK, &fixture.err));
    change_rollback(fixture.store);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(new_subjects_of_every_kind_are_stored_as_the_triggers_would),
        FIXTURE_TEST(only_long_runs_in_path_order_go_without_the_triggers),
        FIXTURE_TEST(a_subject_with_a_past_is_audited_against_it),
        FIXTURE_TEST(new_subjects_among_known_ones_go_without_the_triggers),
        FIXTURE_TEST(a_past_is_found_wherever_it_lies_among_known_subjects),
        FIXTURE_TEST(a_row_that_the_trail_lacks_is_still_replaced),
        FIXTURE_TEST(an_auditors_own_triggers_see_every_row),
        FIXTURE_TEST(the_triggers_are_back_after_a_run_that_failed),
        FIXTURE_TEST(a_bad_document_is_refused_when_it_is_given),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
