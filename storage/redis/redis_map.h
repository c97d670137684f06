/* Which server has a key: the only one, the one that the sentinels name, or its slot's owner. */
#ifndef STORAGE_REDIS_REDIS_MAP_H
#define STORAGE_REDIS_REDIS_MAP_H

#include "storage/redis/redis_link.h"

#define REDIS_MAX_LINKS 256
#define REDIS_SLOTS 16384

struct redis_map {
    const struct redis_url *url;
    struct redis_credentials credentials;
    struct redis_link_terms server_terms, sentinel_terms;
    /* First those of the URL, which stay. A place that is free is NULL. */
    struct redis_link *links[REDIS_MAX_LINKS];
    size_t link_end;
    uint8_t owners[REDIS_SLOTS]; /* places in links */

    /* A link has become ready or has failed. */
    void (*changed)(void *context, struct redis_link *link);
    void *context;

    struct redis_command discovery; /* CLUSTER SLOTS, or the question to a sentinel */
    bool is_discovering, has_discovered, has_moved;
    size_t asked_place;
    int64_t discovery_due_ns;
    struct quota_error discovery_failure; /* "" unless the sentinels name no primary */
};

/* Set `changed` and `context`, and zero the rest. Call redis_map_clear after it, either way. */
bool redis_map_init(struct redis_map *map, const struct redis_url *url, int64_t timeout_ns);
void redis_map_clear(struct redis_map *map);

unsigned redis_map_slot(const char *key);

/* The usable link to ask about a slot, or NULL. */
struct redis_link *redis_map_route(const struct redis_map *map, unsigned slot);

/* Follows a MOVED or ASK error that came from a link. NULL if it names no usable server. */
struct redis_link *redis_map_redirect(struct redis_map *map, const struct redis_link *from,
                                      const redisReply *error);

/* Asks where the keys are if that is due, and drops the links that have none. Do not call it
 * from a callback. Returns when it must be called again. */
int64_t redis_map_review(struct redis_map *map, int64_t now_ns);

/* Why some keys are out of reach: NULL if none are, and "" while that is not yet known. */
const char *redis_map_fault(const struct redis_map *map);

#endif
