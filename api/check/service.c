#include "api/check/service.h"

#include <assert.h>
#include <stdlib.h>

#include "quota/base/bounds.h"

/* So many are decided under one hold of the engine's lock. A settlement is large, as it has names.
 */
#define CHECKS_AT_ONCE 64
#define SETTLES_AT_ONCE 32

struct check_service {
    struct check_service_parts parts;
    struct use_buffers *buffers; /* NULL if nothing consumes them */

    pthread_mutex_t mutex; /* guards the list; a check that does not wait never takes it */
    struct list waiting_threads;
};

/* Everything that keeps figures by name is fed from here. */
static void take_use(void *context, const struct use_event *events, size_t count)
{
    const struct check_service *service = context;
    if (service->parts.top != NULL)
        top_count(service->parts.top, events, count);
    if (service->parts.totals != NULL)
        totals_count(service->parts.totals, events, count);
}

static void ask_for_merge(void *context)
{
    const struct check_service *service = context;
    service->parts.ask_for_merge(service->parts.context);
}

enum quota_status check_service_create(struct check_service_parts parts, struct check_service **out,
                                       struct quota_error *err)
{
    struct check_service *service = *out = malloc(sizeof *service);
    if (service == NULL)
        return quota_fail(err, QUOTA_NOMEM, "no memory to start");
    *service = (struct check_service){parts, .mutex = PTHREAD_MUTEX_INITIALIZER};
    list_init(&service->waiting_threads);
    if (parts.top == NULL && parts.totals == NULL)
        return QUOTA_OK;

    service->buffers = use_buffers_create((struct use_consumer){take_use, ask_for_merge, service});
    if (service->buffers != NULL)
        return QUOTA_OK;
    free(service);
    *out = NULL;
    return quota_fail(err, QUOTA_NOMEM, "no memory to count checks");
}

void check_service_destroy(struct check_service *service)
{
    if (service != NULL)
        use_buffers_destroy(service->buffers);
    free(service);
}

/* How many of the checks come before the first that is outside the scope. */
static size_t count_within(const struct token_scope *scope, const struct check *checks,
                           size_t count)
{
    size_t within = 0;
    while (within < count && token_scope_covers_check(scope, checks[within].names))
        within++;
    return within;
}

void check_service_decide(struct check_service *service, const struct token_scope *scope,
                          const struct check *checks, size_t count, int64_t now_ns,
                          struct check_progress *progress, decisions_fn *answer, void *context)
{
    struct engine *engine = service->parts.engine;
    struct decision decisions[CHECKS_AT_ONCE];

    progress->lacks_lease = false;
    while (progress->decided < count && !progress->lacks_lease) {
        const struct check *next = checks + progress->decided;
        size_t left = count - progress->decided;
        if (scope != NULL)
            left = count_within(scope, next, left);
        if (left == 0) {
            decisions[0] = (struct decision){.reason = REASON_BLOCKED, .is_outside_scope = true};
            metrics_add(service->parts.metrics, METRIC_denied_requests_total, 1);
            answer(context, next, decisions, 1);
            progress->decided++;
            continue;
        }

        size_t asked = left < CHECKS_AT_ONCE ? left : CHECKS_AT_ONCE;
        size_t decided = lease_check(engine, next, asked, now_ns, decisions, &progress->wait);

        metrics_count_checks(service->parts.metrics, next, decisions, decided);
        if (service->buffers != NULL)
            use_buffers_add_checks(service->buffers, next, decisions, decided, now_ns);
        answer(context, next, decisions, decided);
        progress->decided += decided;
        progress->lacks_lease = decided < asked;
        if (progress->lacks_lease)
            lease_foresee(engine, next + decided + 1, left - decided - 1, now_ns);
    }
}

void check_service_preview(struct check_service *service, const struct check *peek, int64_t now_ns,
                           struct check_progress *progress, struct decision *out)
{
    assert(peek->mode == MODE_PEEK);
    progress->lacks_lease =
        lease_check(service->parts.engine, peek, 1, now_ns, out, &progress->wait) == 0;
}

