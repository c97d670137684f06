#include "server/etcd/candidacy.h"

#include <inttypes.h>

static int64_t greater(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

static enum quota_status check_nothing_is_lost(const struct candidate *candidate,
                                               const struct acknowledged *acknowledged,
                                               struct quota_error *err)
{
    if (!candidate->holding.has_acknowledged)
        return quota_fail(err, QUOTA_CONFLICT,
                          "this node lacks the acknowledged revision %" PRId64
                          "; start a node that has it, such as %s, or to accept the loss, restart "
                          "one with --promote",
                          acknowledged->position.revision, acknowledged->primary_id);
    /* That happens when etcd was restored, or a node was promoted without it. */
    if (candidate->rival_epoch > greater(acknowledged->epoch, candidate->epoch))
        return quota_fail(err, QUOTA_CONFLICT,
                          "another node has epoch %" PRId64
                          ", which etcd does not know of; start that with --etcd, or to accept the "
                          "loss of its writes, restart this one with --promote",
                          candidate->rival_epoch);
    /* Until etcd has a position, only the last primary knows what has been acknowledged. */
    if ((acknowledged->modified == 0 && candidate->has_followed) ||
        (acknowledged->identity == 0 && candidate->has_fixed_primary))
        return quota_fail(err, QUOTA_CONFLICT,
                          "etcd has no position for this cluster yet; start its last primary with "
                          "--etcd, or if that is lost, restart a follower with --promote");
    if (candidate->has_met_trail && candidate->holding.end.id == 0)
        return quota_fail(err, QUOTA_CONFLICT, "this node has no quotas, and another has");
    return QUOTA_OK;
}

enum quota_status candidacy_judge(const struct candidate *candidate,
                                  const struct acknowledged *acknowledged, struct acknowledged *out,
                                  struct quota_error *err)
{
    const struct holding *holding = &candidate->holding;

    if (!candidate->accepts_loss)
        TRY(check_nothing_is_lost(candidate, acknowledged, err));
    else if (holding->end.id == 0 && (acknowledged->identity != 0 || candidate->has_met_trail))
        return quota_fail(err, QUOTA_CONFLICT,
                          "this node has no copy of the quotas, so as the primary it would erase "
                          "them everywhere; promote another");

    *out = *acknowledged;
    out->epoch =
        greater(acknowledged->epoch, greater(candidate->epoch, candidate->rival_epoch)) + 1;
    /* Otherwise the position stays, so that every node which could be elected before still can. */
    if (!holding->has_acknowledged || acknowledged->identity == 0) {
        out->position = holding->end;
        out->identity = holding->identity;
    }
    return QUOTA_OK;
}
