/* What a follower decides about a push. There is no I/O here, no clock and no lock.
 *
 * A push that timed out may still arrive, at any time and more than once. So each must quote the
 * turn from the follower's latest receipt, and taking one moves the turn on. */
#ifndef SERVER_CLUSTER_INTAKE_H
#define SERVER_CLUSTER_INTAKE_H

#include "api/cluster/node_message.h"

/* After this long without a push, a follower registers again. */
#define INTAKE_SILENCE_MS 3000

struct intake {
    int64_t epoch; /* the highest that it has followed */
    int64_t key;
    int64_t turn;
    bool is_copy_empty; /* rightly so, by the last push that it took */
    /* Its copy came from its cluster, so it keeps it against any other. A node that has no
     * cluster.db is not bound, even if it has a trail, until a whole copy has replaced that. */
    bool is_bound;
};

enum intake_verdict {
    INTAKE_LOWER_EPOCH, /* from a primary that has been replaced: refuse it */
    INTAKE_STRANGER,    /* from a server that it has not registered with: refuse it */
    INTAKE_ERASURE,     /* from a primary that has lost its data, it seems: refuse it */
    INTAKE_FOREIGN,     /* it would replace the copy by another cluster's: refuse it */
    INTAKE_IGNORE,      /* only a question, or late: give a receipt */
    INTAKE_CONFIRM,     /* the copy is complete as it is: take it without writing */
    INTAKE_STORE,
};

/* For a follower that is starting. */
struct intake intake_start(int64_t epoch, bool is_copy_empty, uint64_t random);

enum intake_verdict intake_judge(const struct intake *intake, const struct push *push,
                                 const struct copy *copy);

/* Call it before acting on the last two verdicts. */
void intake_take(struct intake *intake, const struct push *push, const struct copy *copy);

/* Call it once a last batch is stored or confirmed. */
void intake_complete(struct intake *intake);

/* The epoch to save and to register with. It is 0 while the copy may still be given up, which is
 * how a restart and the primary know that. */
int64_t intake_bound_epoch(const struct intake *intake);

/* The identity to tell others. A trail in a copy that should be empty is only an edit in SQL. */
int64_t intake_identity(const struct intake *intake, int64_t identity_of_copy);

#endif
