#include "server/redis/redis_thread.h"

#include <assert.h>
#include <inttypes.h>
#include <stdlib.h>

#include "api/check/service.h"
#include "quota/base/bounds.h"
#include "server/auth/redis_credentials.h"
#include "server/os/system.h"
#include "server/os/thread.h"
#include "server/os/wakeup.h"
#include "storage/redis/redis_lease.h"
#include "storage/redis/redis_probe.h"
#include "storage/redis/redis_signals.h"

#define ORDERS_PER_TURN 64
#define MAX_CALLS_OUT 4096
/* A reply that is too late for one request still serves the next, so a silent link is
 * given at least this long, however short --redis-timeout is. */
#define MIN_SILENCE_MS 500
#define SIGNAL_POLL_NS (100 * NS_PER_MS)
#define PROBE_NS NS_PER_SEC
#define RETRY_NS (500 * NS_PER_MS)
#define SHUTDOWN_NS (500 * NS_PER_MS)

struct redis_thread {
    struct server_context *server_context;
    struct thread thread;
    struct redis_buyer buyer;
    struct redis_signals *signals;
    int wakeup;
    atomic_bool is_stopping;

    int64_t poll_due_ns, retry_due_ns, probe_due_ns; /* steady */
    int64_t probed_ns; /* by the system's clock, when the probe that is out was sent; or 0 */
    int64_t store_since_us;
    _Atomic int64_t skew_ms;
    int64_t calls_counted;
    struct lease_order orders[ORDERS_PER_TURN];

    pthread_mutex_t mutex; /* for changing the rest, and for reading it from another thread */
    bool is_up;
    struct quota_error fault;
};

static void wake(void *context)
{
    const struct redis_thread *redis_thread = context;
    wakeup_signal(redis_thread->wakeup);
}

static void deliver(void *context, const struct lease_reply *reply)
{
    const struct server_context *server_context = context;
    lease_deliver(server_context->host.engine, reply, clock_now_ns(&server_context->clock));
}

static bool is_up(void *context, struct quota_error *err)
{
    struct redis_thread *redis_thread = context;

    pthread_mutex_lock(&redis_thread->mutex);
    bool was_up = redis_thread->is_up;
    *err = redis_thread->fault;
    pthread_mutex_unlock(&redis_thread->mutex);
    return was_up;
}

static int64_t skew_ms(void *context)
{
    struct redis_thread *redis_thread = context;
    return atomic_load(&redis_thread->skew_ms);
}

/* Redis read its clock at some time during the round trip. Only a difference that this cannot
 * explain counts as skew, so a slow reply shows none. */
static void take_probe(void *context, const struct redis_probe *probe)
{
    struct redis_thread *redis_thread = context;
    int64_t sent_us = redis_thread->probed_ns / NS_PER_US;

    redis_thread->probed_ns = 0;
    if (probe == NULL)
        return;
    int64_t own_us = lesser(greater(probe->now_us, sent_us), clock_wall_ns() / NS_PER_US);
    atomic_store(&redis_thread->skew_ms, (own_us - probe->now_us) * NS_PER_US / NS_PER_MS);
    if (probe->since_us != redis_thread->store_since_us)
        lease_reseed(redis_thread->server_context->host.engine);
    lease_note_era(redis_thread->server_context->host.engine, probe->era);
    redis_thread->store_since_us = probe->since_us;
    redis_thread->buyer.age_us = probe->now_us - probe->since_us;
}

static void share_signal(void *context, struct text name, struct text source, int64_t value,
                         int64_t now_ns)
{
    struct redis_thread *redis_thread = context;

    if (redis_signals_post(redis_thread->signals, name, source, value, now_ns))
        wake(redis_thread);
    else
        metrics_add(redis_thread->server_context->host.metrics, METRIC_unshared_signals_total, 1);
}

