#include "tests/bench/thread_clock.h"

#include <fcntl.h>
#include <time.h>
#include <unistd.h>

#include "quota/base/instant.h"
#include "tests/support/shell.h"
#include "tests/support/wait.h"

int thread_clock_open(const struct process *process, const char *name)
{
    /* A thread names itself once it runs. */
    struct shell_result found;
    WAIT_UNTIL((found = shell_run("grep -lx %s /proc/%d/task/*/comm | sed s/comm$/schedstat/ | "
                                  "tr -d '\\n'",
                                  name, (int)process_id(process)))
                   .status == 0);
    int clock = open(found.output, O_RDONLY | O_CLOEXEC);
    if (clock < 0)
        test_abort("cannot read %s", found.output);
    return clock;
}

int64_t thread_clock_ns(int clock)
{
    char text[128] = "";
    if (pread(clock, text, sizeof text - 1, 0) <= 0)
        test_abort("a thread that was being timed has ended");
    return strtoll(text, NULL, 10);
}

int64_t thread_clock_own_ns(void)
{
    struct timespec used;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    return used.tv_sec * NS_PER_SEC + used.tv_nsec;
}
