#include "quota/model/limit_parse.h"

#include <inttypes.h>

#include "tests/support/test.h"

#define KIB INT64_C(1024)
#define MIB (KIB * KIB)
#define GIB (KIB * MIB)

static void limits_are_read_as_people_type_them(void **state)
{
    static const struct {
        const char *text;
        int64_t amount;
        enum type type;
        enum period period;
    } rows[] = {
        {"100req/sec", 100, TYPE_REQUEST_NUMBER, PERIOD_SEC},
        {"100/s", 100, TYPE_READ_NUMBER, PERIOD_SEC},
        {"100r/m", 100, TYPE_WRITE_NUMBER, PERIOD_MIN},
        {" 100 / second ", 100, TYPE_REQUEST_NUMBER, PERIOD_SEC},
        {"100 Requests PER Hour", 100, TYPE_REQUEST_NUMBER, PERIOD_HOUR},
        {"3.0/DAY", 3, TYPE_REQUEST_NUMBER, PERIOD_DAY},
        {"010/s", 10, TYPE_REQUEST_NUMBER, PERIOD_SEC},
        {"0/s", 0, TYPE_REQUEST_NUMBER, PERIOD_SEC},
        {"9007199254740991/s", QUOTA_MAX, TYPE_REQUEST_NUMBER, PERIOD_SEC},
        {"Unlimited", QUOTA_MAX, TYPE_READ_SIZE, PERIOD_SEC},
        {"512/s", 512, TYPE_READ_SIZE, PERIOD_SEC},
        {"10M/sec", 10 * MIB, TYPE_READ_SIZE, PERIOD_SEC},
        {"10m/m", 10 * MIB, TYPE_READ_SIZE, PERIOD_MIN},
        {"10MB/s", 10 * MIB, TYPE_ATOMIC_READ_SIZE, PERIOD_SEC},
        {"10 MiB/min", 10 * MIB, TYPE_BACKGROUND_SIZE, PERIOD_MIN},
        {"1.5G/hour", 3 * GIB / 2, TYPE_REQUEST_SIZE, PERIOD_HOUR},
        {".5k/s", 512, TYPE_REQUEST_SIZE, PERIOD_SEC},
        {"1.95T/day", INT64_C(2144047674163), TYPE_REQUEST_SIZE, PERIOD_DAY},
        {"1.9B/s", 1, TYPE_REQUEST_SIZE, PERIOD_SEC},
        {"0.0000001K/s", 1, TYPE_REQUEST_SIZE, PERIOD_SEC},
        {"0.00K/s", 0, TYPE_REQUEST_SIZE, PERIOD_SEC},
        /* A double would round this up to 8P, which is too large. */
        {"7.99999999999999999999999999P/s", QUOTA_MAX, TYPE_REQUEST_SIZE, PERIOD_SEC},
        {"900CU/sec", 900, TYPE_WRITE_CAPACITY, PERIOD_SEC},
        {"500ms/sec", 500, TYPE_HANDLER_USAGE, PERIOD_SEC},
        {"5/10s", 5, TYPE_REQUEST_NUMBER, PERIOD_OF_SECONDS(10)},
        {"5 per 12 Hours", 5, TYPE_REQUEST_NUMBER, PERIOD_OF_SECONDS(43200)},
        {"5/1440m", 5, TYPE_REQUEST_NUMBER, PERIOD_DAY},
        {"4", 4, TYPE_CONCURRENCY, PERIOD_NONE},
    };

    (void)state;
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        const struct limit expected = {.type = rows[i].type,
                                       .period = rows[i].period,
                                       .amount = rows[i].amount,
                                       .burst = rows[i].amount};
        struct limit limit;
        struct quota_error err;
        if (limit_parse(rows[i].type, text_of(rows[i].text), &limit, &err) != QUOTA_OK)
            test_abort("%s: %s", rows[i].text, err.message);
        if (!limit_equal(&limit, &expected))
            test_abort("%s gave %" PRId64 "/%s", rows[i].text, limit.amount,
                       period_name(limit.period).text);
    }
}

