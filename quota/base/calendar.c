#include "quota/base/calendar.h"

#include <time.h>

#include "quota/base/bounds.h"

int64_t calendar_day_start(time_zone_fn *zone, int64_t day)
{
    int64_t midnight = day * SEC_PER_DAY;
    if (zone == NULL)
        return midnight;

    /* No zone changes its offset twice in two days, so midnight has one of these two. */
    int64_t by_old = midnight - zone(midnight - SEC_PER_DAY);
    if (by_old + zone(by_old) == midnight)
        return by_old;
    int64_t by_new = midnight - zone(midnight + SEC_PER_DAY);
    if (by_new + zone(by_new) == midnight)
        return by_new;

    /* The clocks jump past midnight somewhere between the two. */
    while (by_old - by_new > 1) {
        int64_t middle = by_new + (by_old - by_new) / 2;
        if (middle + zone(middle) >= midnight)
            by_old = middle;
        else
            by_new = middle;
    }
    return by_old;
}

int64_t calendar_day_at(time_zone_fn *zone, int64_t sec)
{
    int64_t day = divided_down(sec + (zone != NULL ? zone(sec) : 0), SEC_PER_DAY);
    /* Clocks that go back past midnight show a date again whose day is over. */
    return day + (calendar_day_start(zone, day + 1) <= sec);
}

int64_t calendar_month_of(int64_t day)
{
    const time_t midnight = day * SEC_PER_DAY;
    struct tm date = {0};
    gmtime_r(&midnight, &date);
    return (int64_t)(date.tm_year - 70) * 12 + date.tm_mon;
}

int64_t calendar_first_day_of(int64_t month)
{
    struct tm date = {.tm_year = 70, .tm_mon = (int)month, .tm_mday = 1};
    return timegm(&date) / SEC_PER_DAY;
}
