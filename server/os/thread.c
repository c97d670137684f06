#include "server/os/thread.h"

#include <assert.h>
#include <errno.h>
#include <sched.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#include "quota/base/instant.h"
#include "server/os/system.h"

/* Fixed, so that a low `ulimit -s` cannot starve jansson's recursion or a large array of checks. */
#define STACK_BYTES ((size_t)4 << 20)
#define BACKGROUND_NICENESS 5

/* A background thread never preempts a network thread on waking, and gets a quarter of a core that
 * both want. It goes no lower because it takes the engine's lock: at idle priority a busy machine
 * could keep it off the core, and every check waiting, for a long time. */
static void lower_priority(void)
{
    /* Counted from the main thread, since one background thread may start another. */
    int niceness = getpriority(PRIO_PROCESS, (id_t)getpid()) + BACKGROUND_NICENESS;
    (void)pthread_setschedparam(pthread_self(), SCHED_BATCH, &(struct sched_param){0});
    (void)setpriority(PRIO_PROCESS, (id_t)gettid(), niceness);
}

static _Thread_local const struct thread *current;

bool thread_is_current(const struct thread *thread)
{
    return thread == current;
}

static void *enter(void *context)
{
    const struct thread *thread = current = context;
    (void)pthread_setname_np(pthread_self(), thread->name);
    if (thread->priority == PRIORITY_BACKGROUND)
        lower_priority();
    thread->run(thread->context);
    return NULL;
}

enum quota_status thread_start(struct thread *thread, struct quota_error *err)
{
    pthread_attr_t attributes;
    int code = pthread_attr_init(&attributes);
    if (code == 0) {
        (void)pthread_attr_setstacksize(&attributes, STACK_BYTES);
        code = pthread_create(&thread->handle, &attributes, enter, thread);
        (void)pthread_attr_destroy(&attributes);
    }
    if (code != 0)
        return system_fail(err, code, "cannot start the thread %s", thread->name);
    thread->is_running = true;
    return QUOTA_OK;
}

void thread_join(struct thread *thread)
{
    if (thread->is_running)
        (void)pthread_join(thread->handle, NULL);
    thread->is_running = false;
}

bool thread_wait(pthread_cond_t *condition, pthread_mutex_t *mutex, int64_t timeout_ms)
{
    assert(pthread_mutex_trylock(mutex) == EBUSY);
    struct timespec until = {0};
    (void)clock_gettime(CLOCK_MONOTONIC, &until);
    int64_t ns = until.tv_nsec + timeout_ms % 1000 * NS_PER_MS;
    until.tv_sec += timeout_ms / 1000 + ns / NS_PER_SEC;
    until.tv_nsec = ns % NS_PER_SEC;
    return pthread_cond_clockwait(condition, mutex, CLOCK_MONOTONIC, &until) != ETIMEDOUT;
}
