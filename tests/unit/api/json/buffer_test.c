#include "api/json/buffer.h"

#include "tests/support/test.h"

static void assert_holds(struct buffer *buffer, const char *wanted)
{
    buffer_append(buffer, "", 1);
    assert_false(buffer->failed);
    assert_string_equal(buffer->bytes, wanted);
    buffer_clear(buffer);
}

static void strings_stay_text(void **state)
{
    static const char *const rows[][2] = {
        {"", "\"\""},
        {"a\"b\\c", "\"a\\\"b\\\\c\""},
        {"line\r\n", "\"line\\u000d\\u000a\""},
        {"caf\xC3\xA9 \xF0\x9F\x90\x98", "\"caf\xC3\xA9 \xF0\x9F\x90\x98\""},
        {"cut \xE2\x82", "\"cut \\ufffd\\ufffd\""},
        {NULL, "null"},
    };
    (void)state;
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        struct buffer buffer = {0};
        buffer_string(&buffer, rows[i][0]);
        assert_holds(&buffer, rows[i][1]);
    }
}

static void members_and_items_get_their_commas(void **state)
{
    static const int64_t numbers[] = {0, -7, INT64_MAX, INT64_MIN};
    struct buffer buffer = {0};
    (void)state;
    buffer_put(&buffer, "{");
    buffer_key(&buffer, "a");
    buffer_put(&buffer, "[");
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        buffer_item(&buffer);
        buffer_integer(&buffer, numbers[i]);
    }
    buffer_put(&buffer, "]");
    buffer_key(&buffer, "b");
    buffer_bool(&buffer, false);
    assert_holds(&buffer, "{\"a\":[0,-7,9223372036854775807,-9223372036854775808],\"b\":false");
}

static void a_reset_keeps_small_memory_and_returns_large(void **state)
{
    struct buffer buffer = {0};
    (void)state;
    buffer_printf(&buffer, "%5000d", 1);
    assert_int_equal(buffer.length, 5000);
    buffer_reset(&buffer);
    assert_int_equal(buffer.length, 0);
    assert_true(buffer.capacity > 5000);

    assert_true(buffer_reserve(&buffer, 4000000));
    buffer_reset(&buffer);
    assert_int_equal(buffer.capacity, 0);
}

static void a_failure_is_remembered_until_a_reset(void **state)
{
    struct buffer buffer = {0};
    (void)state;
    assert_false(buffer_reserve(&buffer, SIZE_MAX));
    buffer_put(&buffer, "lost");
    assert_true(buffer.failed);
    buffer_reset(&buffer);
    buffer_put(&buffer, "kept");
    assert_holds(&buffer, "kept");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(strings_stay_text),
        cmocka_unit_test(members_and_items_get_their_commas),
        cmocka_unit_test(a_reset_keeps_small_memory_and_returns_large),
        cmocka_unit_test(a_failure_is_remembered_until_a_reset),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
