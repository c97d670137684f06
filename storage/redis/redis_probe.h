/* Asks Redis for its time, and for a sign that it has lost its data. */
#ifndef STORAGE_REDIS_REDIS_PROBE_H
#define STORAGE_REDIS_REDIS_PROBE_H

#include "storage/redis/redis.h"

struct redis_probe {
    int64_t now_us;
    int64_t since_us; /* when a node first found Redis empty; it changes only if data is lost */
    int64_t era;      /* the latest of any node: see quota/lease/lease_version.h */
};

/* `probe` is NULL after a failure. */
typedef void redis_probe_fn(void *context, const struct redis_probe *probe);

/* `done` is called once, perhaps before this returns. */
void redis_probe_send(struct redis *redis, int64_t era, redis_probe_fn *done, void *context);

#endif
