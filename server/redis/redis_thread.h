/* The thread that carries lease orders and signals to Redis, and their replies back. Without
 * --redis there is none, and each function accepts NULL. */
#ifndef SERVER_REDIS_REDIS_THREAD_H
#define SERVER_REDIS_REDIS_THREAD_H

#include "server/server_context.h"

/* Turns the engine's leases on and fills in the host's `redis`. Call it before the quotas are
 * loaded. The caller owns *out, even after a failure. */
enum quota_status redis_thread_open(struct server_context *server_context,
                                    struct redis_thread **out, struct quota_error *err);

/* Starts the thread, which connects to Redis in its own time. */
enum quota_status redis_thread_start(struct redis_thread *redis_thread, struct quota_error *err);

/* The writer lane calls this after each catch-up, when the node has all of its primary's trail. */
void redis_thread_note_catch_up(const struct server_context *server_context);

/* Call it once no request is open. It returns the leases and pays the debts, if Redis answers
 * promptly. */
void redis_thread_close(struct redis_thread *redis_thread);

#endif
