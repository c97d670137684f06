/* Lease orders carried out by the real script in a real Redis, one at a time and at a given time.
 */
#ifndef TESTS_UNIT_STORAGE_COUNTERS_H
#define TESTS_UNIT_STORAGE_COUNTERS_H

#include "quota/engine/lease.h"
#include "tests/unit/quota/rig.h"

/* A group's setup and teardown. */
int counters_start(void **state);
int counters_stop(void **state);

/* Empties Redis. */
void counters_flush(void);

/* The fields of a user's daily counter of requests. */
const char *counters_show(const char *user);

/* An engine that has a store. */
struct rig counters_open_node(int64_t nodes);

struct lease_reply counters_visit(int node, const struct lease_order *order, int64_t now_ns);

#endif