/* Logs only what differs from the last state, so that a lasting fault is one line. */
static void publish(struct redis_thread *redis_thread)
{
    assert(thread_is_current(&redis_thread->thread));
    const char *fault = redis_fault(redis_thread->buyer.redis);
    int64_t calls = redis_calls_made(redis_thread->buyer.redis);

    metrics_add(redis_thread->server_context->host.metrics, METRIC_redis_calls_total,
                calls - redis_thread->calls_counted);
    redis_thread->calls_counted = calls;
    if (fault == NULL ? redis_thread->is_up
                      : fault[0] == '\0' || strcmp(fault, redis_thread->fault.message) == 0)
        return;

    lease_set_reachable(redis_thread->server_context->host.engine, fault == NULL);
    pthread_mutex_lock(&redis_thread->mutex);
    redis_thread->is_up = fault == NULL;
    quota_describe(&redis_thread->fault, "%s", fault == NULL ? "" : fault);
    pthread_mutex_unlock(&redis_thread->mutex);
    if (fault == NULL)
        log_write(EVENT_redis_up, "cluster-scope limits are shared through Redis");
    else
        log_write(EVENT_redis_failed, "this node enforces its share of cluster-scope limits: %s",
                  fault);
}

/* Returns how long it is until more orders are due. While too many calls are unanswered it sends
 * none, and the next reply ends the wait. */
static int64_t send_orders(struct redis_thread *redis_thread)
{
    const struct server_context *server_context = redis_thread->server_context;
    int64_t now_ns = clock_now_ns(&server_context->clock);
    int64_t next_ns = 0;

    if (redis_calls_out(redis_thread->buyer.redis) >= MAX_CALLS_OUT)
        return RETRY_NS;
    size_t count = lease_take_orders(server_context->host.engine, now_ns, redis_thread->orders,
                                     ORDERS_PER_TURN, &next_ns);
    for (size_t i = 0; i < count; i++)
        redis_lease_order(&redis_thread->buyer, &redis_thread->orders[i],
                          server_context->clock.is_manual ? now_ns / NS_PER_US : REDIS_OWN_TIME);
    return greater(next_ns - now_ns, 0);
}

/* Sends what is queued, waits at most so long for news, and takes it in. */
static void exchange_with_redis(struct redis_thread *redis_thread, int64_t patience_ns)
{
    struct redis *redis = redis_thread->buyer.redis;
    struct pollfd polled[REDIS_MAX_LINKS + 1];
    int64_t now_ns = clock_steady_ns();
    int64_t due_ns = 0;
    size_t calls_out = redis_calls_out(redis);
    size_t count = redis_prepare(redis, now_ns, polled, &due_ns);

    /* Calls that have just failed may have requests waiting for them. */
    int64_t wait_ns =
        redis_calls_out(redis) < calls_out ? 0 : greater(lesser(patience_ns, due_ns - now_ns), 0);
    publish(redis_thread);
    polled[count] = (struct pollfd){.fd = redis_thread->wakeup, .events = POLLIN};
    (void)poll(polled, count + 1, (int)((wait_ns + NS_PER_MS - 1) / NS_PER_MS));
    if (polled[count].revents != 0)
        wakeup_clear(redis_thread->wakeup);
    redis_serve(redis, clock_steady_ns(), polled, count);
}

static void take_turn(struct redis_thread *redis_thread)
{
    const struct server_context *server_context = redis_thread->server_context;
    int64_t steady_ns = clock_steady_ns();
    int64_t now_ns = clock_at_ns(&server_context->clock, steady_ns);
    bool polls = steady_ns >= redis_thread->poll_due_ns;
    bool has_reconnected = redis_has_reconnected(redis_thread->buyer.redis);

    /* The probe sees only one server of a Cluster, and another may have come back empty. */
    if (has_reconnected)
        lease_reseed(server_context->host.engine);
    if (redis_thread->probed_ns == 0 && steady_ns >= redis_thread->probe_due_ns) {
        redis_thread->probe_due_ns = steady_ns + PROBE_NS;
        redis_thread->probed_ns = clock_wall_ns();
        redis_probe_send(redis_thread->buyer.redis, lease_era(server_context->host.engine),
                         take_probe, redis_thread);
    }
    if (has_reconnected || steady_ns >= redis_thread->retry_due_ns) {
        redis_thread->retry_due_ns = steady_ns + RETRY_NS;
        lease_retry(server_context->host.engine);
    }
    if (polls)
        redis_thread->poll_due_ns = steady_ns + SIGNAL_POLL_NS;
    redis_signals_exchange(redis_thread->signals, polls, now_ns);

    int64_t patience_ns = send_orders(redis_thread);
    /* This covers the replies of the last turn, and the orders that have just failed at once. */
    check_service_wake_waits(server_context->host.checks);
    exchange_with_redis(redis_thread, lesser(patience_ns, redis_thread->poll_due_ns - steady_ns));
}

