/* The --poll-slots threads that serve `?nodes=all`, each one request at a time. A slot starts when
 * it is first needed. Any thread may submit. */
#ifndef SERVER_CLUSTER_FANOUT_POOL_H
#define SERVER_CLUSTER_FANOUT_POOL_H

#include "server/cluster/parked.h"
#include "server/cluster/primary.h"

/* Requests that may wait for a slot. One more gets a 503. */
#define FANOUT_POOL_QUEUE_LENGTH 64

struct fanout_pool;

/* The caller owns *out, which is NULL after a failure. */
enum quota_status fanout_pool_create(struct primary *primary, struct fanout_pool **out,
                                     struct quota_error *err);

/* Has a request that has a node query answered, and then resumed. */
void fanout_pool_submit(struct fanout_pool *pool, struct parked *parked);

/* Closing cuts every fanout short and refuses later requests. Both functions accept NULL. */
void fanout_pool_close(struct fanout_pool *pool);
void fanout_pool_destroy(struct fanout_pool *pool);

#endif
