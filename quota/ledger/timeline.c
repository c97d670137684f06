#include "quota/ledger/timeline.h"

#include "quota/base/bounds.h"

#define NEVER INT64_MAX
/* How long a clock must stay behind before it is believed. */
#define LAG_LASTS_NS (7 * period_ns(PERIOD_DAY))

static const enum period counted[TIMELINE_PERIODS] = {PERIOD_SEC, PERIOD_MIN,  PERIOD_HOUR,
                                                      PERIOD_DAY, PERIOD_WEEK, PERIOD_MONTH};

/* TIMELINE_PERIODS for a period that is not among them. */
static int place_of(enum period period)
{
    int place = 0;
    while (place < TIMELINE_PERIODS && counted[place] != period)
        place++;
    return place;
}

static int64_t start_ns(const struct timeline *time, enum period period, int64_t window)
{
    return period_window_start_sec(period, time->zone, window) * NS_PER_SEC;
}

int64_t timeline_boundary_after(const struct timeline *time, enum period period, int64_t wall_ns)
{
    return start_ns(time, period, period_window_at(period, time->zone, wall_ns) + 1);
}

static int64_t peak_ns(const struct moment *moment)
{
    return greater(moment->peak.latest_ns, moment->ns + moment->peak.wall_offset_ns);
}

static int64_t time_behind_ns(const struct moment *moment)
{
    return moment->ns + moment->peak.total_offset_ns - peak_ns(moment);
}

/* Notes the clock's offset and a time that it has shown, which adds none to the time behind. */
static void move_peak(struct timeline *time, int64_t shown_ns)
{
    struct moment *now = &time->now;
    int64_t behind_ns = time_behind_ns(now);
    now->peak.latest_ns = greater(peak_ns(now), shown_ns);
    now->peak.wall_offset_ns = time->wall_offset_ns;
    now->peak.total_offset_ns = peak_ns(now) + behind_ns - now->ns;
}

/* What the latest time loses goes to the time behind. Rounding each down to whole periods could
 * then lose a window, which the count of write-offs makes up for. */
static void write_off_peak(struct timeline *time)
{
    if (time->now.peak.latest_ns > timeline_wall_ns(time)) {
        time->now.peak.latest_ns = timeline_wall_ns(time);
        time->now.peak.write_offs++;
    }
}

static int64_t opens_at_ns(const struct timeline *time, int place)
{
    const struct opening *opening = &time->openings[place];
    return lesser(opening->boundary_ns - time->wall_offset_ns, opening->latest_ns);
}

static void open_windows_of(struct timeline *time, int place)
{
    struct opening *opening = &time->openings[place];
    enum period period = counted[place];
    if (time->now.ns < opens_at_ns(time, place))
        return;

    if (opening->latest_ns < opening->boundary_ns - time->wall_offset_ns) {
        /* This opening stands for the stored boundary, which must not open another window. */
        int64_t next_ns =
            timeline_boundary_after(time, period, opening->latest_ns + time->wall_offset_ns);
        opening->boundary_ns = next_ns == opening->boundary_ns
                                   ? timeline_boundary_after(time, period, next_ns)
                                   : next_ns;
        time->now.windows[place]++;
    }
    if (timeline_wall_ns(time) >= opening->boundary_ns) {
        int64_t next = period_window_at(period, time->zone, timeline_wall_ns(time)) + 1;
        time->now.windows[place] +=
            next - period_window_at(period, time->zone, opening->boundary_ns);
        opening->boundary_ns = start_ns(time, period, next);
    }
    opening->latest_ns = NEVER;
}

static void open_windows(struct timeline *time)
{
    time->next_opening_ns = NEVER;
    for (int place = 0; place < TIMELINE_PERIODS; place++) {
        open_windows_of(time, place);
        time->next_opening_ns = lesser(time->next_opening_ns, opens_at_ns(time, place));
    }
    if (time->lag_ns > 0 && time->now.ns >= time->lag_ends_ns) {
        time->lag_ns = 0;
        time->has_stepped = true;
        write_off_peak(time);
    }
}

