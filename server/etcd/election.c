#include "server/etcd/election.h"

#include <inttypes.h>
#include <unistd.h>

#include "server/cluster/fence.h"
#include "server/cluster/push_rules.h"
#include "server/etcd/acknowledge.h"

/* How often the keys are read while all is well. */
#define READ_MS 500
/* A follower tells etcd once it has been out of touch with its primary for this long, on top of the
 * silence that put it out of touch. A new primary is allowed that silence too. */
#define LOST_MS 1000
/* A node that has resigned leaves the others this long to be elected. So does one with --promote,
 * in case one of them can be elected with no loss. */
#define DEFER_MS 3000
/* A leader key that lasts this long is not one that a dead primary left behind. */
#define OUTLIVED_MS (INT64_C(2000) * SESSION_TTL_S)

static void note_vacancy(struct failover *failover, const struct quota_error *why)
{
    pthread_mutex_lock(&failover->mutex);
    bool is_news = strcmp(failover->vacancy.message, why->message) != 0;
    failover->vacancy = *why;
    pthread_mutex_unlock(&failover->mutex);
    if (is_news && why->message[0] != '\0')
        log_write(EVENT_no_primary, "%s", why->message);
}

/* The URL is "" for none. If the writer lane refuses the job, the next step tries again. */
static void follow(struct failover *failover, const char *url)
{
    struct quota_error ignored;

    if ((!roles_is_primary(&failover->roles) && strcmp(failover->followed_url, url) == 0) ||
        roles_follow(&failover->roles, url, failover->keys.acknowledged.identity, &ignored) !=
            QUOTA_OK)
        return;
    text_copy(failover->followed_url, text_of(url));
    failover->in_touch_ms = clock_steady_ms() + PUSH_RULES_SILENCE_MS;
    if (url[0] == '\0')
        return;
    failover->candidate.has_followed = true;
    log_write(EVENT_following, "the primary is at %s", url);
}

void election_step_down(struct failover *failover, const char *why)
{
    struct primary *primary = failover->roles.primary;

    acknowledge_close(failover, why);
    if (!roles_is_primary(&failover->roles))
        return;
    pthread_mutex_lock(&primary->mutex);
    failover->candidate.rival_epoch = primary->self.rival_epoch;
    failover->candidate.has_met_trail |= primary->fence == FENCE_EMPTY;
    pthread_mutex_unlock(&primary->mutex);
    follow(failover, "");
    if (!roles_is_primary(&failover->roles))
        log_write(EVENT_demoted, "this node is no longer the primary: %s", why);
}

void election_follow_successor(struct failover *failover)
{
    char successor[NODE_URL_SIZE];
    struct quota_error why;

    if (!roles_is_primary(&failover->roles) ||
        fence_describe(failover->roles.primary, &why, successor) == FENCE_NONE ||
        successor[0] == '\0')
        return;
    election_step_down(failover, "another has been elected");
    follow(failover, successor);
}

/* The role goes before the key, so that this node never has the one without knowing of the other.
 */
static enum quota_status resign(struct failover *failover, const char *why, struct quota_error *err)
{
    election_step_down(failover, why);
    failover->stands_at_ms = clock_steady_ms() + DEFER_MS;
    return keys_resign(&failover->keys, err);
}

/* With only one other node, that would be just as cut off if it were the primary. */
static bool is_cut_off(const struct keys *keys)
{
    for (size_t i = 0; i < keys->other_count; i++) {
        if (keys->others[i].lost_epoch != keys->acknowledged.epoch)
            return false;
    }
    return keys->other_count > 1;
}

/* Gives NULL if there is no reason. */
static const char *reason_to_resign(const struct failover *failover, const struct holding *holding)
{
    int64_t identity = failover->keys.acknowledged.identity;
    enum fence fence = failover->roles.primary->fence;

    if (fence == FENCE_EMPTY || (identity != 0 && holding->identity != identity))
        return "its quota.db does not have the cluster's trail";
    if (fence == FENCE_REPLACED)
        return "a node has a later primary";
    return is_cut_off(&failover->keys) ? "none of the other nodes hears from it" : NULL;
}

static enum quota_status take_office(struct failover *failover, struct quota_error *err)
{
    const struct acknowledged *elected = &failover->keys.acknowledged;
    struct quota_error why;

