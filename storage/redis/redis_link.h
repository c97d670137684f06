/* One pipelined connection to a Redis server or a sentinel. It never blocks.
 *
 * Replies match commands by their order, so any failure ends the connection and trips the breaker.
 * The link then connects again by itself, and its greeting is the trial. Times are steady. */
#ifndef STORAGE_REDIS_REDIS_LINK_H
#define STORAGE_REDIS_REDIS_LINK_H

#include <poll.h>

#include "quota/base/breaker.h"
#include "quota/base/list.h"
#include "storage/redis/redis_stream.h"

struct redis_link;

/* A command that awaits its reply. Its owner keeps it until `done` is called. */
struct redis_command {
    struct list queue;
    /* The reply is NULL if the link failed, and otherwise lasts for the call. */
    void (*done)(struct redis_command *command, struct redis_link *link, const redisReply *reply);
};

struct redis_link_terms {
    const struct redis_url *url;
    const struct redis_credentials *credentials; /* needed if the URL asks for TLS */
    const struct redis_login *login;
    uint32_t database;
    bool is_sentinel;
    int64_t timeout_ns; /* of silence, while a reply is owed */
    /* The greeting has ended well, or the link has failed and says why. */
    void (*changed)(void *context, struct redis_link *link);
    void *context;
};

struct redis_link {
    struct redis_address address;
    const struct redis_link_terms *terms;
    struct breaker breaker;
    bool is_ready;
    struct quota_error failure; /* the latest */

    int lookup_fd; /* -1 unless its name is being looked up */
    struct redis_stream stream;
    bool is_in_cluster;
    struct list commands; /* sent, oldest first */
    int64_t now_ns, heard_ns;
    struct redis_command login, select, cluster, role, ping;
};

/* It connects at its first redis_link_prepare. Gives NULL if memory is short. */
struct redis_link *redis_link_create(const struct redis_address *address,
                                     const struct redis_link_terms *terms);

/* Fails the commands that are out. Accepts NULL. Its own callbacks must not call this. */
void redis_link_destroy(struct redis_link *link);

/* Whether it is ready, or connecting for the first time, so that commands should wait for it. */
bool redis_link_is_usable(const struct redis_link *link);

/* Queues a command on a ready link. False without memory, and `done` is then never called. */
bool redis_link_send(struct redis_link *link, struct redis_command *command, size_t count,
                     const char *const *words);

/* Ends the connection for a fault that a reply showed. */
void redis_link_fail(struct redis_link *link, const char *why);

/* Does what is due, and says what to poll for. Returns when it must be called again. */
int64_t redis_link_prepare(struct redis_link *link, int64_t now_ns, struct pollfd *polled);

/* Reads what the poll found, and calls back. */
void redis_link_serve(struct redis_link *link, int64_t now_ns, const struct pollfd *polled);

bool redis_reply_is_error(const redisReply *reply, const char *code);

#endif
