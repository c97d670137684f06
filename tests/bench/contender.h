/* A limiter that can be measured: a server, or the engine in this process. */
#ifndef TESTS_BENCH_CONTENDER_H
#define TESTS_BENCH_CONTENDER_H

#include "tests/bench/load.h"
#include "tests/support/process.h"

/* A contender that has been started. */
struct entrant {
    struct process *server; /* with the two fields below, or else NULL and `direct` */
    char *endpoint;
    struct load *load;
    struct direct *direct;
};

struct contender {
    const char *name, *title;
    struct entrant (*start)(const struct contender *contender, const struct workload *workload);
    size_t batch;    /* 0 for single checks */
    bool is_cluster; /* its limits have cluster scope */
    bool has_plans;  /* its subjects have their limits from plans */
    bool is_refused; /* each user has spent their limit before the rounds begin */
    bool holds;      /* for start_engine: each check takes a ticket, and settles it */
    /* The rest is for start_quotad. */
    bool over_unix, with_tokens;
    bool has_two_threads;            /* on two cores */
    const struct protocol *protocol; /* NULL for POST /v1/check */
    enum server_limit server_limit;  /* with one, there are only 10,000 users */
    const char *const *flags;
};

struct entrant start_nginx(const struct contender *contender, const struct workload *workload);
struct entrant start_haproxy(const struct contender *contender, const struct workload *workload);
struct entrant start_redis(const struct contender *contender, const struct workload *workload);
struct entrant start_quotad(const struct contender *contender, const struct workload *workload);
struct entrant start_engine(const struct contender *contender, const struct workload *workload);

/* Starts it on the server's core. */
struct entrant contender_start(const struct contender *contender, const struct workload *workload);

/* Fails unless a low limit at each tier in turn admits its amount and refuses the rest. */
void contender_prove(const struct contender *contender);

/* A server is paused except in here, so that its chores take no time from another's round. */
struct tally entrant_run(struct entrant *entrant, struct stretch stretch);

/* Lets a server do the chores that fell due while it was paused. Otherwise a turn would pay for
 * those of a whole round. */
void entrant_catch_up(struct entrant *entrant);

void entrant_stop(struct entrant *entrant);

#endif
