#include "quota/ledger/timeline.h"

#include "quota/base/bounds.h"

#define NEVER INT64_MAX
/* How long a clock must stay behind before it is believed. */
#define LAG_LASTS_NS (7 * limit_period_ns[PERIOD_DAY])

static int64_t boundary_after(enum period period, int64_t wall_ns)
{
    return (divided_down(wall_ns, limit_period_ns[period]) + 1) * limit_period_ns[period];
}

static int64_t opens_at_ns(const struct timeline *time, enum period period)
{
    const struct opening *opening = &time->openings[period];
    return lesser(opening->boundary_ns - time->wall_offset_ns, opening->latest_ns);
}

static void open_windows_of(struct timeline *time, enum period period)
{
    struct opening *opening = &time->openings[period];
    int64_t period_ns = limit_period_ns[period];
    if (time->now.ns < opens_at_ns(time, period))
        return;

    if (opening->latest_ns < opening->boundary_ns - time->wall_offset_ns) {
        /* This opening stands for the stored boundary, which must not open another window. */
        int64_t next_ns = boundary_after(period, opening->latest_ns + time->wall_offset_ns);
        opening->boundary_ns = next_ns == opening->boundary_ns ? next_ns + period_ns : next_ns;
        time->now.windows[period]++;
    }
    int64_t passed = divided_down(timeline_wall_ns(time) - opening->boundary_ns, period_ns) + 1;
    if (passed > 0) {
        time->now.windows[period] += passed;
        opening->boundary_ns += passed * period_ns;
    }
    opening->latest_ns = NEVER;
}

static void open_windows(struct timeline *time)
{
    time->next_opening_ns = NEVER;
    for (int period = 0; period < PERIOD_NONE; period++) {
        open_windows_of(time, period);
        time->next_opening_ns = lesser(time->next_opening_ns, opens_at_ns(time, period));
    }
    if (time->lag_ns > 0 && time->now.ns >= time->lag_ends_ns) {
        time->lag_ns = 0;
        time->has_stepped = true;
    }
}

void timeline_init(struct timeline *time)
{
    *time = (struct timeline){0};
    for (int period = 0; period < PERIOD_NONE; period++)
        time->openings[period] = (struct opening){limit_period_ns[period], NEVER};
    open_windows(time);
}

void timeline_advance(struct timeline *time, int64_t to_ns)
{
    time->now.ns = greater(time->now.ns, to_ns);
    if (time->now.ns >= time->next_opening_ns)
        open_windows(time);
}

static void fall_behind(struct timeline *time, int64_t by_ns)
{
    time->lag_ns += by_ns;
    time->lag_ends_ns = time->now.ns + LAG_LASTS_NS;
    for (int period = 0; period < PERIOD_NONE; period++) {
        struct opening *opening = &time->openings[period];
        opening->latest_ns = lesser(opening->latest_ns, time->now.ns + limit_period_ns[period]);
    }
}

void timeline_set_wall_offset(struct timeline *time, int64_t offset_ns)
{
    int64_t step_ns = offset_ns - time->wall_offset_ns;
    time->wall_offset_ns = offset_ns;
    if (step_ns < 0) {
        fall_behind(time, -step_ns);
    } else {
        time->has_stepped |= step_ns > time->lag_ns;
        time->lag_ns = greater(time->lag_ns - step_ns, 0);
    }
    open_windows(time);
}

void timeline_recall(struct timeline *time, int64_t wall_ns)
{
    if (wall_ns <= timeline_saving_ns(time))
        return;
    fall_behind(time, wall_ns - timeline_saving_ns(time));
    for (int period = 0; period < PERIOD_NONE; period++) {
        struct opening *opening = &time->openings[period];
        opening->boundary_ns = greater(opening->boundary_ns, boundary_after(period, wall_ns));
    }
    open_windows(time);
}

int64_t timeline_wait_ms(const struct timeline *time, const struct rate *rate, wide balance,
                         int64_t cost)
{
    if (rate->window == WINDOW_SMOOTH)
        return rate_wait_ms(rate, balance, cost, 0);
    return rate_wait_ms(rate, balance, cost, opens_at_ns(time, rate->period) - time->now.ns);
}

struct moment moment_at(int64_t at_ns)
{
    struct moment moment = {.ns = at_ns};
    for (int period = 0; period < PERIOD_NONE; period++)
        moment.windows[period] = at_ns / limit_period_ns[period];
    return moment;
}