void check_service_settle(struct check_service *service, const struct token_scope *scope,
                          const struct settle *settles, size_t count, int64_t now_ns,
                          settlements_fn *answer, void *context)
{
    struct settlement settlements[SETTLES_AT_ONCE];
    struct settle scoped[SETTLES_AT_ONCE];
    int64_t settled = 0;

    for (size_t first = 0; first < count; first += SETTLES_AT_ONCE) {
        size_t size = count - first < SETTLES_AT_ONCE ? count - first : SETTLES_AT_ONCE;

        for (size_t i = 0; scope != NULL && i < size; i++) {
            scoped[i] = settles[first + i];
            scoped[i].scope = scope;
        }
        engine_settle(service->parts.engine, scope != NULL ? scoped : settles + first, size, now_ns,
                      settlements);
        for (size_t i = 0; i < size; i++)
            settled += settlements[i].settled;
        if (service->buffers != NULL)
            use_buffers_add_settlements(service->buffers, settlements, size, now_ns);
        answer(context, settlements, size);
    }
    metrics_add(service->parts.metrics, METRIC_settles_total, settled);
    metrics_add(service->parts.metrics, METRIC_missed_settles_total, (int64_t)count - settled);
}

enum quota_status check_service_admit_signal(const struct token_scope *scope,
                                             struct quota_error *err)
{
    return scope == NULL ? QUOTA_OK
                         : quota_fail(err, QUOTA_FORBIDDEN,
                                      "a token with a scope reports no signals, since they slow "
                                      "every tenant");
}

void check_service_merge(struct check_service *service)
{
    if (service->buffers != NULL)
        use_buffers_merge(service->buffers);
}

enum quota_status check_service_top(struct check_service *service, const struct top_query *query,
                                    int64_t now_ns, struct top_report *out, struct quota_error *err)
{
    if (service->parts.top == NULL)
        return quota_fail(err, QUOTA_CONFLICT, "top is off; start quotad without `--top off`");
    check_service_merge(service);
    return top_report(service->parts.top, query, now_ns, out, err);
}

void check_waits_init(struct check_waits *waits)
{
    waits->owner = pthread_self();
    waits->due_ms = INT64_MAX;
    list_init(&waits->requests);
    list_init(&waits->in_service);
}

void check_waits_add(struct check_waits *waits, struct check_progress *progress,
                     int64_t deadline_ms, check_retry_fn *retry)
{
    struct check_service *service = waits->service;

    assert(pthread_equal(waits->owner, pthread_self()) && progress->lacks_lease);
    if (list_is_empty(&waits->requests)) {
        pthread_mutex_lock(&service->mutex);
        list_move_last(&service->waiting_threads, &waits->in_service);
        pthread_mutex_unlock(&service->mutex);
    }
    progress->deadline_ms = deadline_ms;
    progress->retry = retry;
    list_init(&progress->in_waits);
    list_move_last(&waits->requests, &progress->in_waits);
    waits->due_ms = lesser(waits->due_ms, deadline_ms);
    /* The lease may have come before this thread was listed to be woken for it. */
    if (!lease_is_awaited(service->parts.engine, &progress->wait))
        waits->due_ms = 0;
}

void check_waits_remove(struct check_waits *waits, struct check_progress *progress)
{
    assert(pthread_equal(waits->owner, pthread_self()));
    list_remove(&progress->in_waits);
    if (!list_is_empty(&waits->requests))
        return;
    waits->due_ms = INT64_MAX;
    pthread_mutex_lock(&waits->service->mutex);
    list_remove(&waits->in_service);
    pthread_mutex_unlock(&waits->service->mutex);
}

void check_waits_review(struct check_waits *waits, int64_t now_ms)
{
    assert(pthread_equal(waits->owner, pthread_self()));
    if (list_is_empty(&waits->requests))
        return;
    waits->due_ms = INT64_MAX;
    for (struct list *at = waits->requests.next, *next; at != &waits->requests; at = next) {
        struct check_progress *progress = OWNER_OF(at, struct check_progress, in_waits);

        next = at->next;
        progress->wait.is_out_of_time = now_ms >= progress->deadline_ms;
        if (progress->wait.is_out_of_time ||
            !lease_is_awaited(waits->service->parts.engine, &progress->wait))
            progress->retry(progress);
        if (progress->lacks_lease)
            waits->due_ms = lesser(waits->due_ms, progress->deadline_ms);
        else
            check_waits_remove(waits, progress);
    }
}

void check_service_wake_waits(struct check_service *service)
{
    pthread_mutex_lock(&service->mutex);
    for (struct list *at = service->waiting_threads.next; at != &service->waiting_threads;
         at = at->next) {
        const struct check_waits *waits = OWNER_OF(at, struct check_waits, in_service);
        waits->wake(waits->context);
    }
    pthread_mutex_unlock(&service->mutex);
}
