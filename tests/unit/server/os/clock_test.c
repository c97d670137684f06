#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "server/os/clock.h"
#include "tests/support/test.h"

static time_t wall_step_sec;

/* Takes the C library's place in this program, so that a test can step the wall clock. */
/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
int clock_gettime(clockid_t source, struct timespec *now)
{
    int result = (int)syscall(SYS_clock_gettime, source, now);
    if (source == CLOCK_REALTIME)
        now->tv_sec += wall_step_sec;
    return result;
}

static void a_step_of_the_wall_clock_moves_nothing(void **state)
{
    struct quota_clock clock;
    (void)state;
    clock_start(&clock);
    int64_t started_ns = clock_now_ns(&clock);
    assert_true(llabs(started_ns - clock_wall_ns()) < 60 * NS_PER_SEC);

    for (wall_step_sec = -86400; wall_step_sec <= 86400; wall_step_sec += 2 * 86400) {
        assert_true(llabs(started_ns - clock_wall_ns()) > 3600 * NS_PER_SEC);
        assert_in_range(clock_now_ns(&clock), started_ns, started_ns + 60 * NS_PER_SEC);
    }
    wall_step_sec = 0;
}

static void a_manual_clock_moves_only_when_told_and_never_wraps(void **state)
{
    struct quota_clock clock;
    (void)state;
    clock_start_manual(&clock, 1000);
    assert_int_equal(clock_at_ns(&clock, 123456), NS_PER_SEC);
    assert_int_equal(clock_advance_ns(&clock, 5), NS_PER_SEC + 5);
    assert_int_equal(clock_now_ns(&clock), NS_PER_SEC + 5);
    assert_int_equal(clock_advance_ns(&clock, INT64_MAX), CLOCK_MAX_MS * NS_PER_MS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_step_of_the_wall_clock_moves_nothing),
        cmocka_unit_test(a_manual_clock_moves_only_when_told_and_never_wraps),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
