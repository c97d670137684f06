#include "api/json/input.h"

#include "quota/model/type.h"
#include "tests/support/test.h"

#define REFUSED INT64_MIN
#define BYTES(literal) literal, sizeof(literal) - 1

static void whole_numbers_are_read_in_any_form(void **state)
{
    static const struct {
        const char *json;
        int64_t value;
    } rows[] = {
        {"3", 3},
        {"3.0", 3},
        {"3e2", 300},
        {"\"3\"", 3},
        {"\" -3.00 \"", -3},
        {"\xEF\xBB\xBF 3", 3},
        {"9007199254740991", QUOTA_MAX},
        {"\"9007199254740991\"", QUOTA_MAX},
        {"9007199254740992", REFUSED},
        {"9223372036854775807", REFUSED},
        {"\"99999999999999999999999\"", REFUSED},
        {"1e300", REFUSED},
        {"-6", REFUSED},
        {"3.5", REFUSED},
        {"\"3.5\"", REFUSED},
        {"\"3.\"", REFUSED},
        {"\"1,000\"", REFUSED},
        {"\"\"", REFUSED},
        {"true", REFUSED},
        {"null", REFUSED},
    };
    (void)state;
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        struct quota_error err;
        json_t *json = NULL;
        assert_int_equal(input_parse(text_of(rows[i].json), &json, &err), QUOTA_OK);
        int64_t value = REFUSED;
        if (input_integer("reads", json, -5, QUOTA_MAX, &value, &err) != QUOTA_OK)
            assert_contains(err.message, "reads must be a whole number");
        if (value != rows[i].value)
            test_abort("%s was read as %lld", rows[i].json, (long long)value);
        json_decref(json);
    }
}

static void a_bad_body_is_refused_with_its_cause(void **state)
{
    static const struct {
        const char *body;
        size_t length;
        const char *cause;
    } rows[] = {
        {NULL, 0, "empty"},
        {BYTES("\xEF\xBB\xBF \n"), "empty"},
        {BYTES("{\"a\":1\0}"), "NUL"},
        {BYTES("{\"a\":\"\\u0000\"}"), "\\u0000"},
        {BYTES("{\"a\":1,\n\"a\":2}"), "line 2: field \"a\" is repeated"},
        {BYTES("{\"request_handler_usage_ms\":1,\"request_handler_usage_ms\":2}"),
         "\"request_handler_usage_ms\" is repeated"},
        {BYTES("{\"a\\\"b\":1,\"a\\\"b\":2}"), "field \"a\\\"b\" is"},
        {BYTES("[18446744073709551616]"), "at most 9007199254740991"},
        {BYTES("{\n\n\"a\":}"), "line 3: not valid JSON"},
        {BYTES("{} {}"), "not valid JSON"},
        {BYTES("\"\xFF\""), "not valid JSON"},
    };
    (void)state;
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        struct quota_error err;
        json_t *json = NULL;
        assert_int_equal(input_parse((struct text){rows[i].body, rows[i].length}, &json, &err),
                         QUOTA_INVALID);
        assert_null(json);
        assert_contains(err.message, rows[i].cause);
    }
}

static void an_unknown_field_is_named_beside_the_known(void **state)
{
    struct quota_error err;
    json_t *json = json_pack("{si si}", "per", 1, "amuont", 2);
    (void)state;
    assert_int_equal(input_object("a limit", json, WORDS("amount", "per"), &err), QUOTA_INVALID);
    assert_string_equal(err.message, "unknown field 'amuont'; a limit takes amount, per");
    json_decref(json);
}

static void pieces_are_read_one_after_another(void **state)
{
    struct text whole = text_of("12,\n{\"a\":1},\n[}");
    struct quota_error err;
    json_t *json = NULL;
    size_t at = 0;
    (void)state;
    for (int i = 0; i < 2; i++) {
        assert_int_equal(input_parse_at(whole, &at, &json, &err), QUOTA_OK);
        json_decref(json);
        assert_int_equal(whole.bytes[at++], ',');
    }
    assert_int_equal(input_parse_at(whole, &at, &json, &err), QUOTA_INVALID);
    assert_contains(err.message, "line 3");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(whole_numbers_are_read_in_any_form),
        cmocka_unit_test(a_bad_body_is_refused_with_its_cause),
        cmocka_unit_test(an_unknown_field_is_named_beside_the_known),
        cmocka_unit_test(pieces_are_read_one_after_another),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
