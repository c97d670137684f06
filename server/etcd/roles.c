#include "server/etcd/roles.h"

#include <inttypes.h>

#include "server/cluster/primary_timer.h"
#include "server/jobs/lanes.h"

struct change {
    const struct roles *roles;
    /* NULL only waits for the lane. */
    enum quota_status (*make)(const struct change *change, struct store *writer);
    const struct acknowledged *elected, *before;
    const char *url;
    int64_t cluster_identity;
    struct quota_error *err;

    pthread_mutex_t mutex;
    pthread_cond_t ended;
    bool has_ended;
    enum quota_status status;
};

static void end(struct change *change, enum quota_status status)
{
    pthread_mutex_lock(&change->mutex);
    change->status = status;
    change->has_ended = true;
    pthread_cond_signal(&change->ended);
    pthread_mutex_unlock(&change->mutex);
}

static bool run(void *context, struct store *writer)
{
    struct change *change = context;
    end(change, change->make == NULL ? QUOTA_OK : change->make(change, writer));
    return true;
}

static void abandon(void *context, const char *why)
{
    struct change *change = context;
    end(change, quota_fail(change->err, QUOTA_FULL, "%s", why));
}

static enum quota_status run_on_writer(struct change change)
{
    struct job job = {.run = run, .abandon = abandon, .context = &change};

    pthread_mutex_init(&change.mutex, NULL);
    pthread_cond_init(&change.ended, NULL);
    if (!lanes_submit(change.roles->server_context->lanes, LANE_WRITER, &job))
        abandon(&change, "too many requests are waiting for the database");
    pthread_mutex_lock(&change.mutex);
    while (!change.has_ended)
        pthread_cond_wait(&change.ended, &change.mutex);
    pthread_mutex_unlock(&change.mutex);
    pthread_cond_destroy(&change.ended);
    pthread_mutex_destroy(&change.mutex);
    return change.status;
}

static enum quota_status read_trail(struct store *store, struct position acknowledged,
                                    struct holding *out, struct quota_error *err)
{
    TRY(audit_position(store, &out->end, err));
    TRY(audit_identity(store, &out->identity, err));
    return audit_passes(store, acknowledged, &out->has_acknowledged, err);
}

enum quota_status roles_read_holding(struct store *store, struct position acknowledged,
                                     struct holding *out, struct quota_error *err)
{
    TRY(store_read_begin(store, err));
    enum quota_status status = read_trail(store, acknowledged, out, err);
    store_read_end(store);
    return status;
}

/* The trail is read again, since a push may have replaced it since the node stood for election. */
static enum quota_status lead(const struct change *change, struct store *writer)
{
    const struct roles *roles = change->roles;
    const struct host *host = &roles->server_context->host;
    const struct acknowledged *before = change->before;
    struct roster_node predecessor = {
        .id = before->primary_id, .url = "", .tenure.is_ephemeral = before->is_primary_ephemeral};
    struct holding holding;

    follower_follow(roles->follower, "");
    TRY(roles_read_holding(writer, change->elected->position, &holding, change->err));
    if (!holding.has_acknowledged)
        return quota_fail(change->err, QUOTA_CONFLICT,
                          "it lacks the acknowledged revision %" PRId64,
                          change->elected->position.revision);
    TRY(host->catch_up(host->context, change->err));
    /* A cluster's first write gives it its identity. If that write is never acknowledged, the next
     * primary begins another trail, and this node must not defend its own against that. So its copy
     * counts as empty until roles_keep_trail. */
    struct roster_self self = {.epoch = change->elected->epoch,
                               .is_copy_empty = holding.identity == 0};
    TRY(roster_save(roles->primary->roster, &self, NULL, 0, change->err));

    enum quota_status status =
        primary_lead(roles->primary, before->modified != 0 ? &predecessor : NULL, change->err);
    if (status != QUOTA_OK) {
        primary_resign(roles->primary);
        return status;
    }
    roles->server_context->membership.is_follower = false;
    follower_take_copy(roles->follower, change->elected->epoch, holding.identity, true);
    return QUOTA_OK;
}

enum quota_status roles_lead(const struct roles *roles, const struct acknowledged *elected,
                             const struct acknowledged *before, struct quota_error *err)
{
    return run_on_writer((struct change){roles, lead, elected, before, .err = err});
}

static enum quota_status follow(const struct change *change, struct store *writer)
{
    const struct roles *roles = change->roles;
    struct primary *primary = roles->primary;

    (void)writer;
    if (roles_is_primary(roles)) {
        bool is_unacknowledged =
            primary->self.is_copy_empty && primary->identity != change->cluster_identity;
        bool has_quotas = primary->identity != 0 ||
                          (change->cluster_identity == 0 && primary->fence != FENCE_EMPTY);
        follower_take_copy(roles->follower, primary->self.epoch,
                           is_unacknowledged ? 0 : primary->identity, has_quotas);
        roles->server_context->membership.is_follower = true;
        primary_resign(primary);
    }
    follower_follow(roles->follower, change->url);
    return QUOTA_OK;
}

enum quota_status roles_follow(const struct roles *roles, const char *url, int64_t cluster_identity,
                               struct quota_error *err)
{
    return run_on_writer((struct change){roles, follow, .url = url,
                                         .cluster_identity = cluster_identity, .err = err});
}

/* If the save fails, the timer saves again and reports it. */
void roles_keep_trail(const struct roles *roles)
{
    struct primary *primary = roles->primary;

    pthread_mutex_lock(&primary->mutex);
    bool is_news = primary->self.is_copy_empty;
    primary->self.is_copy_empty = false;
    pthread_mutex_unlock(&primary->mutex);
    if (!is_news)
        return;
    pthread_mutex_lock(&primary->saving);
    (void)primary_timer_save(primary, NULL, &(struct quota_error){""});
    pthread_mutex_unlock(&primary->saving);
}

void roles_await_writes(const struct roles *roles)
{
    (void)run_on_writer((struct change){roles, .err = &(struct quota_error){""}});
}