static void return_leases(struct redis_thread *redis_thread)
{
    const struct server_context *server_context = redis_thread->server_context;
    int64_t ends_ns = clock_steady_ns() + SHUTDOWN_NS;

    lease_close(server_context->host.engine);
    while (clock_steady_ns() < ends_ns) {
        redis_signals_exchange(redis_thread->signals, false, clock_now_ns(&server_context->clock));
        bool has_more = send_orders(redis_thread) == 0;
        if (!has_more && redis_calls_out(redis_thread->buyer.redis) == 0)
            return;
        exchange_with_redis(redis_thread, has_more ? 0 : ends_ns - clock_steady_ns());
    }
}

static void run(void *context)
{
    struct redis_thread *redis_thread = context;

    while (!atomic_load(&redis_thread->is_stopping))
        take_turn(redis_thread);
    return_leases(redis_thread);
}

static enum quota_status create_client(struct redis_thread *redis_thread, struct quota_error *err)
{
    const struct options *options = redis_thread->server_context->options;
    struct redis_url url;
    uint64_t id = 0;

    options->engine.random(&id, sizeof id);
    (void)snprintf(redis_thread->buyer.id, sizeof redis_thread->buyer.id, "%016" PRIx64, id);
    TRY(redis_url_parse(text_of(options->redis), &url, err));
    TRY(redis_create(&url, greater(options->redis_timeout_ms, MIN_SILENCE_MS),
                     &redis_thread->buyer.redis, err));
    redis_set_credentials(redis_thread->buyer.redis,
                          redis_credentials_of(&redis_thread->server_context->redis_credentials));
    redis_thread->signals =
        redis_signals_create(redis_thread->buyer.redis, redis_thread->server_context->host.engine);
    return redis_thread->signals != NULL ? QUOTA_OK
                                         : quota_fail(err, QUOTA_NOMEM, "no memory to start");
}

enum quota_status redis_thread_open(struct server_context *server_context,
                                    struct redis_thread **out, struct quota_error *err)
{
    *out = NULL;
    if (server_context->options->redis == NULL)
        return QUOTA_OK;
    struct redis_thread *redis_thread = *out = malloc(sizeof *redis_thread);
    if (redis_thread == NULL)
        return quota_fail(err, QUOTA_NOMEM, "no memory to start");
    *redis_thread =
        (struct redis_thread){.server_context = server_context,
                              .thread = {"redis", PRIORITY_NETWORK, run, .context = redis_thread},
                              .buyer = {.deliver = deliver, .context = server_context},
                              .wakeup = -1,
                              .mutex = PTHREAD_MUTEX_INITIALIZER,
                              .fault = {"still connecting"}};
    server_context->host.redis = (struct redis_host){redis_thread, is_up, skew_ms, share_signal};

    TRY(wakeup_open(&redis_thread->wakeup, err));
    TRY(create_client(redis_thread, err));
    lease_enable(server_context->host.engine, wake, redis_thread);
    return QUOTA_OK;
}

enum quota_status redis_thread_start(struct redis_thread *redis_thread, struct quota_error *err)
{
    return redis_thread == NULL ? QUOTA_OK : thread_start(&redis_thread->thread, err);
}

void redis_thread_note_catch_up(const struct server_context *server_context)
{
    const struct cluster_host *cluster = &server_context->host.cluster;
    struct cluster_status status;

    if (server_context->redis_thread == NULL || cluster->status == NULL)
        return;
    cluster->status(cluster->context, &status);
    if (status.is_follower || status.error.message[0] == '\0')
        lease_confirm(server_context->host.engine, status.epoch);
}

void redis_thread_close(struct redis_thread *redis_thread)
{
    if (redis_thread == NULL)
        return;
    atomic_store(&redis_thread->is_stopping, true);
    if (redis_thread->thread.is_running)
        wake(redis_thread);
    thread_join(&redis_thread->thread);
    redis_destroy(redis_thread->buyer.redis);
    redis_signals_destroy(redis_thread->signals);
    system_close(redis_thread->wakeup);
    free(redis_thread);
}
