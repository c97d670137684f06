#include "server/os/clock.h"

#include <assert.h>
#include <stdlib.h>
#include <time.h>

/* Two readings that are further apart than this were interrupted, and cannot be compared. */
#define MAX_READING_GAP_NS NS_PER_MS
/* Slewing moves both clocks alike, so only a step can part them by so much. */
#define LEAST_STEP_NS (10 * NS_PER_MS)

static int64_t read_ns(clockid_t source)
{
    struct timespec now = {0};
    (void)clock_gettime(source, &now);
    return now.tv_sec * NS_PER_SEC + now.tv_nsec;
}

int64_t clock_steady_ns(void)
{
    return read_ns(CLOCK_BOOTTIME);
}

int64_t clock_steady_ms(void)
{
    return clock_steady_ns() / NS_PER_MS;
}

int64_t clock_wall_ns(void)
{
    return read_ns(CLOCK_REALTIME);
}

void clock_start(struct quota_clock *clock)
{
    clock->is_manual = false;
    clock->offset_ns = clock_wall_ns() - clock_steady_ns();
    atomic_init(&clock->wall_offset_ns, 0);
    atomic_init(&clock->manual_ns, 0);
}

void clock_start_manual(struct quota_clock *clock, int64_t start_ms)
{
    assert(start_ms >= 0 && start_ms <= CLOCK_MAX_MS);
    clock->is_manual = true;
    clock->offset_ns = 0;
    atomic_init(&clock->wall_offset_ns, 0);
    atomic_init(&clock->manual_ns, start_ms * NS_PER_MS);
}

int64_t clock_at_ns(const struct quota_clock *clock, int64_t steady_ns)
{
    return clock->is_manual ? atomic_load(&clock->manual_ns) : steady_ns + clock->offset_ns;
}

int64_t clock_now_ns(const struct quota_clock *clock)
{
    return clock_at_ns(clock, clock_steady_ns());
}

bool clock_follow_system(struct quota_clock *clock)
{
    if (clock->is_manual)
        return false;
    int64_t before_ns = clock_now_ns(clock);
    int64_t wall_ns = clock_wall_ns();
    int64_t known_ns = clock->wall_offset_ns;
    return clock_now_ns(clock) - before_ns < MAX_READING_GAP_NS &&
           wall_ns < CLOCK_MAX_MS * NS_PER_MS &&
           llabs(wall_ns - before_ns - known_ns) >= LEAST_STEP_NS &&
           atomic_compare_exchange_strong(&clock->wall_offset_ns, &known_ns, wall_ns - before_ns);
}

int64_t clock_instant_ms(const struct quota_clock *clock, int64_t running_ns)
{
    return (running_ns + clock->wall_offset_ns) / NS_PER_MS;
}

int64_t clock_advance_ns(struct quota_clock *clock, int64_t by_ns)
{
    assert(clock->is_manual && by_ns >= 0);
    int64_t last_ns = CLOCK_MAX_MS * NS_PER_MS;
    int64_t now_ns = atomic_load(&clock->manual_ns);
    int64_t next_ns = 0;
    do {
        next_ns = by_ns < last_ns - now_ns ? now_ns + by_ns : last_ns;
    } while (!atomic_compare_exchange_weak(&clock->manual_ns, &now_ns, next_ns));
    return next_ns;
}
