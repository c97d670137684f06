#include "tests/bench/cores.h"

#include <sched.h>

#include "tests/support/test.h"

static int before_last = -1;

static void choose_cores(int numbers[CORE_COUNT])
{
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) != 0 || CPU_COUNT(&allowed) < CORE_COUNT)
        test_abort("a benchmark needs two cores: one for the server and one for the load");
    for (int number = 0; number < CPU_SETSIZE; number++) {
        if (!CPU_ISSET(number, &allowed))
            continue;
        if (numbers[CORE_LOAD] < 0)
            numbers[CORE_LOAD] = number;
        before_last = numbers[CORE_SERVER];
        numbers[CORE_SERVER] = number;
    }
}

void cores_move_to(enum core core)
{
    static int numbers[CORE_COUNT] = {-1, -1};
    if (numbers[CORE_LOAD] < 0)
        choose_cores(numbers);

    cpu_set_t only;
    CPU_ZERO(&only);
    CPU_SET(numbers[core], &only);
    if (sched_setaffinity(0, sizeof only, &only) != 0)
        test_abort("cannot move to core %d", numbers[core]);
}

void cores_add_another(void)
{
    cpu_set_t cores;
    assert_true(before_last >= 0 && sched_getaffinity(0, sizeof cores, &cores) == 0);
    CPU_SET(before_last, &cores);
    assert_int_equal(sched_setaffinity(0, sizeof cores, &cores), 0);
}

bool cores_keep_to_self(bool is_kept)
{
    struct sched_param priority = {.sched_priority = is_kept ? 1 : 0};
    int policy = is_kept ? SCHED_FIFO : SCHED_OTHER;
    return sched_setscheduler(0, policy | SCHED_RESET_ON_FORK, &priority) == 0;
}
