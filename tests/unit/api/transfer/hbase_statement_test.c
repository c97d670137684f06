#include "api/transfer/hbase/statement.h"

#include "tests/support/test.h"

static void a_statement_edits_only_what_it_names(void **state)
{
    /* Each limit has its own bit as its amount, so a sum tells which are left. */
    static struct limit limits[] = {
        {.period = PERIOD_SEC, .amount = 1},
        {.period = PERIOD_DAY, .amount = 2},
        {.type = TYPE_READ_SIZE, .amount = 4},
        {.layer = LAYER_SHADOW, .amount = 8},
    };
    static const struct {
        const char *why;
        enum statement_kind kind;
        int64_t sum;
        bool bypass;
    } rows[] = {
        {"a limit replaces every period of its type", STATEMENT_SET_LIMIT, 4 + 8 + 16, true},
        {"removing a type leaves the others", STATEMENT_REMOVE_TYPE, 4 + 8, true},
        {"removing all leaves the shadow and the bypass", STATEMENT_REMOVE_LIMITS, 8, true},
        {"a bypass leaves the limits", STATEMENT_SET_BYPASS, 1 + 2 + 4 + 8, false},
    };
    const struct document before = {.limits = limits, .count = COUNT_OF(limits), .bypass = true};

    (void)state;
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        const struct statement statement = {.kind = rows[i].kind,
                                            .limit = {.period = PERIOD_MIN, .amount = 16}};
        struct document document;
        struct quota_error err;
        assert_int_equal(document_copy(&before, &document, &err), QUOTA_OK);
        assert_int_equal(statement_apply(&statement, &document, &err), QUOTA_OK);
        int64_t sum = 0;
        for (size_t k = 0; k < document.count; k++)
            sum += document.limits[k].amount;
        if (sum != rows[i].sum || document.bypass != rows[i].bypass)
            test_abort("%s", rows[i].why);
        document_clear(&document);
    }
}

static void only_a_bare_user_with_no_bypass_loses_narrower_rules(void **state)
{
    static const struct {
        const char *path;
        enum statement_kind kind;
        bool bypass, drops;
    } rows[] = {
        {"users/a", STATEMENT_REMOVE_LIMITS, false, true},
        {"users/a", STATEMENT_REMOVE_LIMITS, true, false},
        {"users/a", STATEMENT_REMOVE_TYPE, false, false},
        {"users/a/tables/t", STATEMENT_REMOVE_LIMITS, false, false},
        {"tables/t", STATEMENT_REMOVE_LIMITS, false, false},
    };

    (void)state;
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        struct statement statement = {.kind = rows[i].kind};
        const struct document document = {.bypass = rows[i].bypass};
        struct quota_error err;
        assert_int_equal(subject_parse(text_of(rows[i].path), &statement.subject, &err), QUOTA_OK);
        if (statement_drops_user_rules(&statement, &document) != rows[i].drops)
            test_abort("row %zu", i);
    }
}

static void the_switches_are_settings(void **state)
{
    struct settings settings;

    (void)state;
    settings_init(&settings);
    statement_apply_setting(&(struct statement){.kind = STATEMENT_SET_ENFORCEMENT}, &settings);
    statement_apply_setting(&(struct statement){.kind = STATEMENT_SET_EXCEED, .on = true},
                            &settings);
    assert_int_equal(settings.enforcement, ENFORCEMENT_OFF);
    assert_true(settings.exceed);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_statement_edits_only_what_it_names),
        cmocka_unit_test(only_a_bare_user_with_no_bypass_loses_narrower_rules),
        cmocka_unit_test(the_switches_are_settings),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
