#include "server/redis/courier.h"

#include <inttypes.h>
#include <stdlib.h>

#include "api/core/metrics.h"
#include "quota/base/bounds.h"
#include "server/os/bell.h"
#include "server/os/system.h"
#include "server/redis/lease_waits.h"
#include "storage/redis/redis_lease.h"
#include "storage/redis/redis_signals.h"

#define ORDERS_PER_TURN 64
#define MAX_CALLS_OUT 4096
/* A reply that is too late for one request still serves the next, so a link outlasts a wait. */
#define MIN_SILENCE_MS 500
#define SIGNAL_POLL_NS (100 * NS_PER_MS)
#define RETRY_NS (500 * NS_PER_MS)
#define FAREWELL_NS (500 * NS_PER_MS)

struct courier {
    struct site *site;
    struct thread thread;
    struct lease_waits waits;
    struct redis_buyer buyer;
    struct redis_signals *signals;
    int bell;
    atomic_bool is_stopping;

    int64_t poll_due_ns, retry_due_ns; /* steady */
    int64_t calls_counted;
    struct lease_order orders[ORDERS_PER_TURN];

    pthread_mutex_t mutex; /* for changing the rest, and for reading it from another thread */
    bool is_up;
    struct quota_error fault;
};

static void ring(void *context)
{
    const struct courier *courier = context;
    bell_ring(courier->bell);
}

static void deliver(void *context, const struct lease_reply *reply)
{
    const struct site *site = context;
    lease_deliver(site->host.engine, reply, clock_now_ns(&site->clock));
}

static bool is_up(void *context, struct quota_error *err)
{
    struct courier *courier = context;

    pthread_mutex_lock(&courier->mutex);
    bool was_up = courier->is_up;
    *err = courier->fault;
    pthread_mutex_unlock(&courier->mutex);
    return was_up;
}

static void share_signal(void *context, struct text name, struct text source, int64_t value,
                         int64_t now_ns)
{
    struct courier *courier = context;

    if (redis_signals_post(courier->signals, name, source, value, now_ns))
        ring(courier);
    else
        metrics_add(courier->site->host.metrics, METRIC_unshared_signals_total, 1);
}

/* Logs only what differs from the last state, so that a lasting fault is one line. */
static void publish(struct courier *courier)
{
    const char *fault = redis_fault(courier->buyer.redis);
    int64_t calls = redis_calls_made(courier->buyer.redis);

    metrics_add(courier->site->host.metrics, METRIC_redis_calls_total,
                calls - courier->calls_counted);
    courier->calls_counted = calls;
    if (fault == NULL ? courier->is_up
                      : fault[0] == '\0' || strcmp(fault, courier->fault.message) == 0)
        return;

    pthread_mutex_lock(&courier->mutex);
    courier->is_up = fault == NULL;
    quota_describe(&courier->fault, "%s", fault == NULL ? "" : fault);
    pthread_mutex_unlock(&courier->mutex);
    if (fault == NULL)
        log_write(EVENT_redis_up, "cluster-scope limits are shared through Redis");
    else
        log_write(EVENT_redis_failed, "this node enforces its share of cluster-scope limits: %s",
                  fault);
}

/* Returns how long it is until more are due. Replies end the wait for room among the calls. */
static int64_t send_orders(struct courier *courier)
{
    const struct site *site = courier->site;
    int64_t now_ns = clock_now_ns(&site->clock);
    int64_t next_ns = 0;

    if (redis_calls_out(courier->buyer.redis) >= MAX_CALLS_OUT)
        return RETRY_NS;
    size_t count =
        lease_take_orders(site->host.engine, now_ns, courier->orders, ORDERS_PER_TURN, &next_ns);
    for (size_t i = 0; i < count; i++)
        redis_lease_order(&courier->buyer, &courier->orders[i],
                          site->clock.is_manual ? now_ns / NS_PER_US : REDIS_OWN_TIME);
    return greater(next_ns - now_ns, 0);
}

/* Sends what is queued, waits at most so long for news, and takes it in. */
static void converse(struct courier *courier, int64_t patience_ns)
{
    struct redis *redis = courier->buyer.redis;
    struct pollfd polled[REDIS_MAX_LINKS + 1];
    int64_t now_ns = clock_steady_ns();
    int64_t due_ns = 0;
    size_t calls_out = redis_calls_out(redis);
    size_t count = redis_prepare(redis, now_ns, polled, &due_ns);

    /* Calls that have just failed may have requests waiting for them. */
    int64_t wait_ns =
        redis_calls_out(redis) < calls_out ? 0 : greater(lesser(patience_ns, due_ns - now_ns), 0);
    publish(courier);
    polled[count] = (struct pollfd){.fd = courier->bell, .events = POLLIN};
    (void)poll(polled, count + 1, (int)((wait_ns + NS_PER_MS - 1) / NS_PER_MS));
    if (polled[count].revents != 0)
        bell_hush(courier->bell);
    redis_serve(redis, clock_steady_ns(), polled, count);
}

