/* Limits, instants and durations, each against a second reading made with the C library. */
#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "quota/base/instant.h"
#include "quota/model/limit_parse.h"
#include "tests/fuzz/oracle.h"

/* The number that a text starts with, and in *unit the letter after it, in lower case. */
static long double leading_number(struct text text, char *unit, char *after_unit)
{
    char *string = oracle_string(text_trim(text));
    char *end = string + strspn(string, "0123456789.");
    const char *word = end + strspn(end, " \t\n\v\f\r");

    *unit = (char)tolower((unsigned char)word[0]);
    *after_unit = (char)(word[0] != '\0' ? tolower((unsigned char)word[1]) : 0);
    *end = '\0';
    long double number = strtold(string, NULL);
    free(string);
    return number;
}

static void check_amount(struct text input, const struct limit *limit)
{
    static const char prefixes[] = "kmgtp";
    char unit = 0;
    char next = 0;
    long double wanted = leading_number(input, &unit, &next);
    const char *prefix = strchr(prefixes, unit);

    if (unit == 'u') {
        MUST(limit->amount == QUOTA_MAX);
        return;
    }
    /* In `5 per sec`, the p is no prefix. */
    if (type_table[limit->type].unit == UNIT_BYTES && unit != '\0' && prefix != NULL && next != 'e')
        wanted = ldexpl(wanted, 10 * (int)(prefix - prefixes + 1));
    MUST((limit->amount == 0) == (wanted == 0));
    /* Rounded down, give or take the last bit of a long double; but a sliver is 1. */
    MUST(limit->amount <= fmaxl(wanted + 0.001L, 1) && limit->amount > wanted - 1.001L);
}

static void check_respelling(const struct limit *limit)
{
    char spelled[64];
    struct limit again;
    struct quota_error err;

    snprintf(spelled, sizeof spelled, "%" PRId64 "%s%s", limit->amount,
             limit->period == PERIOD_NONE ? "" : "/", period_name(limit->period).text);
    MUST(limit_parse(limit->type, text_of(spelled), &again, &err) == QUOTA_OK);
    MUST(limit_equal(limit, &again));
}

static void read_limit(enum type type, struct text input, struct text other_case)
{
    struct limit limit;
    struct limit same;
    struct quota_error err;
    enum unit unit = type_table[type].unit;

    if (!oracle_accepts(limit_parse(type, input, &limit, &err), &err))
        return;
    MUST(limit.type == type && limit_validate(&limit, &err) == QUOTA_OK);
    MUST(!limit_parse_unit(input, &unit) || unit == type_table[type].unit);
    MUST(limit_parse(type, other_case, &same, &err) == QUOTA_OK && limit_equal(&limit, &same));
    check_amount(input, &limit);
    check_respelling(&limit);
}

static int64_t instant_by_strptime(struct text text)
{
    char *string = oracle_string(text_trim(text));
    struct tm parts = {0};
    int64_t ms = 0;

    string[strlen("YYYY-MM-DD")] = 'T';
    char *rest = strptime(string, "%Y-%m-%dT%H:%M:%S", &parts);
    MUST(rest != NULL);
    if (*rest == '.') {
        char digits[] = "000";
        size_t count = strspn(++rest, "0123456789");

        memcpy(digits, rest, count < 3 ? count : 3);
        ms = strtol(digits, NULL, 10);
        rest += count;
    }
    *rest = (char)(*rest == ' ' ? '+' : toupper((unsigned char)*rest));
    rest = strptime(rest, "%z", &parts);
    MUST(rest != NULL && *rest == '\0');
    free(string);

    int64_t offset = parts.tm_gmtoff;
    return (timegm(&parts) - offset) * 1000 + ms;
}

static void read_instant(struct text input)
{
    char written[INSTANT_SIZE];
    struct quota_error err;
    int64_t ms = 0;
    int64_t again = 0;

    if (!oracle_accepts(instant_parse(input, &ms, &err), &err))
        return;
    MUST(ms >= 0 && ms <= INSTANT_MAX_MS && ms == instant_by_strptime(input));
    instant_format(ms, written);
    MUST(instant_parse(text_of(written), &again, &err) == QUOTA_OK && again == ms);
}

static void read_duration(struct text input)
{
    static const int64_t unit_ms[] = {
        ['s'] = 1000, ['m'] = 60000, ['h'] = 3600000, ['d'] = 86400000};
    struct quota_error err;
    int64_t ms = 0;
    char unit = 0;
    char next = 0;

    if (!oracle_accepts(instant_parse_duration(input, &ms, &err), &err))
        return;
    long double count = leading_number(input, &unit, &next);
    MUST(unit != '\0' && strchr("smhd", unit) != NULL && ms <= INSTANT_MAX_MS);
    MUST(ms == count * (unit == 'm' && next == 's' ? 1 : unit_ms[(unsigned char)unit]));
}

void fuzz_input(struct text input)
{
    static const enum type one_of_each_unit[] = {TYPE_REQUEST_NUMBER, TYPE_READ_SIZE,
                                                 TYPE_WRITE_CAPACITY, TYPE_HANDLER_USAGE,
                                                 TYPE_CONCURRENCY};
    char *swapped = oracle_string(input);

    for (size_t i = 0; i < input.length; i++)
        swapped[i] ^= isalpha((unsigned char)swapped[i]) ? 'a' - 'A' : 0;
    for (size_t i = 0; i < COUNT_OF(one_of_each_unit); i++)
        read_limit(one_of_each_unit[i], input, (struct text){swapped, input.length});
    free(swapped);
    read_instant(input);
    read_duration(input);
}