    acknowledge_open(failover);
    if (roles_lead(&failover->roles, elected, &failover->before_election, &why) != QUOTA_OK) {
        quota_describe(&why, "this node was elected, but cannot be the primary: %s", why.message);
        note_vacancy(failover, &why);
        follow(failover, "");
        return resign(failover, why.message, err);
    }
    failover->followed_url[0] = '\0';
    failover->candidate = (struct candidate){.epoch = elected->epoch};
    note_vacancy(failover, &(struct quota_error){""});
    log_write(EVENT_promoted,
              "this node is the primary of epoch %" PRId64 ", from revision %" PRId64,
              elected->epoch, elected->position.revision);
    return QUOTA_OK;
}

/* A primary whose database cannot be read keeps its place: that is usually a lock, and brief. */
static enum quota_status lead(struct failover *failover, bool is_due, struct quota_error *err)
{
    struct keys *keys = &failover->keys;
    struct holding holding;

    if (roles_read_holding(failover->reader, keys->acknowledged.position, &holding, err) !=
        QUOTA_OK)
        return keys_read(keys, true, err);
    const char *why = reason_to_resign(failover, &holding);
    return why != NULL ? resign(failover, why, err)
                       : acknowledge_advance(failover, &holding, is_due, err);
}

/* A node that listens on every address has no URL of its own. The others most likely reach it the
 * way that etcd does, or by its name if etcd runs on this host. */
static void describe_self(const struct failover *failover, struct leader *out)
{
    const struct membership *membership = &failover->roles.server_context->membership;
    const char *address = etcd_client_address(failover->keys.client);
    struct node_url url;

    *out = (struct leader){.lease = failover->announced_lease};
    text_copy(out->id, text_of(membership->node_id));
    (void)node_url_parse(text_of(membership->url), &url, &(struct quota_error){""});
    if (strcmp(url.host, "0.0.0.0") == 0 || strcmp(url.host, "::") == 0) {
        if (text_starts_with(text_of(address), "127.") || strcmp(address, "::1") == 0)
            (void)gethostname(url.host, sizeof url.host - 1);
        else
            text_copy(url.host, text_of(address));
    }
    node_url_format(&url, out->url);
}

static enum quota_status judge_self(struct failover *failover, struct acknowledged *next,
                                    struct quota_error *err)
{
    const struct keys *keys = &failover->keys;
    struct candidate candidate = failover->candidate;

    candidate.accepts_loss =
        failover->may_promote && clock_steady_ms() >= failover->vacant_since_ms + DEFER_MS;
    for (size_t i = 0; i < keys->other_count; i++) {
        if (keys->others[i].epoch > candidate.rival_epoch)
            candidate.rival_epoch = keys->others[i].epoch;
    }
    TRY(roles_read_holding(failover->reader, keys->acknowledged.position, &candidate.holding, err));
    TRY(candidacy_judge(&candidate, &keys->acknowledged, next, err));
    text_copy(next->primary_id, text_of(keys->own_id));
    next->is_primary_ephemeral = failover->roles.server_context->options->ephemeral;
    return QUOTA_OK;
}

static enum quota_status fill_vacancy(struct failover *failover, struct quota_error *err)
{
    struct keys *keys = &failover->keys;
    struct acknowledged next;
    struct quota_error why;
    struct leader self;

    if (failover->vacant_since_ms == 0)
        failover->vacant_since_ms = clock_steady_ms();
    /* While a cluster moves onto etcd, the primary that it had carries on. */
    if (keys->acknowledged.modified != 0 || !failover->candidate.has_fixed_primary)
        follow(failover, "");
    if (failover->is_stopping || clock_steady_ms() < failover->stands_at_ms)
        return QUOTA_OK;
    if (judge_self(failover, &next, &why) != QUOTA_OK) {
        note_vacancy(failover, &why);
        return QUOTA_OK;
    }
    describe_self(failover, &self);
    failover->before_election = keys->acknowledged;
    return keys_campaign(keys, &self, &next, err);
}

/* An operator who has just lost the primary may start a node with --promote before the lease has
 * lapsed, so the key alone does not show that there is a primary. */
static bool is_leader_alive(struct failover *failover)
{
    if (failover->led_since_ms == 0)
        failover->led_since_ms = clock_steady_ms();
    return follower_is_in_touch(failover->roles.follower) ||
           clock_steady_ms() - failover->led_since_ms >= OUTLIVED_MS;
}