static void take_turn(struct courier *courier)
{
    const struct site *site = courier->site;
    int64_t steady_ns = clock_steady_ns();
    int64_t now_ns = clock_at_ns(&site->clock, steady_ns);
    bool polls = steady_ns >= courier->poll_due_ns;

    if (redis_has_reconnected(courier->buyer.redis) || steady_ns >= courier->retry_due_ns) {
        courier->retry_due_ns = steady_ns + RETRY_NS;
        lease_retry(site->host.engine, now_ns);
    }
    if (polls)
        courier->poll_due_ns = steady_ns + SIGNAL_POLL_NS;
    redis_signals_exchange(courier->signals, polls, now_ns);

    /* First so that the orders cover all that wait, and again for those that failed at once. */
    lease_waits_review(&courier->waits);
    int64_t patience_ns = send_orders(courier);
    lease_waits_review(&courier->waits);
    converse(courier, lesser(patience_ns, courier->poll_due_ns - steady_ns));
}

static void say_farewell(struct courier *courier)
{
    const struct site *site = courier->site;
    int64_t ends_ns = clock_steady_ns() + FAREWELL_NS;

    lease_close(site->host.engine);
    while (clock_steady_ns() < ends_ns) {
        redis_signals_exchange(courier->signals, false, clock_now_ns(&site->clock));
        bool has_more = send_orders(courier) == 0;
        if (!has_more && redis_calls_out(courier->buyer.redis) == 0)
            return;
        converse(courier, has_more ? 0 : ends_ns - clock_steady_ns());
    }
}

static void run(void *context)
{
    struct courier *courier = context;

    while (!atomic_load(&courier->is_stopping))
        take_turn(courier);
    say_farewell(courier);
}

static enum quota_status create_client(struct courier *courier, struct quota_error *err)
{
    const struct options *options = courier->site->options;
    struct redis_url url;
    uint64_t id = 0;

    options->engine.random(&id, sizeof id);
    (void)snprintf(courier->buyer.id, sizeof courier->buyer.id, "%016" PRIx64, id);
    TRY(redis_url_parse(text_of(options->redis), &url, err));
    TRY(redis_create(&url, greater(options->redis_timeout_ms, MIN_SILENCE_MS),
                     &courier->buyer.redis, err));
    courier->signals = redis_signals_create(courier->buyer.redis, courier->site->host.engine);
    return courier->signals != NULL ? QUOTA_OK : quota_fail(err, QUOTA_NOMEM, "no memory to start");
}

enum quota_status courier_open(struct site *site, struct courier **out, struct quota_error *err)
{
    *out = NULL;
    if (site->options->redis == NULL)
        return QUOTA_OK;
    struct courier *courier = *out = malloc(sizeof *courier);
    if (courier == NULL)
        return quota_fail(err, QUOTA_NOMEM, "no memory to start");
    *courier = (struct courier){.site = site,
                                .thread = {"redis", PRIORITY_NETWORK, run, .context = courier},
                                .buyer = {.deliver = deliver, .context = site},
                                .bell = -1,
                                .mutex = PTHREAD_MUTEX_INITIALIZER,
                                .fault = {"still connecting"}};
    lease_waits_init(&courier->waits, site);
    site->host.redis = (struct redis_host){courier, is_up, share_signal};

    TRY(bell_open(&courier->bell, err));
    TRY(create_client(courier, err));
    lease_enable(site->host.engine, ring, courier);
    return QUOTA_OK;
}

enum quota_status courier_start(struct courier *courier, struct quota_error *err)
{
    if (courier == NULL)
        return QUOTA_OK;
    TRY(lease_waits_start(&courier->waits, err));
    return thread_start(&courier->thread, err);
}

void courier_close(struct courier *courier)
{
    if (courier == NULL)
        return;
    atomic_store(&courier->is_stopping, true);
    if (courier->thread.is_running)
        ring(courier);
    thread_join(&courier->thread);
    lease_waits_stop(&courier->waits);
    redis_destroy(courier->buyer.redis);
    redis_signals_destroy(courier->signals);
    system_close(courier->bell);
    free(courier);
}

void courier_park(struct courier *courier, struct parked *parked)
{
    lease_waits_add(&courier->waits, parked);
    ring(courier);
}
