#include "quota/base/instant.h"

#include "tests/support/test.h"

#define REFUSED INT64_C(-1)
#define NEW_YEAR_2030 INT64_C(1893456000000)

struct row {
    const char *text;
    int64_t ms;
    const char *shown; /* the canonical spelling, or part of the refusal */
};

static void instants_are_rfc_3339(void **state)
{
    static const struct row rows[] = {
        {"2030-01-01T00:00:00Z", NEW_YEAR_2030, "2030-01-01T00:00:00Z"},
        {"2030-01-01t05:30:00+05:30", NEW_YEAR_2030, "2030-01-01T00:00:00Z"},
        {"2030-01-01T01:00:00 01:00", NEW_YEAR_2030, "2030-01-01T00:00:00Z"},
        {"2029-12-31 16:00:00-08:00", NEW_YEAR_2030, "2030-01-01T00:00:00Z"},
        {"2029-12-31T23:59:60z", NEW_YEAR_2030, "2030-01-01T00:00:00Z"},
        {"2030-01-01T00:00:00.05Z", NEW_YEAR_2030 + 50, "2030-01-01T00:00:00.050Z"},
        {"2030-01-01T00:00:00.123999999Z", NEW_YEAR_2030 + 123, "2030-01-01T00:00:00.123Z"},
        {"2000-02-29T00:00:00Z", INT64_C(951782400000), "2000-02-29T00:00:00Z"},
        {"1970-01-01T00:00:00Z", 0, "1970-01-01T00:00:00Z"},
        {"9999-12-31T23:59:59.999Z", INSTANT_MAX_MS, "9999-12-31T23:59:59.999Z"},
        {"9999-12-31T23:59:59-00:01", REFUSED, "1970 to 9999"},
        {"1969-12-31T23:59:59Z", REFUSED, "1970 to 9999"},
        {"2030-01-01T00:00:00", REFUSED, "time zone"},
        {"2100-02-29T00:00:00Z", REFUSED, "RFC 3339"},
        {"2030-00-10T00:00:00Z", REFUSED, "RFC 3339"},
        {"2030-01-00T00:00:00Z", REFUSED, "RFC 3339"},
        {"2030-01-01T24:00:00Z", REFUSED, "RFC 3339"},
        {"2030-01-01T00:00:00.Z", REFUSED, "RFC 3339"},
        {"2030-01-01T00:00:00Z!", REFUSED, "RFC 3339"},
        {"2030-01-01", REFUSED, "RFC 3339"},
        {"", REFUSED, "RFC 3339"},
    };

    (void)state;
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        int64_t ms = REFUSED;
        struct quota_error err;
        char shown[INSTANT_SIZE];
        bool is_read = instant_parse(text_of(rows[i].text), &ms, &err) == QUOTA_OK;
        if (is_read)
            instant_format(ms, shown);
        assert_contains(is_read ? shown : err.message, rows[i].shown);
        assert_int_equal(ms, rows[i].ms);
    }
}

static void durations_need_a_whole_number_and_a_unit(void **state)
{
    static const struct row rows[] = {
        {"250ms", 250, ""},
        {"2s", 2000, ""},
        {"15m", 900000, ""},
        {"15 Minutes", 900000, ""},
        {"1h", 3600000, ""},
        {"7d", 604800000, ""},
        {"0s", 0, ""},
        {"15", REFUSED, "unit"},
        {"h", REFUSED, "whole number"},
        {"1.5h", REFUSED, "whole number"},
        {"-1s", REFUSED, "whole number"},
        {"1h30m", REFUSED, "not a duration"},
        {"3000000d", REFUSED, "too long"},
        {"99999999999999999999999ms", REFUSED, "too long"},
    };

    (void)state;
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        int64_t ms = REFUSED;
        struct quota_error err;
        if (instant_parse_duration(text_of(rows[i].text), &ms, &err) != QUOTA_OK)
            assert_contains(err.message, rows[i].shown);
        assert_int_equal(ms, rows[i].ms);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(instants_are_rfc_3339),
        cmocka_unit_test(durations_need_a_whole_number_and_a_unit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
