/* Whether a node may stand for election while there is no leader. There is no I/O here, no clock
 * and no lock. */
#ifndef SERVER_ETCD_CANDIDACY_H
#define SERVER_ETCD_CANDIDACY_H

#include "server/etcd/keys.h"

/* What a node's quota.db holds. */
struct holding {
    struct position end;
    int64_t identity;
    bool has_acknowledged; /* its trail passes through the acknowledged position */
};

struct candidate {
    struct holding holding;
    int64_t epoch;          /* the highest that it has led or followed */
    int64_t rival_epoch;    /* the highest that it knows another node to have */
    bool has_followed;      /* its last role was a follower's */
    bool has_fixed_primary; /* it follows --primary, which may still be taking writes */
    bool has_met_trail;     /* as a primary with no trail, it met a node that has one */
    bool accepts_loss;      /* --promote */
};

/* Gives what to write to etcd with the leader key, but for the primary's own fields. It fails with
 * the reason why this node must not be the primary. */
enum quota_status candidacy_judge(const struct candidate *candidate,
                                  const struct acknowledged *acknowledged, struct acknowledged *out,
                                  struct quota_error *err);

#endif
