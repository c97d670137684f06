/* The engine's two clocks.
 *
 * Running time never steps, and smooth buckets refill by it. The system's clock is running time
 * plus an offset, which changes when someone sets the date. It ends overrides and opens fixed
 * windows. Windows are counted as they open, so no step of the clock makes a count go back. */
#ifndef QUOTA_LEDGER_TIMELINE_H
#define QUOTA_LEDGER_TIMELINE_H

#include "quota/ledger/rate.h"

/* The periods whose windows are counted one by one: sec, min, hour, day, week and month. */
#define TIMELINE_PERIODS 6

/* There are too many multiples to count each one's windows. Theirs open whenever the latest time
 * that the system's clock has shown passes a boundary. So that a step back does not stop them, one
 * also opens for each whole period that the clock has spent behind that time. Adding running time
 * to an offset gives the present value. */
struct peak {
    int64_t wall_offset_ns;
    int64_t latest_ns;       /* as of the last step */
    int64_t total_offset_ns; /* for the latest time and the time spent behind it, together */
    int64_t write_offs;      /* how often the latest time was given up for wrong */
};

struct moment {
    int64_t ns;                        /* running time */
    int64_t windows[TIMELINE_PERIODS]; /* how many have opened; see moment_windows */
    struct peak peak;
};

/* When a period's next window opens: at whichever of the two comes first. */
struct opening {
    int64_t boundary_ns; /* by the system's clock */
    int64_t latest_ns;   /* one period of running time after a step back; otherwise never */
};

struct timeline {
    struct moment now;
    int64_t next_opening_ns; /* of any period, in running time */
    struct opening openings[TIMELINE_PERIODS];
    time_zone_fn *zone;
    int64_t wall_offset_ns;

    /* How far the system's clock is behind the latest time that it is known to have shown. Saved
     * balances are dated by that later time, so a clock that is behind now gives nothing back once
     * it is right again. A lag that lasts is taken for the correction of a clock that was ahead. */
    int64_t lag_ns, lag_ends_ns;
    bool has_stepped; /* so the dates of the balances that were saved before are misleading */
};

void timeline_init(struct timeline *time, time_zone_fn *zone);

/* Moves running time on. An earlier time changes nothing. */
void timeline_advance(struct timeline *time, int64_t to_ns);

/* The system's clock was set, and is now this far ahead of running time. */
void timeline_set_wall_offset(struct timeline *time, int64_t offset_ns);

/* The system's clock showed this time before the start. */
void timeline_recall(struct timeline *time, int64_t wall_ns);

static inline int64_t timeline_wall_ns(const struct timeline *time)
{
    return time->now.ns + time->wall_offset_ns;
}

static inline int64_t timeline_saving_ns(const struct timeline *time)
{
    return timeline_wall_ns(time) + time->lag_ns;
}

/* Where the first fixed window after an instant of the system's clock begins. */
int64_t timeline_boundary_after(const struct timeline *time, enum period period, int64_t wall_ns);

/* rate_wait_ms, as of now. */
int64_t timeline_wait_ms(const struct timeline *time, const struct rate *rate, wide balance,
                         int64_t cost);

/* An instant as a moment of a clock that has never stepped. It is good for that period only. */
struct moment moment_at(enum period period, time_zone_fn *zone, int64_t at_ns);

/* How many of a period's fixed windows have opened. None ever does for PERIOD_NONE. */
int64_t moment_windows(const struct moment *moment, enum period period);

/* The count that a rate refills by: see rate_gain. */
static inline int64_t moment_ticks(const struct moment *moment, const struct rate *rate)
{
    return rate->window == WINDOW_FIXED ? moment_windows(moment, rate->period) : moment->ns;
}

#endif
