#include "tests/support/wait.h"

#include <errno.h>
#include <inttypes.h>
#include <time.h>

#include "quota/base/instant.h"

#define LONGEST_PAUSE_MS 50

int64_t wait_now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * NS_PER_SEC + now.tv_nsec;
}

int64_t wait_now_ms(void)
{
    return wait_now_ns() / NS_PER_MS;
}

void wait_ms(int64_t ms)
{
    struct timespec left = {.tv_sec = ms / 1000, .tv_nsec = ms % 1000 * NS_PER_MS};
    while (nanosleep(&left, &left) != 0 && errno == EINTR)
        continue;
}

void wait_to_retry(int64_t began_ms, int64_t limit_ms, const char *file, int line,
                   const char *condition)
{
    int64_t waited_ms = wait_now_ms() - began_ms;
    if (waited_ms > limit_ms)
        test_abort("%s:%d: still false after %" PRId64 " ms: %s", file, line, limit_ms, condition);
    int64_t pause_ms = 1 + waited_ms / 10;
    wait_ms(pause_ms < LONGEST_PAUSE_MS ? pause_ms : LONGEST_PAUSE_MS);
}