static void nothing_is_guessed(void **state)
{
    static const struct {
        enum type type;
        const char *text, *cause;
    } rows[] = {
        {TYPE_REQUEST_NUMBER, "10k/sec", "unit \"k\""},
        {TYPE_REQUEST_NUMBER, "1e3/sec", "unit \"e3\""},
        {TYPE_READ_SIZE, "10req/sec", "counts bytes"},
        {TYPE_READ_SIZE, "10Mbit/sec", "Mbit"},
        {TYPE_READ_CAPACITY, "10K/sec", "capacity units"},
        {TYPE_READ_SIZE, "10ms/sec", "unit \"ms\""},
        {TYPE_REQUEST_NUMBER, "1,000/sec", "comma"},
        {TYPE_READ_SIZE, "1,5M/sec", "comma"},
        {TYPE_REQUEST_NUMBER, "1.000/sec", "thousands"},
        {TYPE_REQUEST_NUMBER, "1 000/sec", "space"},
        {TYPE_REQUEST_NUMBER, "-1/sec", "sign"},
        {TYPE_REQUEST_NUMBER, "+1/sec", "sign"},
        {TYPE_REQUEST_NUMBER, "1.5/sec", "fraction"},
        {TYPE_READ_CAPACITY, "0.5CU/sec", "fraction"},
        {TYPE_REQUEST_NUMBER, "5/fortnight", "fortnight"},
        {TYPE_REQUEST_NUMBER, "5/ms", "period \"ms\""},
        {TYPE_REQUEST_NUMBER, "5/0s", "from 1sec to 31day"},
        {TYPE_REQUEST_NUMBER, "5/745h", "from 1sec to 31day"},
        {TYPE_REQUEST_NUMBER, "5/18446744073709551617s", "from 1sec to 31day"},
        {TYPE_REQUEST_NUMBER, "5/1.5h", "whole multiple"},
        {TYPE_REQUEST_NUMBER, "5/10", "period \"10\""},
        {TYPE_REQUEST_NUMBER, "5/2weeks", "14day"},
        {TYPE_REQUEST_NUMBER, "5/", "period \"\""},
        {TYPE_REQUEST_NUMBER, "5req", "no period"},
        {TYPE_REQUEST_NUMBER, "/sec", "not a number"},
        {TYPE_REQUEST_NUMBER, "", "not a number"},
        {TYPE_REQUEST_NUMBER, "9007199254740992/s", "too large"},
        {TYPE_REQUEST_NUMBER, "18446744073709551617/s", "too large"},
        {TYPE_READ_SIZE, "8P/s", "too large"},
        {TYPE_CONCURRENCY, "4/sec", "no period"},
    };

    (void)state;
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        struct limit limit;
        struct quota_error err;
        if (limit_parse(rows[i].type, text_of(rows[i].text), &limit, &err) != QUOTA_INVALID)
            test_abort("%s was accepted", rows[i].text);
        assert_contains(err.message, rows[i].cause);
    }
}

static void choices_take_any_case_and_are_listed(void **state)
{
    struct quota_error err;
    enum type type = TYPE_COUNT;
    int scope = 0;

    (void)state;
    assert_int_equal(type_parse(text_of("Read_Capacity_UNIT"), &type, &err), QUOTA_OK);
    assert_int_equal(type, TYPE_READ_CAPACITY);
    assert_int_equal(type_parse(text_of("reqest_number"), &type, &err), QUOTA_INVALID);
    assert_contains(err.message, "\"reqest_number\"; use request_number, ");
    assert_contains(err.message, " or concurrency");
    assert_int_equal(limit_parse_choice("scope", text_of("global"), limit_scope_names, SCOPE_COUNT,
                                        &scope, &err),
                     QUOTA_INVALID);
    assert_string_equal(err.message, "unknown scope \"global\"; use machine or cluster");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(limits_are_read_as_people_type_them),
        cmocka_unit_test(nothing_is_guessed),
        cmocka_unit_test(choices_take_any_case_and_are_listed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
