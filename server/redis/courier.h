/* The thread that carries lease orders and signals to Redis, and their replies back. Without
 * --redis there is none, and each function but the last accepts NULL. */
#ifndef SERVER_REDIS_COURIER_H
#define SERVER_REDIS_COURIER_H

#include "server/cluster/parked.h"
#include "server/site.h"

/* Turns the engine's leases on and fills in the host's `redis`. Call it before the quotas are
 * loaded. The caller owns *out, even after a failure. */
enum quota_status courier_open(struct site *site, struct courier **out, struct quota_error *err);

/* It does not wait for Redis. */
enum quota_status courier_start(struct courier *courier, struct quota_error *err);

/* Once no request is open. Returns the leases and pays the debts, if Redis answers promptly. */
void courier_close(struct courier *courier);

/* Has a request that lacks a lease finished and resumed, by its deadline at the latest. */
void courier_park(struct courier *courier, struct parked *parked);

#endif
