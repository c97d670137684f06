/* What a node that has seen many tenants during an outage of Redis costs, and how it recovers. */
#include <inttypes.h>
#include <stdio.h>

#include "quota/base/instant.h"
#include "tests/bench/scale.h"
#include "tests/support/redis_server.h"
#include "tests/support/wait.h"

#define TENANTS_PER_SMALL_QUOTA 3
#define IDLE_MS 10000
#define MOST_IDLE_PERCENT 5
#define MOST_DEGRADED_MS 2000
#define MOST_PAYING_MS 30000

/* It waits out the saving of the new balances first, which any node would have to do. */
static double idle_percent(const struct scale *scale, const struct instance *server)
{
    int64_t span_ms = scale->is_quick ? IDLE_MS / 20 : IDLE_MS;
    wait_ms(span_ms);
    int64_t cpu_ns = process_cpu_ns(server->process);
    wait_ms(span_ms);
    return 100.0 * (double)(process_cpu_ns(server->process) - cpu_ns) /
           (double)(span_ms * NS_PER_MS);
}

static bool is_degraded(struct instance *server)
{
    return field_find(instance_check(server, "{\"user\":\"vip\"}")->json, "degraded") != NULL;
}

/* The counters that show one request used. */
static int64_t paid_counters(const struct redis_server *redis)
{
    static const char script[] =
        "local n = 0 for _, key in ipairs(redis.call('KEYS', '*:day:users/user*')) do "
        "if redis.call('HGET', key, 'balance'):find('^99 ') then n = n + 1 end end return n";
    return strtoll(redis_server_ask(redis, "EVAL \"%s\" 0", script), NULL, 10);
}

void scale_outage(const struct scale *scale)
{
    int tenants = TENANTS_PER_SMALL_QUOTA * scale->small_quotas;
    struct workload users = {.subjects = {tenants, 1, 1}, .check_count = (size_t)tenants};
    struct redis_server redis = redis_server_create();
    struct instance *server = scale_serve(scale, NULL, WORDS("--redis", redis.url));

    instance_set(server, "users/*",
                 "{\"request_number\":{\"amount\":100,\"per\":\"day\",\"scope\":\"cluster\","
                 "\"window\":\"fixed\"}}");
    instance_set(
        server, "users/vip",
        "{\"request_number\":{\"amount\":1000000,\"per\":\"week\",\"scope\":\"cluster\"}}");
    scale_touch_users(server, &users);
    assert_true(is_degraded(server)); /* so its debt is the last in line */
    double idle = idle_percent(scale, server);

    redis_server_start(&redis, "");
    int64_t began_ms = wait_now_ms();
    WAIT_WITHIN(SCALE_PATIENCE_MS, !is_degraded(server));
    int64_t degraded_ms = wait_now_ms() - began_ms;
    WAIT_WITHIN(SCALE_PATIENCE_MS, instance_metric(server, "quotad_leases") == 0);
    int64_t paying_ms = wait_now_ms() - began_ms;
    double redis_us = (double)process_cpu_ns(redis.process) / tenants / 1000;
    assert_int_equal(paid_counters(&redis), tenants);

    printf("A node that has admitted %d tenants while Redis was away:\n", tenants);
    printf("%-6s  idle, it takes %.1f%% of a core; at most %d\n",
           verdict_word(idle <= MOST_IDLE_PERCENT), idle, MOST_IDLE_PERCENT);
    printf("%-6s  answers are degraded for %" PRId64 " ms after Redis is back; at most %d\n",
           verdict_word(degraded_ms <= MOST_DEGRADED_MS), degraded_ms, MOST_DEGRADED_MS);
    printf("%-6s  all debts are paid after %" PRId64 " ms, and %.0f us of Redis's CPU each; at "
           "most %d\n",
           verdict_word(paying_ms <= MOST_PAYING_MS), paying_ms, redis_us, MOST_PAYING_MS);
    scale_discard(server);
    redis_server_kill(&redis);
}
