/* The engine's two clocks.
 *
 * Running time never steps, and smooth buckets refill by it. The system's clock is running time
 * plus an offset, which changes when someone sets the date. It ends overrides and opens fixed
 * windows. Windows are counted as they open, so no step of the clock makes a count go back. */
#ifndef QUOTA_LEDGER_TIMELINE_H
#define QUOTA_LEDGER_TIMELINE_H

#include "quota/ledger/rate.h"

struct moment {
    int64_t ns;                    /* running time */
    int64_t windows[PERIOD_COUNT]; /* how many have opened; none ever does for PERIOD_NONE */
};

/* When a period's next window opens: at whichever of the two comes first. */
struct opening {
    int64_t boundary_ns; /* by the system's clock */
    int64_t latest_ns;   /* one period of running time after a step back; otherwise never */
};

struct timeline {
    struct moment now;
    int64_t next_opening_ns; /* of any period, in running time */
    struct opening openings[PERIOD_NONE];
    int64_t wall_offset_ns;

    /* How far the system's clock is behind the latest time that it is known to have shown. Saved
     * balances are dated by that later time, so a clock that is behind now gives nothing back once
     * it is right again. A lag that lasts is taken for the correction of a clock that was ahead. */
    int64_t lag_ns, lag_ends_ns;
    bool has_stepped; /* so the dates of the balances that were saved before are misleading */
};

void timeline_init(struct timeline *time);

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

/* rate_wait_ms, as of now. */
int64_t timeline_wait_ms(const struct timeline *time, const struct rate *rate, wide balance,
                         int64_t cost);

/* An instant as a moment of a clock that has never stepped. */
struct moment moment_at(int64_t at_ns);

/* The count that a rate refills by: see rate_gain. */
static inline int64_t moment_ticks(const struct moment *moment, const struct rate *rate)
{
    return rate->window == WINDOW_FIXED ? moment->windows[rate->period] : moment->ns;
}

#endif
