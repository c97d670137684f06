/* The process's clocks. Any thread may read them. */
#ifndef SERVER_OS_CLOCK_H
#define SERVER_OS_CLOCK_H

#include <stdatomic.h>

#include "quota/base/instant.h"

/* The start of 2200, well short of where nanoseconds overflow. */
#define CLOCK_MAX_MS INT64_C(7258118400000)

/* Running time starts from the system's clock and then follows the steady one, so that setting the
 * date neither refills nor freezes a bucket. Instants, such as the time of an audit entry, are
 * running time plus `wall_offset_ns`. A manual clock moves only when told to. */
struct quota_clock {
    bool is_manual;
    int64_t offset_ns; /* from the steady clock */
    _Atomic int64_t wall_offset_ns;
    _Atomic int64_t manual_ns;
};

/* Time since boot, sleep included. It never steps. */
int64_t clock_steady_ns(void);
int64_t clock_steady_ms(void);

/* The system's time, for logs. */
int64_t clock_wall_ns(void);

void clock_start(struct quota_clock *clock);
void clock_start_manual(struct quota_clock *clock, int64_t start_ms);

/* Running time at a reading of the steady clock, so that a caller who needs both reads only once.
 */
int64_t clock_at_ns(const struct quota_clock *clock, int64_t steady_ns);
int64_t clock_now_ns(const struct quota_clock *clock);

/* Notices that the system's clock was set, and says whether wall_offset_ns changed with it. */
bool clock_follow_system(struct quota_clock *clock);

/* A running time as an instant, in milliseconds. */
int64_t clock_instant_ms(const struct quota_clock *clock, int64_t running_ns);

/* Moves a manual clock forward. It stops at CLOCK_MAX_MS. Returns the new time. */
int64_t clock_advance_ns(struct quota_clock *clock, int64_t by_ns);

#endif
