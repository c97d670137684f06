/* Signals that reach every node, through one stream in Redis. Each node applies the whole stream in
 * order, its own readings too, so all agree on which was the last. */
#ifndef STORAGE_REDIS_REDIS_SIGNALS_H
#define STORAGE_REDIS_REDIS_SIGNALS_H

#include "quota/engine/engine.h"
#include "storage/redis/redis.h"

/* Readings that wait to be sent. A newer one takes the place of the same source's last. */
#define REDIS_SIGNALS_MAX_UNSENT 1024

struct redis_signals;

/* Gives NULL if memory is short. */
struct redis_signals *redis_signals_create(struct redis *redis, struct engine *engine);

/* Call it after redis_destroy. Accepts NULL. */
void redis_signals_destroy(struct redis_signals *signals);

/* Queues a reading that the engine has taken. False if there is no room. Any thread may call it. */
bool redis_signals_post(struct redis_signals *signals, struct text name, struct text source,
                        int64_t value, int64_t now_ns);

/* Sends readings and fetches others' if there is news or `polls`, and no exchange is under way.
 * Call it at each turn of the client's loop, with quota time. */
void redis_signals_exchange(struct redis_signals *signals, bool polls, int64_t now_ns);

#endif
