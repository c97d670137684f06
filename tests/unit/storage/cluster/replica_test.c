#include "storage/cluster/replica.h"

#include "storage/audit/deletions.h"
#include "tests/unit/storage/fixture.h"

#define AMOUNT(n)                                      \
    "{\"amount\":" #n ",\"per\":\"day\",\"burst\":" #n \
    ",\"scope\":\"machine\",\"window\":\"smooth\"}"

/* Each entry is a revision of its own, whose stamp is ten times its id. */
static struct position at(int64_t id)
{
    return (struct position){id, id, 10 * id};
}

static struct audit_entry limit_entry(int64_t id, const char *subject, const char *after)
{
    return (struct audit_entry){id,      id,       10 * id,          START_MS + id, "far", NULL,
                                subject, "limits", "request_number", "day",         NULL,  after};
}

static bool is_rebuilt;

static enum quota_status take(struct position after, struct audit_entry entry, bool is_last)
{
    return replica_take(fixture.store, &(struct replica_batch){after, &entry, 1, is_last},
                        &is_rebuilt, &fixture.err);
}

static void nothing_shows_until_the_last_batch_even_across_a_restart(void **state)
{
    (void)state;
    set_daily("users/old", 1);
    assert_ok(take(at(0), limit_entry(1, "users/a", AMOUNT(5)), false));
    fixture_stop();
    fixture_start();
    catch_up();
    assert_int_equal(amount_in_force("old"), 1);
    assert_int_equal(amount_in_force("a"), -1);

    assert_ok(take(at(1), limit_entry(2, "users/b", AMOUNT(6)), true));
    assert_true(is_rebuilt);
    catch_up();
    assert_int_equal(amount_in_force("old"), -1);
    assert_int_equal(amount_in_force("a"), 5);
    assert_string_equal(sql("SELECT id, stamp, time, actor FROM quota_audit WHERE id = 2"),
                        "2|20|2030-01-01T00:00:00.002Z|far");

    assert_ok(take(at(2), limit_entry(3, "users/a", NULL), true));
    assert_false(is_rebuilt);
    assert_string_equal(sql("SELECT subject FROM quota"), "users/b");
}

static void a_batch_that_does_not_fit_changes_nothing(void **state)
{
    (void)state;
    assert_ok(take(at(0), limit_entry(1, "users/a", AMOUNT(5)), true));
    assert_fails(take(at(2), limit_entry(3, "users/b", AMOUNT(1)), true), QUOTA_STALE, "follow");
    assert_ok(take(at(1), limit_entry(2, "users/b", AMOUNT(1)), false));
    sql("UPDATE quota SET amount = 9");
    assert_fails(take(at(2), limit_entry(3, "users/c", AMOUNT(1)), true), QUOTA_STALE, "follow");
    assert_string_equal(sql("SELECT subject, amount FROM quota"), "users/a|9");
}

static void the_triggers_are_back_afterwards_even_after_a_failure(void **state)
{
    (void)state;
    assert_ok(take(at(0), limit_entry(1, "users/a", AMOUNT(5)), true));
    assert_fails(take(at(1), limit_entry(2, "users/a", "{"), true), QUOTA_STORAGE, "JSON");
    assert_int_equal(set_daily("users/a", 6), 2);
    assert_string_equal(sql("SELECT before FROM quota_audit WHERE id = 2"), AMOUNT(5));
}

static void a_row_that_the_primary_skips_is_left_out(void **state)
{
    (void)state;
    assert_ok(take(at(0), limit_entry(1, "users/a", AMOUNT(5)), false));
    assert_ok(take(at(1), limit_entry(2, "users/%FF", AMOUNT(5)), false));
    assert_ok(take(at(2), limit_entry(3, "users/a", "\"{\\\"amount\\\":ten}\""), true));
    assert_string_equal(sql("SELECT count(*) FROM quota"), "0");
    assert_string_equal(sql("SELECT count(*) FROM quota_audit"), "3");
}

static enum quota_status add_deletion(void *words, const struct deletion *deletion)
{
    return words_add(words, deletion->subject);
}

static const char *deleted_after(int64_t id)
{
    static struct words words;

    words = (struct words){0};
    assert_ok(store_read_begin(fixture.store, &fixture.err));
    assert_ok(deletions_list(fixture.store, id, add_deletion, &words, &fixture.err));
    store_read_end(fixture.store);
    return words.text;
}

static void a_deletion_is_a_write_that_leaves_a_subject_nothing(void **state)
{
    struct subject subject = subject_at("users/reset");
    (void)state;
    sql("INSERT INTO quota(user, type, amount, per) VALUES ('both', 'read_size', 1, 'sec'), "
        "('both', 'write_size', 1, 'sec'), ('one', 'read_size', 1, 'sec'), "
        "('one', 'write_size', 1, 'sec'), ('swap', 'read_size', 1, 'sec')");
    sql("DELETE FROM quota WHERE user = 'both' OR user = 'one' AND type = 'read_size'");
    set_daily("users/swap", 1);
    begin();
    assert_ok(change_reset_usage(fixture.store, &subject, &fixture.err));
    commit();
    assert_string_equal(deleted_after(0), "users/both");

    set_daily("users/both", 1);
    set_daily("users/one", -1);
    assert_string_equal(deleted_after(0), "users/both users/one");
    assert_string_equal(deleted_after(8), "users/one");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(nothing_shows_until_the_last_batch_even_across_a_restart),
        FIXTURE_TEST(a_batch_that_does_not_fit_changes_nothing),
        FIXTURE_TEST(the_triggers_are_back_afterwards_even_after_a_failure),
        FIXTURE_TEST(a_row_that_the_primary_skips_is_left_out),
        FIXTURE_TEST(a_deletion_is_a_write_that_leaves_a_subject_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
