/* The load generator: one thread, with one request in flight on each connection. */
#ifndef TESTS_BENCH_LOAD_H
#define TESTS_BENCH_LOAD_H

#include "tests/bench/figures.h"
#include "tests/bench/protocol.h"

/* A stretch of load ends at whichever bound comes first. */
struct stretch {
    int connections;
    int64_t ms, checks;
};

struct tally {
    struct verdicts verdicts;
    int64_t elapsed_ns;
    int64_t p99_ns;       /* of a request */
    int64_t server_ns;    /* the server's CPU time; load_run leaves it to its caller */
    int64_t load_busy_ns; /* spent sending and reading, rather than waiting */
};

struct load;

/* Writes all the requests in advance, `batch` checks to each. `extra` goes to protocol->write. */
struct load *load_create(const struct workload *workload, const struct protocol *protocol,
                         size_t batch, const char *extra);

/* Accepts NULL. */
void load_destroy(struct load *load);

/* Connects, sends requests from where the last run left off, and disconnects. Every reply must
 * hold a verdict for each of its checks. */
struct tally load_run(struct load *load, const char *endpoint, struct stretch stretch);

/* A load below saturation, whose requests fall due at an even rate whatever the server does. Each
 * is timed from when it was due, so a stall counts against all that it held up, sent or not. */
struct pacer;

struct pacer *pacer_start(struct load *load, const char *endpoint, int connections,
                          int64_t requests_per_sec);

/* Sends all that is due and reads what has come. It waits only while every connection is taken, so
 * call it in a tight loop. The latencies of the requests that it sends go to `latencies`, which may
 * be NULL, and which must last until pacer_stop. */
void pacer_turn(struct pacer *pacer, struct histogram *latencies);

/* Puts off all that is not yet sent by so many milliseconds. It reads the replies that are owed,
 * then sleeps through most of that time. */
void pacer_rest(struct pacer *pacer, int64_t ms);

/* Reads the last replies, disconnects and frees. */
struct verdicts pacer_stop(struct pacer *pacer);

#endif
