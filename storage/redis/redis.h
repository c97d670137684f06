/* A client for one Redis or Valkey server, a Sentinel group or a Cluster, which runs our scripts.
 *
 * It connects, and connects again, by itself. While a key's server is out of reach its calls fail
 * at once. One thread uses it, in a loop of redis_prepare, poll and redis_serve, and must ignore
 * SIGPIPE. Times are steady. */
#ifndef STORAGE_REDIS_REDIS_H
#define STORAGE_REDIS_REDIS_H

#include "storage/redis/redis_map.h"

enum redis_script {
    REDIS_SCRIPT_LEASE,
    REDIS_SCRIPT_LEGACY,
    REDIS_SCRIPT_PROBE,
    REDIS_SCRIPT_SIGNALS,
    REDIS_SCRIPT_COUNT
};

struct redis;

struct redis_result {
    const redisReply *reply; /* NULL after a failure; it lasts for the callback */
    bool may_have_run;
};

/* `memo` is the call's copy of what was given to redis_run. */
typedef void redis_done_fn(const void *memo, struct redis_result result);

struct redis_call {
    enum redis_script script;
    const char *key; /* without the URL's prefix */
    const char *const *arguments;
    size_t argument_count;
    redis_done_fn *done;
    const void *memo;
    size_t memo_size;
};

/* A server that owes a reply and is silent for timeout_ms counts as down. The caller owns *out,
 * which is NULL after a failure. */
enum quota_status redis_create(const struct redis_url *url, int64_t timeout_ms, struct redis **out,
                               struct quota_error *err);

/* A URL with TLS needs this before the first redis_prepare. */
void redis_set_credentials(struct redis *redis, struct redis_credentials credentials);

/* Fails the calls that are out. Accepts NULL. */
void redis_destroy(struct redis *redis);

/* Copies the call and starts it. `done` is called once, perhaps before this returns, and may start
 * another. */
void redis_run(struct redis *redis, const struct redis_call *call);

/* These count the calls that have not ended, and all calls so far. */
size_t redis_calls_out(const struct redis *redis);
int64_t redis_calls_made(const struct redis *redis);

/* Sends what is queued, fills in what to poll, and returns how many those are. *due_ns is when the
 * poll must end. */
size_t redis_prepare(struct redis *redis, int64_t now_ns, struct pollfd polled[REDIS_MAX_LINKS],
                     int64_t *due_ns);

void redis_serve(struct redis *redis, int64_t now_ns, const struct pollfd *polled, size_t count);

/* Why a server is out of reach, or has just refused a call: NULL if all is well, and "" before the
 * first attempt has ended. It never holds a password. */
const char *redis_fault(const struct redis *redis);

/* Whether a server has become ready since this was last asked. */
bool redis_has_reconnected(struct redis *redis);

#endif