void timeline_init(struct timeline *time, time_zone_fn *zone)
{
    *time = (struct timeline){.zone = zone};
    for (int place = 0; place < TIMELINE_PERIODS; place++)
        time->openings[place] =
            (struct opening){timeline_boundary_after(time, counted[place], 0), NEVER};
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
    for (int place = 0; place < TIMELINE_PERIODS; place++) {
        struct opening *opening = &time->openings[place];
        int64_t next = period_window_at(counted[place], time->zone, opening->boundary_ns);
        int64_t length_ns = opening->boundary_ns - start_ns(time, counted[place], next - 1);
        opening->latest_ns = lesser(opening->latest_ns, time->now.ns + length_ns);
    }
}

void timeline_set_wall_offset(struct timeline *time, int64_t offset_ns)
{
    int64_t step_ns = offset_ns - time->wall_offset_ns;
    time->wall_offset_ns = offset_ns;
    move_peak(time, timeline_wall_ns(time));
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
    move_peak(time, wall_ns);
    for (int place = 0; place < TIMELINE_PERIODS; place++) {
        struct opening *opening = &time->openings[place];
        opening->boundary_ns =
            greater(opening->boundary_ns, timeline_boundary_after(time, counted[place], wall_ns));
    }
    open_windows(time);
}

static int64_t opens_in_ns(const struct timeline *time, enum period period)
{
    const struct moment *now = &time->now;
    int place = place_of(period);
    if (place < TIMELINE_PERIODS)
        return opens_at_ns(time, place) - now->ns;
    int64_t by_time_behind_ns = period_ns(period) - time_behind_ns(now) % period_ns(period);
    if (by_time_behind_ns <= peak_ns(now) - timeline_wall_ns(time))
        return by_time_behind_ns;
    return timeline_boundary_after(time, period, peak_ns(now)) - timeline_wall_ns(time);
}

/* For a period whose windows differ in length: the wait until `later` more have followed the next.
 */
__attribute__((noinline)) static int64_t calendar_wait_ms(const struct timeline *time,
                                                          enum period period, wide later)
{
    if (later > QUOTA_MAX / (SEC_PER_DAY * 1000))
        return QUOTA_MAX;
    int64_t boundary_ns = time->openings[place_of(period)].boundary_ns;
    int64_t last = period_window_at(period, time->zone, boundary_ns) + (int64_t)later;
    int64_t after_sec =
        period_window_start_sec(period, time->zone, last) - boundary_ns / NS_PER_SEC;
    return lesser((opens_in_ns(time, period) + NS_PER_MS - 1) / NS_PER_MS + after_sec * 1000,
                  QUOTA_MAX);
}

int64_t timeline_wait_ms(const struct timeline *time, const struct rate *rate, wide balance,
                         int64_t cost)
{
    if (rate->window == WINDOW_SMOOTH)
        return rate_wait_ms(rate, balance, cost, 0);
    if (period_is_local(rate->period) && rate->amount > 0) {
        wide windows = rate_windows_lacking(rate, balance, cost);
        if (windows > 1)
            return calendar_wait_ms(time, rate->period, windows - 1);
    }
    return rate_wait_ms(rate, balance, cost, opens_in_ns(time, rate->period));
}

struct moment moment_at(enum period period, time_zone_fn *zone, int64_t at_ns)
{
    struct moment moment = {.ns = at_ns};
    int place = place_of(period);
    if (place < TIMELINE_PERIODS)
        moment.windows[place] = period_window_at(period, zone, at_ns);
    return moment;
}

int64_t moment_windows(const struct moment *moment, enum period period)
{
    if (period == PERIOD_NONE)
        return 0;
    int place = place_of(period);
    if (place < TIMELINE_PERIODS)
        return moment->windows[place];
    return divided_down(peak_ns(moment), period_ns(period)) +
           time_behind_ns(moment) / period_ns(period) + moment->peak.write_offs;
}