static void follow_leader(struct failover *failover)
{
    const struct leader *leader = &failover->keys.leader;
    bool has_own_id = strcmp(leader->id, failover->keys.own_id) == 0;
    struct quota_error why = {""};

    if (has_own_id)
        quota_describe(&why,
                       "the primary in etcd has this node's id, %s; if that is its last run, it "
                       "lapses within %d s, and otherwise give each node a --node-id of its own",
                       leader->id, SESSION_TTL_S);
    else if (is_leader_alive(failover))
        failover->may_promote = false;
    note_vacancy(failover, &why);
    follow(failover, has_own_id ? "" : leader->url);
}

static bool has_leader_key(const struct failover *failover)
{
    const struct leader *leader = &failover->keys.leader;
    return leader->created != 0 && leader->lease == failover->announced_lease;
}

/* Keeps this node's own key up to date, and says whether it hears from a primary. */
static enum quota_status announce(struct failover *failover, bool *is_in_touch,
                                  struct quota_error *err)
{
    const struct cluster_host *cluster = &failover->roles.server_context->host.cluster;
    const struct live_node *last = &failover->announced;
    int64_t lease = failover->session.lease;
    struct cluster_status status;

    cluster->status(cluster->context, &status);
    *is_in_touch = !status.is_follower || status.is_in_touch;
    if (*is_in_touch || failover->followed_url[0] == '\0')
        failover->in_touch_ms = clock_steady_ms();
    if (status.epoch > failover->candidate.epoch)
        failover->candidate.epoch = status.epoch;

    struct live_node self = {.identity = status.identity, .epoch = status.epoch};
    if (clock_steady_ms() - failover->in_touch_ms >= LOST_MS)
        self.lost_epoch = failover->keys.acknowledged.epoch;
    /* The key can go while the lease lasts: by hand, or with another node that has this id. */
    bool has_key = lease == failover->announced_lease && failover->keys.is_member;
    if (lease == 0 || (has_key && self.identity == last->identity && self.epoch == last->epoch &&
                       self.lost_epoch == last->lost_epoch))
        return QUOTA_OK;
    TRY(keys_announce(&failover->keys, &self, lease, err));
    failover->announced = self;
    failover->announced_lease = lease;
    return QUOTA_OK;
}

/* Acts on keys that have just been read. */
static enum quota_status settle(struct failover *failover, struct quota_error *err)
{
    if (!has_leader_key(failover))
        election_step_down(failover, "its lease in etcd has lapsed");
    if (failover->keys.leader.created == 0 && !roles_is_primary(&failover->roles))
        TRY(fill_vacancy(failover, err));
    if (failover->keys.leader.created == 0)
        return QUOTA_OK;

    failover->vacant_since_ms = 0;
    if (!has_leader_key(failover)) {
        follow_leader(failover);
        return QUOTA_OK;
    }
    if (roles_is_primary(&failover->roles) || failover->is_stopping)
        return QUOTA_OK;
    failover->may_promote = false;
    /* If it has the key and is deferring, its resignation did not get through. */
    return clock_steady_ms() < failover->stands_at_ms ? keys_resign(&failover->keys, err)
                                                      : take_office(failover, err);
}

/* A follower of a live leader has no use for the members, of which there may be a thousand. */
static enum quota_status read_keys(struct failover *failover, struct quota_error *err)
{
    TRY(keys_read(&failover->keys, false, err));
    if (failover->keys.leader.created != 0 && !has_leader_key(failover))
        return QUOTA_OK;
    return keys_read(&failover->keys, true, err);
}

enum quota_status election_step(struct failover *failover, struct quota_error *err)
{
    bool is_in_touch = false;

    /* A node that is stopping has given its lease up, and only looks for its successor. */
    if (!failover->is_stopping || roles_is_primary(&failover->roles)) {
        TRY(session_check(&failover->session, err));
        TRY(announce(failover, &is_in_touch, err));
    }
    /* After a failure, the keys in memory may have been only partly read. */
    bool is_stale = !failover->status.is_up;
    bool is_due = is_stale || !is_in_touch || clock_steady_ms() >= failover->read_at_ms;
    if (is_due)
        failover->read_at_ms = clock_steady_ms() + READ_MS;

    if (roles_is_primary(&failover->roles) && has_leader_key(failover) && !is_stale)
        TRY(lead(failover, is_due, err));
    else if (!is_due)
        return QUOTA_OK;
    else
        TRY(read_keys(failover, err));
    return settle(failover, err);
}
