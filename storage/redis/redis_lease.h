/* Carries lease orders to their counters in Redis. */
#ifndef STORAGE_REDIS_REDIS_LEASE_H
#define STORAGE_REDIS_REDIS_LEASE_H

#include "quota/engine/lease.h"
#include "storage/redis/redis.h"

/* In place of a time: Redis's own clock, which all nodes then share. */
#define REDIS_OWN_TIME INT64_C(-1)

struct redis_buyer {
    struct redis *redis;
    char id[17]; /* of this run of this node, whose serials it tells from all others */
    void (*deliver)(void *context, const struct lease_reply *reply);
    void *context;
    /* How long Redis is known to have served this release. Counters that 0.1 left are looked for
     * until they would have refilled. */
    int64_t age_us;
};

/* The reply is delivered once, perhaps before this returns. */
void redis_lease_order(const struct redis_buyer *buyer, const struct lease_order *order,
                       int64_t now_us);

#endif
