#include <stdio.h>

#include "storage/quotas/stored_settings.h"
#include "tests/support/field.h"
#include "tests/unit/storage/fixture.h"

static enum quota_status add_id(void *context, const struct audit_entry *entry)
{
    char id[32];

    snprintf(id, sizeof id, "%d", (int)entry->id);
    return words_add(context, id);
}

static enum quota_status add_change(void *context, const struct audit_entry *entry)
{
    words_add(context, entry->subject);
    words_add(context, entry->type);
    words_add(context, entry->before ? entry->before : "-");
    return words_add(context, entry->after ? entry->after : "-");
}

static const char *changes(void)
{
    static struct words words;

    words = (struct words){0};
    assert_ok(change_list(fixture.store, add_change, &words, &fixture.err));
    return words.text;
}

static void filters_and_pages_work_in_both_orders(void **state)
{
    (void)state;
    static const struct {
        struct audit_filter filter;
        const char *ids;
    } cases[] = {
        {{.subject = NULL}, "1 2 3"},
        {{.after_id = 3}, "4 5"},
        {{.descending = true}, "5 4 3"},
        {{.descending = true, .after_id = 3}, "2 1"},
        {{.subject = "users/a"}, "1 3 5"},
        {{.subject = "users/a", .descending = true, .after_id = 5}, "3 1"},
        {{.actor = "sql"}, "5"},
        {{.actor = "ops", .since_ms = START_MS + 2}, "3 4"},
        {{.actor = "ops", .since_ms = START_MS + 1, .until_ms = START_MS + 3, .has_until = true},
         "2 3"},
        {{.has_until = true}, ""},
    };

    for (int i = 0; i < 4; i++, fixture.now_ms++)
        set_daily(i % 2 ? "users/b" : "users/a", i);
    sql("DELETE FROM quota WHERE user = 'a'");
    assert_ok(store_read_begin(fixture.store, &fixture.err));
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct words ids = {.most = 3};
        assert_ok(audit_list(fixture.store, &cases[i].filter, add_id, &ids, &fixture.err));
        assert_string_equal(ids.text, cases[i].ids);
    }
}

static void a_dry_run_lists_its_changes_and_leaves_none(void **state)
{
    (void)state;
    const struct limit limit = {.layer = LAYER_OVERRIDE,
                                .amount = 5,
                                .burst = 7,
                                .queue_ms = 9,
                                .reduce = {"a\"b", 4, 2, 3}};
    struct document document = daily("users/a", -1);

    set_daily("users/b", 1);
    document.bypass = true;
    document.override_until_ms = START_MS;
    assert_ok(document_put(&document, &limit, &fixture.err));
    begin();
    assert_ok(quotas_put(fixture.store, &document, &fixture.err));
    assert_int_equal(document.revision, 2);
    assert_string_equal(
        changes(),
        "users/a bypass - true users/a request_number - "
        "{\"amount\":5,\"per\":\"sec\",\"burst\":7,\"scope\":\"machine\",\"window\":\"smooth\","
        "\"queue_ms\":9,\"reduce\":{\"signal\":\"a\\\"b\",\"at\":4,\"to\":2,\"clear\":3},"
        "\"until\":\"2030-01-01T00:00:00Z\",\"replace\":false}");
    change_rollback(fixture.store);
    assert_string_equal(sql("SELECT count(*) FROM quota_audit"), "1");
    document_clear(&document);
}

static void each_changed_setting_has_an_entry(void **state)
{
    (void)state;
    struct settings settings;

    sql("UPDATE quota_settings SET exempt_namespaces = '[ \"hbase\" ]'");
    begin();
    assert_ok(stored_settings_get(fixture.store, &settings, &fixture.err));
    assert_ok(stored_settings_put(fixture.store, &settings, &fixture.err));
    assert_string_equal(changes(), "");

    settings.enforcement = ENFORCEMENT_OBSERVE;
    settings.exceed_reserve_percent = 0;
    assert_ok(settings_exempt(&settings, text_of("a\",\"b\\"), &fixture.err));
    assert_ok(settings_exempt(&settings, text_of("x\","), &fixture.err));
    assert_ok(settings_exempt(&settings, text_of(","), &fixture.err));
    assert_ok(stored_settings_put(fixture.store, &settings, &fixture.err));
    assert_contains(changes(), "settings enforcement \"on\" \"observe\" settings "
                               "exceed_reserve_percent 10 0 settings exempt_namespaces");
    commit();

    engine_get_settings(fixture.engine, &settings);
    assert_int_equal(settings.enforcement, ENFORCEMENT_OBSERVE);
    assert_int_equal(settings.exempt_count, 4);
    assert_true(settings_is_exempt(&settings, text_of("a\",\"b\\")));
}

static enum quota_status check_text(void *context, const struct audit_entry *entry)
{
    json_decref(field_parse(entry->after));
    return words_add(context, entry->subject);
}

static void entries_are_valid_text_whatever_was_stored(void **state)
{
    (void)state;
    struct words subjects = {0};

    sql("PRAGMA ignore_check_constraints = ON; INSERT INTO quota(user, type, amount) "
        "VALUES (CAST(x'61ff' AS TEXT), 'concurrency', 'ten')");
    assert_ok(store_read_begin(fixture.store, &fixture.err));
    assert_ok(
        audit_list(fixture.store, &(struct audit_filter){0}, check_text, &subjects, &fixture.err));
    assert_string_equal(subjects.text, "users/a%FF");
}

static void a_position_is_on_the_trail_only_with_its_stamp(void **state)
{
    (void)state;
    struct position first;
    bool passes = false;

    set_daily("users/a", 5);
    first = refresh_report(fixture.refresh)->position;
    set_daily("users/a", 6);

    assert_ok(store_read_begin(fixture.store, &fixture.err));
    assert_ok(audit_passes(fixture.store, first, &passes, &fixture.err));
    assert_true(passes);
    first.stamp++;
    assert_ok(audit_passes(fixture.store, first, &passes, &fixture.err));
    assert_false(passes);
    assert_ok(audit_passes(fixture.store, (struct position){0}, &passes, &fixture.err));
    assert_true(passes);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(filters_and_pages_work_in_both_orders),
        FIXTURE_TEST(a_dry_run_lists_its_changes_and_leaves_none),
        FIXTURE_TEST(each_changed_setting_has_an_entry),
        FIXTURE_TEST(entries_are_valid_text_whatever_was_stored),
        FIXTURE_TEST(a_position_is_on_the_trail_only_with_its_stamp),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
