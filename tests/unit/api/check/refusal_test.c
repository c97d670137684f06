#include "api/check/answer.h"

#include "tests/support/test.h"

static void messages_are_hbases(void **state)
{
    static const struct {
        enum type type;
        int64_t wait_ms;
        const char *message;
    } rows[] = {
        {TYPE_REQUEST_NUMBER, 50, "number of requests exceeded - wait 50ms"},
        {TYPE_READ_NUMBER, 1000, "number of read requests exceeded - wait 1sec, 0ms"},
        {TYPE_WRITE_NUMBER, 65015, "number of write requests exceeded - wait 1min, 5sec, 15ms"},
        {TYPE_REQUEST_SIZE, 302000, "request size limit exceeded - wait 5mins, 2sec, 0ms"},
        {TYPE_READ_SIZE, 3600000, "read size limit exceeded - wait 1hr, 0ms"},
        {TYPE_WRITE_SIZE, 7200000, "write size limit exceeded - wait 2hrs, 0ms"},
        {TYPE_REQUEST_CAPACITY, 999, "request capacity unit exceeded - wait 999ms"},
        {TYPE_READ_CAPACITY, 3601000, "read capacity unit exceeded - wait 1hr, 1sec, 0ms"},
        {TYPE_WRITE_CAPACITY, QUOTA_MAX,
         "write capacity unit exceeded - wait 2501999792hrs, 59mins, 991ms"},
        {TYPE_ATOMIC_REQUEST_NUMBER, 1, "number of requests exceeded - wait 1ms"},
        {TYPE_ATOMIC_READ_SIZE, 1, "read size limit exceeded - wait 1ms"},
        {TYPE_ATOMIC_WRITE_SIZE, 1, "write size limit exceeded - wait 1ms"},
        {TYPE_BACKGROUND_NUMBER, 1, "number of requests exceeded - wait 1ms"},
        {TYPE_BACKGROUND_SIZE, 1, "request size limit exceeded - wait 1ms"},
        {TYPE_HANDLER_USAGE, 1, "number of requests exceeded - wait 1ms"},
        {TYPE_CONCURRENCY, 100, "number of requests exceeded - wait 100ms"},
    };

    (void)state;
    assert_int_equal(COUNT_OF(rows), TYPE_COUNT);
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        struct buffer out = {0};

        answer_message(rows[i].type, rows[i].wait_ms, &out);
        buffer_append(&out, "", 1);
        assert_string_equal(out.bytes, rows[i].message);
        buffer_clear(&out);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(messages_are_hbases)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
