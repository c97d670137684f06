#include "api/check/batch.h"

#include "tests/support/test.h"

#define GOOD "{\"user\":\"a\"}"

static void an_invalid_item_spoils_no_other(void **state)
{
    static const struct {
        const char *item, *error;
    } rows[] = {
        {"{\"user\":\"a\",\"user\":\"b\"}", "\"user\" is repeated"},
        {"{\"user\":\"a\",\"x\":1,\"x\":2}", "\"x\" is repeated"},
        {"{\"user\":\"a\",\"reads\":9007199254740992}", "reads must be"},
        {"{\"user\":\"a\",\"reads\":18446744073709551616}", "reads must be"},
        {"{\"user\":\"a\",\"reads\":1e999}", "numbers are at most"},
        {"{\"user\":\"a\",\"ttl_ms\":600001}", "from 1 to 600000"},
        {"{\"user\":\"a\",\"mode\":\"look\"}", "peek"},
        {"{\"user\":\"a\\u0000\"}", "\\u0000"},
        {"{\"user\":\"a\",\"\\u0000\":1}", "\\u0000"},
        {"{\"user\":\"\\ud800\"}", "Unicode"},
        {"{\"user\":\"*\"}", "user"},
        {"{\"user\":null}", "user is missing"},
        {"{}", "user is missing"},
        {"[" GOOD "]", "must be an object"},
        {"\"],\"", "must be an object"},
    };

    (void)state;
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        char *body = test_format("[" GOOD ",%s," GOOD "]", rows[i].item);
        struct quota_error err;
        struct batch batch;

        if (batch_read(&batch, &form_check, text_of(body), &err) != QUOTA_OK)
            test_abort("%s: %s", body, err.message);
        assert_int_equal(batch.count, 2);
        assert_int_equal(batch.notes[0].position, 1);
        assert_contains(batch.notes[0].error, rows[i].error);
        batch_clear(&batch);

        assert_int_equal(batch_read(&batch, &form_check, text_of(rows[i].item), &err),
                         rows[i].item[0] == '[' ? QUOTA_OK : QUOTA_INVALID);
        batch_clear(&batch);
        free(body);
    }
}

static void a_malformed_body_fails_whole(void **state)
{
    static const struct {
        const char *body, *error;
    } rows[] = {
        {"", "empty"},
        {"\xEF\xBB\xBF \n", "empty"},
        {"[", "not valid JSON"},
        {"[" GOOD, "not valid JSON"},
        {"[" GOOD ",]", "not valid JSON"},
        {"[" GOOD " " GOOD "]", "not valid JSON"},
        {"[" GOOD ",\n\n{user:1}]", "line 3"},
        {"[" GOOD ",\xEF\xBB\xBF" GOOD "]", "not valid JSON"},
        {"[" GOOD ",{\"user\":\"a\",\"user\":\"b\",,}]", "line 1"},
        {"[" GOOD ",{\"reads\":1e999,,}]", "line 1"},
        {"[" GOOD ",{\"\\u0000\":1 2}]", "line 1"},
        {"[" GOOD ",{\"user\":\"\\ud800\" oops}]", "line 1"},
        {"[" GOOD ",\"\\udc00\" \"\"]", "line 1"},
        {"[" GOOD ",1e999x]", "line 1"},
        {"[" GOOD ",[1e999,007]]", "line 1"},
        {"[" GOOD "]]", "not valid JSON"},
        {GOOD GOOD, "not valid JSON"},
        {"user=a", "not valid JSON"},
    };

    (void)state;
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        struct quota_error err;
        struct batch batch;

        if (batch_read(&batch, &form_check, text_of(rows[i].body), &err) != QUOTA_INVALID)
            test_abort("took %s", rows[i].body);
        assert_contains(err.message, rows[i].error);
        batch_clear(&batch);
    }
}

static void arrays_go_up_to_a_thousand(void **state)
{
    static const int lengths[] = {0, 1, BATCH_CHUNK, BATCH_CHUNK + 1, 1000, 1001};

    (void)state;
    for (size_t i = 0; i < COUNT_OF(lengths); i++) {
        struct buffer body = {0};
        struct quota_error err;
        struct batch batch;

        buffer_put(&body, "\xEF\xBB\xBF[");
        for (int item = 0; item < lengths[i]; item++) {
            buffer_item(&body);
            buffer_printf(&body, "{\"user\":\"a\",\"reads\":%d}", item + 1);
        }
        buffer_put(&body, "]");
        if (batch_read(&batch, &form_check, buffer_text(&body), &err) == QUOTA_OK) {
            const struct check *checks = batch.items;

            assert_true(lengths[i] <= 1000);
            assert_int_equal(batch.count, lengths[i]);
            assert_null(batch.notes);
            for (size_t item = 0; item < batch.count; item++)
                assert_int_equal(checks[item].work.amounts[WORK_READS], item + 1);
        } else {
            assert_int_equal(lengths[i], 1001);
            assert_contains(err.message, "at most 1000");
        }
        batch_clear(&batch);
        buffer_clear(&body);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_invalid_item_spoils_no_other),
        cmocka_unit_test(a_malformed_body_fails_whole),
        cmocka_unit_test(arrays_go_up_to_a_thousand),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
