/* An engine with a clock of its own, and short ways to talk to it. */
#ifndef TESTS_UNIT_QUOTA_RIG_H
#define TESTS_UNIT_QUOTA_RIG_H

#include "quota/base/instant.h"
#include "quota/engine/inspect.h"
#include "tests/support/test.h"

/* 2030-01-01T00:00:00Z */
#define RIG_START_NS (INT64_C(1893456000) * NS_PER_SEC)

struct rig {
    struct engine *engine;
    int64_t now_ns;
};

/* A check in few words. What is zero is left out. */
struct ask {
    const char *user, *group, *table, *server, *region;
    int64_t reads, writes, read_bytes, ttl_ms;
    enum mode mode;
    bool hold;
};

#define ASK(rig, ...) rig_ask((rig), (struct ask){__VA_ARGS__})
#define ADMITTED(rig, count, ...) rig_admitted((rig), (count), (struct ask){__VA_ARGS__})

/* Takes NULL for the default options. */
struct rig rig_open(const struct engine_options *options);
void rig_close(struct rig *rig);
void rig_advance(struct rig *rig, int64_t ms);

struct limit rig_limit(enum type type, const char *spelling);

/* Replaces the subject's quota. An override lasts an hour. */
void rig_put(struct rig *rig, const char *path, const struct limit *limits, size_t count);

/* With one limit on request_number, or with NULL none. */
void rig_set(struct rig *rig, const char *path, const char *spelling);

/* With only a weight. */
void rig_weigh(struct rig *rig, const char *path, int weight);

struct check rig_check(struct ask ask);
struct decision rig_ask(struct rig *rig, struct ask ask);
int rig_admitted(struct rig *rig, int count, struct ask ask);

/* A final settle with nothing stated. */
struct settle rig_settle_for(const struct decision *decision);
struct settlement rig_settle(struct rig *rig, struct settle settle);

enum quota_status rig_signal(struct rig *rig, const char *name, const char *source, int64_t reading,
                             int64_t *value);

struct engine_metrics rig_metrics(struct rig *rig);

#endif
