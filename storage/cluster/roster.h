/* cluster.db: this node's role and epoch, and the followers. It is apart from quota.db so that
 * restoring a backup of the quotas forgets no node and lowers no epoch. A lone server has none.
 * One thread at a time may use a roster. */
#ifndef STORAGE_CLUSTER_ROSTER_H
#define STORAGE_CLUSTER_ROSTER_H

#include "storage/audit/audit.h"
#include "storage/cluster/tenure.h"

struct roster_self {
    bool is_follower;
    int64_t epoch;       /* 0 until saved, and on a follower until its copy is the cluster's */
    int64_t rival_epoch; /* the highest that this primary has met in its cluster */
    bool is_copy_empty;  /* the primary has confirmed that an empty copy is the right one */
};

/* A follower knows the others by id alone, with "" for their URL. */
struct roster_node {
    const char *id, *url;
    int64_t key;
    struct position confirmed;
    struct tenure tenure;
};

struct roster;

/* Touches no file. The caller owns *out, which is NULL after a failure. */
enum quota_status roster_create(const char *path, struct roster **out, struct quota_error *err);

/* Accepts NULL. */
void roster_destroy(struct roster *roster);

/* A missing file reads as zeroed, with no nodes. */
enum quota_status roster_read_self(struct roster *roster, struct roster_self *out,
                                   struct quota_error *err);

typedef enum quota_status roster_visit_fn(void *context, const struct roster_node *node,
                                          struct quota_error *err);

/* Shows the nodes by id. */
enum quota_status roster_read_nodes(struct roster *roster, roster_visit_fn *visit, void *context,
                                    struct quota_error *err);

/* Saves durably, and makes the file if need be. If `nodes` is NULL, the saved ones stay. */
enum quota_status roster_save(struct roster *roster, const struct roster_self *self,
                              const struct roster_node *nodes, size_t count,
                              struct quota_error *err);

#endif
