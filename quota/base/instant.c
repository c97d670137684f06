#include "quota/base/instant.h"

#include <assert.h>
#include <stdio.h>
#include <time.h>

#define MS_PER_DAY INT64_C(86400000)

/* Takes text of a fixed shape, in which 0 stands for any digit and T for a T, a t or a space, and
 * reads it into *out. strptime alone would also accept short fields and blanks between them. */
static bool take_fields(struct text *rest, const char *shape, const char *format, struct tm *out)
{
    char copy[INSTANT_SIZE] = "";
    if (rest->length < strlen(shape))
        return false;
    for (size_t i = 0; shape[i] != '\0'; i++) {
        copy[i] = (char)(strchr("t ", rest->bytes[i]) != NULL ? 'T' : rest->bytes[i]);
        if (rest->bytes[i] == '\0' || shape[i] != (text_is_digit(copy[i]) ? '0' : copy[i]))
            return false;
    }
    *rest = text_after(*rest, strlen(shape));
    const char *end = strptime(copy, format, out);
    return end != NULL && *end == '\0';
}

static bool take_date_and_time(struct text *rest, int64_t *ms)
{
    struct tm parts = {0};
    if (!take_fields(rest, "0000-00-00T00:00:00", "%Y-%m-%dT%T", &parts) || parts.tm_sec > 60)
        return false;
    /* timegm moves a day that does not exist into the next month. It is not shown the seconds,
     * since a leap second may rightly move the date. */
    int month = parts.tm_mon;
    int seconds = parts.tm_sec;
    parts.tm_sec = 0;
    *ms = ((int64_t)timegm(&parts) + seconds) * 1000;

    struct text fraction = text_take(rest, ".") ? text_take_digits(rest) : text_of("0");
    for (size_t i = 0, weight = 100; i < fraction.length; i++, weight /= 10)
        *ms += (fraction.bytes[i] - '0') * (int64_t)weight;
    return parts.tm_mon == month && fraction.length > 0;
}

/* Takes the offset from UTC, and turns a local time into an instant. */
static bool take_offset(struct text *rest, int64_t *ms)
{
    if (text_take(rest, "Z") || text_take(rest, "z"))
        return true;
    bool is_west = text_take(rest, "-");
    struct tm offset = {0};
    /* A space is what a query string makes of a plus sign. */
    if (!(is_west || text_take(rest, "+") || text_take(rest, " ")) ||
        !take_fields(rest, "00:00", "%H:%M", &offset))
        return false;
    *ms += (offset.tm_hour * INT64_C(60) + offset.tm_min) * (is_west ? 60000 : -60000);
    return true;
}

enum quota_status instant_parse(struct text text, int64_t *out_ms, struct quota_error *err)
{
    struct text rest = text_trim(text);
    int64_t ms = 0;

    bool has_time = take_date_and_time(&rest, &ms);
    if (has_time && rest.length == 0)
        return quota_fail(err, QUOTA_INVALID,
                          "\"%.*s\" has no time zone; end it with Z or an offset such as +01:00",
                          TEXT_SHOWN(text));
    if (!has_time || !take_offset(&rest, &ms) || rest.length > 0)
        return quota_fail(err, QUOTA_INVALID,
                          "\"%.*s\" is not an RFC 3339 date and time, such as 2030-01-31T12:00:00Z",
                          TEXT_SHOWN(text));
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

/* The length of a unit of time, or 0 if the word names none. */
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
    struct text digits = text_take_digits(&rest);
    int64_t count = text_digits_value(digits, INSTANT_MAX_MS);
    int64_t each_ms = unit_ms(text_trim(rest));
    if (digits.length == 0 || each_ms == 0)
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
