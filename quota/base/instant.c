#include "quota/base/instant.h"

#include <assert.h>
#include <stdio.h>
#include <time.h>

#define MS_PER_DAY INT64_C(86400000)

static bool starts_with_digit(struct text text)
{
    return text.length > 0 && text_is_digit(text.bytes[0]);
}

/* Takes the first character if it is one of choices. */
static bool take_one_of(struct text *rest, const char *choices)
{
    if (rest->length == 0 || rest->bytes[0] == '\0' || strchr(choices, rest->bytes[0]) == NULL)
        return false;
    *rest = text_after(*rest, 1);
    return true;
}

static int take_digit(struct text *rest)
{
    int digit = rest->bytes[0] - '0';
    *rest = text_after(*rest, 1);
    return digit;
}

/* Takes exactly so many digits, whose value must be at most `most`. */
static bool take_field(struct text *rest, int digits, int most, int *out)
{
    *out = 0;
    for (int i = 0; i < digits; i++) {
        if (!starts_with_digit(*rest))
            return false;
        *out = *out * 10 + take_digit(rest);
    }
    return *out <= most;
}

static bool take_date(struct text *rest, int64_t *ms)
{
    int year = 0;
    int month = 0;
    int day = 0;
    if (!take_field(rest, 4, 9999, &year) || !take_one_of(rest, "-") ||
        !take_field(rest, 2, 12, &month) || !take_one_of(rest, "-") ||
        !take_field(rest, 2, 31, &day))
        return false;

    struct tm date = {.tm_year = year - 1900, .tm_mon = month - 1, .tm_mday = day};
    *ms = (int64_t)timegm(&date) * 1000;
    /* timegm turns a day that does not exist into one of another month. */
    return date.tm_mon == month - 1;
}

static bool take_hours_and_minutes(struct text *rest, int64_t *ms)
{
    int hours = 0;
    int minutes = 0;
    if (!take_field(rest, 2, 23, &hours) || !take_one_of(rest, ":") ||
        !take_field(rest, 2, 59, &minutes))
        return false;
    *ms = (hours * INT64_C(60) + minutes) * 60000;
    return true;
}

static bool take_time(struct text *rest, int64_t *ms)
{
    int seconds = 0; /* 60 is a leap second */
    if (!take_hours_and_minutes(rest, ms) || !take_one_of(rest, ":") ||
        !take_field(rest, 2, 60, &seconds))
        return false;
    *ms += seconds * INT64_C(1000);
    if (!take_one_of(rest, "."))
        return true;
    if (!starts_with_digit(*rest))
        return false;
    for (int64_t weight = 100; starts_with_digit(*rest); weight /= 10)
        *ms += take_digit(rest) * weight;
    return true;
}

static bool take_offset(struct text *rest, int64_t *ms)
{
    *ms = 0;
    if (take_one_of(rest, "Zz"))
        return true;
    bool is_west = take_one_of(rest, "-");
    /* A space is what a query string makes of a plus sign. */
    if ((!is_west && !take_one_of(rest, "+ ")) || !take_hours_and_minutes(rest, ms))
        return false;
    *ms = is_west ? -*ms : *ms;
    return true;
}

enum quota_status instant_parse(struct text text, int64_t *out_ms, struct quota_error *err)
{
    struct text rest = text_trim(text);
    int64_t date_ms = 0;
    int64_t time_ms = 0;
    int64_t offset_ms = 0;

    bool has_time =
        take_date(&rest, &date_ms) && take_one_of(&rest, "Tt ") && take_time(&rest, &time_ms);
    if (has_time && rest.length == 0)
        return quota_fail(err, QUOTA_INVALID,
                          "\"%.*s\" has no time zone; end it with Z or an offset such as +01:00",
                          TEXT_SHOWN(text));
    if (!has_time || !take_offset(&rest, &offset_ms) || rest.length > 0)
        return quota_fail(err, QUOTA_INVALID,
                          "\"%.*s\" is not an RFC 3339 date and time, such as 2030-01-31T12:00:00Z",
                          TEXT_SHOWN(text));

    int64_t ms = date_ms + time_ms - offset_ms;
    if (ms < 0 || ms > INSTANT_MAX_MS)
        return quota_fail(err, QUOTA_INVALID, "\"%.*s\" is outside the years 1970 to 9999",
                          TEXT_SHOWN(text));
    *out_ms = ms;
    return QUOTA_OK;
}

void instant_format(int64_t ms, char out[INSTANT_SIZE])
{
    assert(ms >= 0);
    ms = ms < INSTANT_MAX_MS ? ms : INSTANT_MAX_MS;
    time_t seconds = (time_t)(ms / 1000);
    struct tm parts = {0};
    gmtime_r(&seconds, &parts);

    size_t length = strftime(out, INSTANT_SIZE, "%Y-%m-%dT%H:%M:%SZ", &parts);
    if (ms % 1000 != 0)
        (void)snprintf(out + length - 1, sizeof ".000Z", ".%03uZ", (unsigned)(ms % 1000) % 1000);
}

/* 0 for a word that is no unit. */
static int64_t unit_ms(struct text word)
{
    static const struct {
        const char *words;
        int64_t ms;
    } units[] = {
        {"ms", 1},
        {INSTANT_SECOND_WORDS, 1000},
        {INSTANT_MINUTE_WORDS, 60000},
        {INSTANT_HOUR_WORDS, 3600000},
        {INSTANT_DAY_WORDS, MS_PER_DAY},
    };
    for (size_t i = 0; i < COUNT_OF(units); i++) {
        if (text_is_among(word, units[i].words))
            return units[i].ms;
    }
    return 0;
}

enum quota_status instant_parse_duration(struct text text, int64_t *out_ms, struct quota_error *err)
{
    struct text rest = text_trim(text);
    bool has_number = starts_with_digit(rest);
    int64_t count = 0;
    while (starts_with_digit(rest)) {
        int digit = take_digit(&rest);
        count = count > INSTANT_MAX_MS ? count : count * 10 + digit;
    }

    int64_t each_ms = unit_ms(text_trim(rest));
    if (!has_number || each_ms == 0)
        return quota_fail(err, QUOTA_INVALID,
                          "\"%.*s\" is not a duration; write a whole number and a unit, such as "
                          "250ms, 2s, 15m, 1h or 7d",
                          TEXT_SHOWN(text));
    if (count > INSTANT_MAX_MS / each_ms)
        return quota_fail(err, QUOTA_INVALID, "the duration \"%.*s\" is too long; the most is %dd",
                          TEXT_SHOWN(text), (int)(INSTANT_MAX_MS / MS_PER_DAY));
    *out_ms = count * each_ms;
    return QUOTA_OK;
}
