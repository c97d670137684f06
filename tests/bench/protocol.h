/* How checks are put to each kind of server, and how its replies are counted. */
#ifndef TESTS_BENCH_PROTOCOL_H
#define TESTS_BENCH_PROTOCOL_H

#include <stdint.h>
#include <stdio.h>

#include "quota/base/text.h"
#include "tests/bench/workload.h"

struct verdicts {
    int64_t admitted, refused;
};

struct protocol {
    /* Writes one request for count checks. `extra` is as each protocol says below. */
    void (*write)(FILE *out, const struct workload_check *checks, size_t count, const char *extra);
    /* Returns false if input is less than a reply, or else adds the reply's verdicts. An error
     * from the server, or anything after the reply, is fatal. */
    bool (*read)(struct text input, struct verdicts *verdicts);

    /* The rest may be left out. */
    bool is_pipelined;  /* each check has a reply of its own, and `read` counts those so far */
    const char *scheme; /* of the address where quotad serves it, unless that is HTTP's */
    /* Has whatever exchange must come first on a new connection. */
    void (*greet)(int socket, const char *extra);
    /* Fits a request to its connection. *calls starts at 0 on each. */
    void (*number)(char *request, size_t length, uint32_t *calls);
};

/* POST /v1/check, with an array if count is over 1. `extra` is more header lines. A check counts
 * only if its answer quotes a limit. */
extern const struct protocol protocol_quotad;

/* GET /v1/auth, whose answer must have a RateLimit header. `extra` is more header lines. */
extern const struct protocol protocol_auth;

/* GET /check?user=&table=&namespace=, answered by 200 or 429. `extra` is more header lines. */
extern const struct protocol protocol_query;

/* EVALSHA on three keys, answered by 1 or 0. `extra` is the script's digest. */
extern const struct protocol protocol_redis;

/* QUOTA.CHECK, and ShouldRateLimit with a stream for each check. `extra` is a token's secret. */
extern const struct protocol protocol_resp, protocol_grpc;

#endif
