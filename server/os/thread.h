/* Named threads at one of two priorities. */
#ifndef SERVER_OS_THREAD_H
#define SERVER_OS_THREAD_H

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

#include "quota/base/status.h"

enum priority { PRIORITY_NETWORK, PRIORITY_BACKGROUND };

/* It must stay where it is until it is joined. A zeroed one is not running. */
struct thread {
    const char *name; /* at most 15 bytes; `top -H` shows it */
    enum priority priority;
    void (*run)(void *context);
    void *context;
    pthread_t handle;
    bool is_running;
};

/* Starts a thread whose first four fields are set. */
enum quota_status thread_start(struct thread *thread, struct quota_error *err);

/* Whether the caller is running on that thread, for assertions. */
bool thread_is_current(const struct thread *thread);

/* Accepts one that is not running. */
void thread_join(struct thread *thread);

/* Waits for a condition. The caller holds the mutex. Returns false if the time ran out. */
bool thread_wait(pthread_cond_t *condition, pthread_mutex_t *mutex, int64_t timeout_ms);

#endif
