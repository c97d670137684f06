/* Which nodes were in the cluster and when, so that a sum over nodes can name those that it lacks.
 *
 * Every node keeps its own list, since any may become the primary. Any thread may call any
 * function, and none but the last two waits for the disk. */
#ifndef STORAGE_HISTORY_MEMBERS_H
#define STORAGE_HISTORY_MEMBERS_H

#include "quota/counting/totals.h"

#define MEMBER_ID_SIZE 65
/* Past so many, the oldest membership that has ended is forgotten. */
#define MEMBERS_MAX 20000
/* The end of a membership that lasts, and the start of one that began at an unknown time. */
#define MEMBER_STILL QUOTA_MAX
#define MEMBER_EVER INT64_C(0)

struct membership_record {
    char id[MEMBER_ID_SIZE];
    struct span span; /* its end is included */
    bool is_self;     /* this folder's node had the id */
    bool is_stored;
};

struct db;
struct members;

/* NULL without memory. */
struct members *members_create(void);

/* Accepts NULL. */
void members_destroy(struct members *members);

/* Notes that the cluster is now this node and these others. A follower cannot tell since when those
 * of its first list have been members, which `is_told` allows for. */
void members_note(struct members *members, const char *self, const char *const *others,
                  size_t count, bool is_told, int64_t now_sec);

/* The visitor must be quick. */
void members_list(struct members *members,
                  void (*visit)(void *context, const struct membership_record *record),
                  void *context);

/* Adds what the file has. Call it once. */
enum quota_status members_load(struct members *members, struct db *db, struct quota_error *err);

/* Writes what has changed, or with `all` everything, in the open transaction. */
enum quota_status members_store(struct members *members, struct db *db, bool all,
                                struct quota_error *err);

#endif
