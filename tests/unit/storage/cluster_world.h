/* Three nodes and a lone engine, with one real quota.db, a real usage.db for each node, and the
 * real script in a real Redis. Its tests take counters_start and counters_stop as their group's
 * set-up. */
#ifndef TESTS_UNIT_STORAGE_CLUSTER_WORLD_H
#define TESTS_UNIT_STORAGE_CLUSTER_WORLD_H

#include <inttypes.h>
#include <stdio.h>

#include "storage/usage/balances.h"
#include "tests/support/rng.h"
#include "tests/unit/storage/counters.h"
#include "tests/unit/storage/fixture.h"

#define NODES 3
#define USERS 2
#define HOUR_MS INT64_C(3600000)
/* Long enough for a view to go stale and for a lease to go back. */
#define PAUSE_MS 1100
#define TELL(...) (void)fprintf(world.story, __VA_ARGS__)

typedef void action_fn(void);

/* A check that is yet to be settled, as a node and as the lone engine know it. */
struct held {
    struct decision at_node, at_lone;
    size_t user;
    bool was_behind; /* on a reset, at the check */
};

struct node {
    struct held held;
    int64_t resets; /* that it has heard of */
    struct engine *engine;
    struct refresh *refresh;
    struct balances *balances;
    const char *file;
    int run;
    bool is_stale; /* it hears of no write */
};

/* What may happen in a world. */
struct kind {
    bool has_gaps; /* limits may be removed, blocked or overridden */
    bool has_scopes, has_settles;
    bool is_smooth, is_fixed; /* all limits are; or else each is either */
    action_fn *faults[5];
};

struct world {
    struct rng rng;
    struct kind kind;
    struct node nodes[NODES];
    int runs;
    int64_t resets;
    int64_t epoch, skew_ms; /* of Redis's clock */
    bool is_redis_down;
    const char *backups[2];
    /* What a node knew of a lost counter is in whole tokens, so each loss may cost one. */
    int64_t slack;
    /* Use that a node brought to a counter may fade more slowly than on a lone engine. */
    bool fades_slower, may_keep_more[USERS];
    /* An engine takes the subjects of one write in turn, and the use that a cut cannot hold may
     * take its rate of fading from a limit on the way. A counter sees only where the write ends. */
    bool fades_otherwise;
    long compared, refused, refunded;
    FILE *story;
    char *story_text;
    size_t story_length;
};

extern struct world world;
extern const char *const users[USERS], *const servers[NODES];

/* Starts the random numbers afresh, for worlds of this kind. */
void seed_worlds(struct kind kind);

int64_t now_ns(void);
void spread_writes(void);

/* A few seconds of probes and of pushes, in which nodes that saw different restores agree again. */
void exchange_heartbeats(void);

void run_for(int64_t ms);
struct decision ask_node(const struct node *node, struct ask ask);
struct ask ask_at(const struct node *node, const char *user, enum mode mode, int64_t reads);
void look(const struct node *node);
bool settle_for(struct engine *engine, const struct decision *decision, int64_t reads);
void put_any_quota(const char *path);
void reset_subject(const char *path);
void restart_node(struct node *node);
void reunite(void);

/* The trail that it replaces becomes the next backup, so the next restore undoes this one. A
 * promotion is the same to a counter, since the new primary may lack the last writes. */
void restore_or_promote(void);

void flush_redis(void);
void open_world(void);
void close_world(void);

#endif
