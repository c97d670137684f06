#include "api/core/warnings.h"

#include "tests/support/field.h"
#include "tests/support/test.h"

static void a_flood_of_warnings_hides_no_urgent_one(void **state)
{
    struct warnings warnings = {0};
    struct buffer out = {0};
    (void)state;

    for (int i = 0; i < WARNINGS_MAX_SHOWN + 5; i++)
        warnings_add(&warnings, "ordinary %d", i);
    warnings_add_urgent(&warnings, "\"urgent\"");
    buffer_put(&out, "{");
    warnings_write(&warnings, &out);
    buffer_append(&out, "}", 2);

    json_t *reply = field_parse(out.bytes);
    const json_t *list = json_object_get(reply, "warnings");
    assert_int_equal(json_array_size(list), WARNINGS_MAX_SHOWN + 1);
    assert_string_equal(json_string_value(json_array_get(list, 0)), "\"urgent\"");
    assert_string_equal(json_string_value(json_array_get(list, 1)), "ordinary 0");
    assert_string_equal(json_string_value(json_array_get(list, WARNINGS_MAX_SHOWN)),
                        "and 6 more warnings");
    json_decref(reply);
    buffer_clear(&out);
    warnings_clear(&warnings);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_flood_of_warnings_hides_no_urgent_one)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
