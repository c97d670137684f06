#include "tests/endurance/sweep.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "quota/base/bounds.h"
#include "tests/endurance/size.h"
#include "tests/support/folder.h"
#include "tests/support/rng.h"

/* A path varies a little, so a part with fewer may have none but those past its end. */
#define FEW_TRIALS 6

static const char *const call_names[FAULT_COUNT] = {
    [FAULT_HEAP] = "allocation", [FAULT_DISK] = "write or sync", [FAULT_CRASH] = "crash point"};

static struct plan *plan;
static const char *environment[2];
static struct rng rng;

static struct {
    enum fault fault;
    int64_t first, last;
    char description[160];
} current;

static void create_plan(void)
{
    static const struct plan blank;
    const char *path = folder_write_bytes(folder_create(), "plan", &blank, sizeof blank);
    int fd = open(path, O_RDWR | O_CLOEXEC);
    plan = mmap(NULL, sizeof *plan, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    assert_true(plan != MAP_FAILED);
    close(fd);
    environment[0] = test_format(PLAN_VARIABLE "=%s", path);
    rng = rng_seeded(1);
}

struct instance_options sweep_options(const char *data, const char *const *flags)
{
    if (plan == NULL)
        create_plan();
    plan->fault = FAULT_NONE;
    return (struct instance_options){.program =
                                         QUOTAD_BUILD_DIR "/tests/endurance/quotad_sabotaged",
                                     .data = data,
                                     .flags = flags,
                                     .environment = environment};
}

static void arm(enum fault fault, int64_t first, int64_t last)
{
    plan->calls = 0;
    plan->first = first;
    plan->last = last;
    plan->fault = fault;
}

void sweep_arm(void)
{
    arm(current.fault, current.first, current.last);
}

void sweep_arm_at(enum fault fault, int64_t call)
{
    arm(fault, call, call);
}

int64_t sweep_calls(void)
{
    return plan->calls;
}

bool sweep_has_struck(void)
{
    return plan->calls >= plan->first;
}

bool sweep_disarm(void)
{
    plan->fault = FAULT_NONE;
    return sweep_has_struck();
}

const char *sweep_trial(void)
{
    return current.description;
}

static void aim(const char *name, int64_t call, bool lasts)
{
    current.first = call;
    current.last = lasts ? INT64_MAX : call;
    snprintf(current.description, sizeof current.description, "%s, at %s %" PRId64 "%s", name,
             call_names[current.fault], call, lasts ? " and all later ones" : "");
}

/* The first walk fills caches. A chore that runs during a later one adds its own calls, so the
 * lesser of two counts. */
static int64_t count_calls(const char *name, trial_fn *trial, void *context)
{
    aim(name, INT64_MAX, false);
    trial(context);
    trial(context);
    int64_t calls = sweep_calls();
    trial(context);
    return lesser(calls, sweep_calls());
}

void sweep_run(const char *name, enum fault fault, int quick_trials, trial_fn *trial, void *context)
{
    current.fault = fault;
    int64_t calls = count_calls(name, trial, context);
    int64_t ways = fault == FAULT_CRASH ? 1 : 2;
    bool takes_all = size_is_full() || calls * ways <= quick_trials;
    int64_t trials = takes_all ? calls * ways : quick_trials;
    int64_t taken = 0;
    int64_t struck = 0;

    for (int64_t i = 0; i < trials; i++) {
        if (!size_takes_trial(i))
            continue;
        taken++;
        /* A sample is spread evenly, so that no stretch of the path is left out. */
        int64_t share = calls * ways / trials;
        int64_t pick = i * calls * ways / trials + (int64_t)rng_below(&rng, (uint64_t)share);
        aim(name, 1 + pick / ways, pick % ways == 1);
        trial(context);
        struck += sweep_has_struck();
    }
    print_message("%s: %" PRId64 " x %s; %" PRId64 " trials, of which %" PRId64 " struck\n", name,
                  calls, call_names[fault], taken, struck);
    assert_true(struck > taken / 2 || taken < FEW_TRIALS);
}
