/* What the API needs from the process that hosts it. The host fills this in once, before the first
 * request. Any thread may call any function, unless its comment says otherwise. */
#ifndef API_CORE_HOST_H
#define API_CORE_HOST_H

#include "api/core/cluster.h"
#include "quota/engine/engine.h"
#include "storage/audit/verify.h"

struct archive;
struct check_service;
struct metrics;

/* What the server has seen of its audit trail. */
struct audit_state {
    struct chain_head lost; /* its id is 0 unless the trail has gone back since the last run */
    bool is_verified;       /* at least once; the rest is of the latest time */
    int64_t verified_ms;
    struct verification verification;
};

/* How the engine's copy of the quota table stands. */
struct reload_state {
    int64_t revision;                 /* the latest that is in force */
    char seal[SEAL_SIZE];             /* of that revision; "" until it has one */
    int64_t at_ms;                    /* when quotas were last taken from the table */
    int64_t skipped_rows;             /* that cannot be used, as of then */
    struct quota_error first_skipped; /* the first of them and why; "" if there are none */
    struct quota_error failure;       /* why the latest attempt failed; "" if it did not */
    struct audit_state audit;
};

struct host {
    struct engine *engine;
    struct check_service *checks;
    struct metrics *metrics;
    struct archive *archive; /* NULL if history is off */
    int64_t started_ms;
    const char *time_zone; /* its name */
    struct cluster_host cluster;
    struct redis_host redis;

    void *context; /* for each function below */

    /* Moves the manual clock and returns its new time. NULL with a real clock. */
    int64_t (*advance_clock_ns)(void *context, int64_t by_ns);

    /* Puts in force whatever has been committed. Only on the writer lane, outside a transaction. */
    enum quota_status (*catch_up)(void *context, struct quota_error *err);

    void (*reload_state)(void *context, struct reload_state *out);

    /* False once the process has been told to stop. */
    bool (*is_ready)(void *context);
};

#endif
