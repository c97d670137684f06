/* Days and months in a time zone. Days count from 1970-01-01, months from January 1970, and
 * instants are seconds since 1970 in UTC. */
#ifndef QUOTA_BASE_CALENDAR_H
#define QUOTA_BASE_CALENDAR_H

#include <stdint.h>

#define SEC_PER_DAY INT64_C(86400)

/* A time zone: how many seconds its clocks are ahead of UTC at an instant. It does no I/O, and any
 * thread may call it. NULL stands for UTC. */
typedef int64_t time_zone_fn(int64_t sec);

/* The first instant at which the zone's clocks show that day, or a later one. Where they skip
 * midnight that is when they jump, and where they show it twice it is the first time. */
int64_t calendar_day_start(time_zone_fn *zone, int64_t day);

/* The last day that has started by an instant. */
int64_t calendar_day_at(time_zone_fn *zone, int64_t sec);

int64_t calendar_month_of(int64_t day);
int64_t calendar_first_day_of(int64_t month);

#endif
