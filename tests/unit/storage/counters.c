#include "tests/unit/storage/counters.h"

#include <stdio.h>

#include "storage/redis/redis_lease.h"
#include "tests/support/redis_server.h"
#include "tests/support/wait.h"

static struct redis_server server;
static struct redis *client;

int counters_start(void **state)
{
    struct redis_url url;
    struct quota_error err;

    (void)state;
    server = redis_server_create();
    redis_server_start(&server, "");
    assert_int_equal(redis_url_parse(text_of(server.url), &url, &err), QUOTA_OK);
    assert_int_equal(redis_create(&url, WAIT_PATIENCE_MS, &client, &err), QUOTA_OK);
    return 0;
}

int counters_stop(void **state)
{
    (void)state;
    redis_destroy(client);
    redis_server_kill(&server);
    return 0;
}

void counters_flush(void)
{
    assert_string_equal(redis_server_ask(&server, "FLUSHALL"), "OK\n");
}

const char *counters_show(const char *user)
{
    return redis_server_ask(&server, "HGETALL quotad:use:request_number:day:users/%s", user);
}

/* The tests take orders at every step, so they need no waking. */
static void ignore_wake(void *context)
{
    (void)context;
}

struct rig counters_open_node(int64_t nodes)
{
    struct rig rig = rig_open(NULL);

    lease_enable(rig.engine, ignore_wake, NULL);
    lease_set_nodes(rig.engine, nodes);
    return rig;
}

static void keep_reply(void *context, const struct lease_reply *reply)
{
    *(struct lease_reply *)context = *reply;
}

struct lease_reply counters_visit(int node, const struct lease_order *order, int64_t now_ns)
{
    struct lease_reply reply = {0};
    struct redis_buyer buyer = {.redis = client, .deliver = keep_reply, .context = &reply};

    snprintf(buyer.id, sizeof buyer.id, "%d", node);
    redis_lease_order(&buyer, order, now_ns / NS_PER_US);
    while (redis_calls_out(client) > 0) {
        struct pollfd polled[REDIS_MAX_LINKS];
        int64_t due_ns = 0;
        size_t count = redis_prepare(client, wait_now_ns(), polled, &due_ns);
        (void)poll(polled, count, 100);
        redis_serve(client, wait_now_ns(), polled, count);
    }
    if (reply.outcome != LEASE_ANSWERED)
        test_abort("an order failed: %s", redis_fault(client));
    return reply;
}
