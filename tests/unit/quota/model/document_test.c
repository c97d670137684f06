#include "quota/model/document.h"

#include "tests/support/document.h"
#include "tests/support/test.h"

static struct document start(const char *path)
{
    struct subject subject;
    struct document document;
    struct quota_error err;
    assert_int_equal(subject_parse(text_of(path), &subject, &err), QUOTA_OK);
    assert_int_equal(document_init(&document, &subject, &err), QUOTA_OK);
    return document;
}

/* Puts a limit whose signal name is gone as soon as the call returns. */
static void put(struct document *document, enum layer layer, enum type type, enum period period,
                int64_t amount)
{
    char *signal = test_format("lag");
    const struct limit limit = {.layer = layer,
                                .type = type,
                                .period = period,
                                .amount = amount,
                                .burst = amount,
                                .reduce = {signal, 1, 1, 1}};
    struct quota_error err;
    assert_int_equal(document_put(document, &limit, &err), QUOTA_OK);
    free(signal);
}

static void limits_stay_in_key_order(void **state)
{
    struct document document = start("users/a");

    (void)state;
    put(&document, LAYER_SHADOW, TYPE_REQUEST_NUMBER, PERIOD_SEC, 4);
    put(&document, LAYER_LIMITS, TYPE_REQUEST_NUMBER, PERIOD_DAY, 9);
    put(&document, LAYER_LIMITS, TYPE_READ_SIZE, PERIOD_SEC, 3);
    put(&document, LAYER_LIMITS, TYPE_REQUEST_NUMBER, PERIOD_SEC, 1);
    put(&document, LAYER_LIMITS, TYPE_REQUEST_NUMBER, PERIOD_DAY, 2);
    assert_int_equal(document.count, 4);
    for (size_t i = 0; i < document.count; i++) {
        assert_int_equal(document.limits[i].amount, i + 1);
        assert_string_equal(document.limits[i].reduce.signal, "lag");
    }
    assert_ptr_equal(document_find(&document, &(struct limit){.period = PERIOD_DAY}),
                     &document.limits[1]);
    assert_null(document_find(&document, &(struct limit){.period = PERIOD_MIN}));

    document_remove_type(&document, LAYER_LIMITS, TYPE_REQUEST_NUMBER);
    assert_int_equal(document.count, 2);
    document_remove_layer(&document, LAYER_LIMITS);
    assert_int_equal(document.count, 1);
    assert_true(document_has_layer(&document, LAYER_SHADOW));
    document_clear(&document);
}

static void a_copy_outlives_its_original(void **state)
{
    struct document document = start("tables/t");
    struct document copy;
    struct quota_error err;

    (void)state;
    put(&document, LAYER_LIMITS, TYPE_READ_SIZE, PERIOD_SEC, 3);
    assert_int_equal(document_copy(&document, &copy, &err), QUOTA_OK);
    copy.revision++;
    assert_true(document_equal(&document, &copy));
    put(&document, LAYER_LIMITS, TYPE_READ_SIZE, PERIOD_SEC, 4);
    assert_false(document_equal(&document, &copy));
    document_clear(&document);
    assert_string_equal(copy.path, "tables/default:t");
    assert_string_equal(copy.limits[0].reduce.signal, "lag");
    document_clear(&copy);
}

static void an_override_needs_an_end_and_is_over_at_it(void **state)
{
    struct document document = start("users/a");
    struct quota_error err;

    (void)state;
    assert_false(document_expire(&document, 1000));
    put(&document, LAYER_OVERRIDE, TYPE_READ_SIZE, PERIOD_SEC, 3);
    assert_int_equal(document_validate(&document, &err), QUOTA_INVALID);
    assert_contains(err.message, "`until`");

    document.override_until_ms = 1000;
    document.override_replaces = true;
    assert_int_equal(document_validate(&document, &err), QUOTA_OK);
    assert_false(document_expire(&document, 999));
    assert_true(document_expire(&document, 1000));
    assert_true(document_equal(&document, &(struct document){0}));
    document_clear(&document);
}

static void only_one_user_has_a_bypass(void **state)
{
    static const char *const paths[] = {"users/a", "users/*", "users/a/tables/t", "groups/g"};

    (void)state;
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        struct document document = start(paths[i]);
        struct quota_error err;
        assert_true(document_is_empty(&document));
        document.bypass = true;
        assert_false(document_is_empty(&document));
        assert_int_equal(document_validate(&document, &err), i == 0 ? QUOTA_OK : QUOTA_INVALID);
        document_clear(&document);
    }
}

static void a_bad_limit_is_named_by_layer_and_type(void **state)
{
    struct document document = start("users/a");
    struct quota_error err;

    (void)state;
    put(&document, LAYER_SHADOW, TYPE_READ_SIZE, PERIOD_SEC, -1);
    assert_int_equal(document_validate(&document, &err), QUOTA_INVALID);
    assert_contains(err.message, "shadow.read_size: amount");
    document_clear(&document);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(limits_stay_in_key_order),
        cmocka_unit_test(a_copy_outlives_its_original),
        cmocka_unit_test(an_override_needs_an_end_and_is_over_at_it),
        cmocka_unit_test(only_one_user_has_a_bypass),
        cmocka_unit_test(a_bad_limit_is_named_by_layer_and_type),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
