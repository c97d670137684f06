#include "server/etcd/failover.h"

#include <stdlib.h>

#include "server/etcd/acknowledge.h"
#include "server/etcd/election.h"

#define STEP_MS 200
/* A primary that is stopping waits this long for its last writes to be acknowledged, and then as
 * long for a successor. */
#define HANDOVER_MS 3000
#define HANDOVER_STEP_MS 20

static void wake(void *context)
{
    struct failover *failover = context;

    pthread_mutex_lock(&failover->mutex);
    failover->has_news = true;
    pthread_cond_signal(&failover->woken);
    pthread_mutex_unlock(&failover->mutex);
}

static void pause_for_news(struct failover *failover, int64_t ms)
{
    pthread_mutex_lock(&failover->mutex);
    if (!failover->has_news)
        (void)thread_wait(&failover->woken, &failover->mutex, ms);
    failover->has_news = false;
    pthread_mutex_unlock(&failover->mutex);
}

/* Takes one step, publishes how it went, and says whether etcd did its part. */
static bool step(struct failover *failover)
{
    struct etcd_status status = {.is_used = true};
    struct quota_error err;

    status.is_up = election_step(failover, &err) == QUOTA_OK;
    status.acknowledged_revision = failover->keys.acknowledged.position.revision;
    if (!status.is_up)
        status.error = err;
    if (status.is_up && !failover->status.is_up)
        log_write(EVENT_etcd_up, "etcd answers");
    else if (!failover->gives_up &&
             strcmp(status.error.message, failover->status.error.message) != 0)
        log_write(EVENT_etcd_failed, "%s", status.error.message);

    pthread_mutex_lock(&failover->mutex);
    failover->status = status;
    pthread_mutex_unlock(&failover->mutex);
    acknowledge_expire(failover);
    if (!status.is_up)
        election_follow_successor(failover);
    return status.is_up;
}

static void finish_writes(struct failover *failover)
{
    roles_await_writes(&failover->roles);
    int64_t deadline_ms = clock_steady_ms() + HANDOVER_MS;
    while (step(failover) && roles_is_primary(&failover->roles) &&
           !acknowledge_is_level(failover) && clock_steady_ms() < deadline_ms)
        pause_for_news(failover, HANDOVER_STEP_MS);
}

/* Once it is in touch with the new primary, this node can tell that of its stop. */
static void await_successor(struct failover *failover)
{
    const struct keys *keys = &failover->keys;
    int64_t deadline_ms = clock_steady_ms() + HANDOVER_MS;

    while (step(failover) && (keys->leader.created != 0 || keys->other_count > 0) &&
           !follower_is_in_touch(failover->roles.follower) && clock_steady_ms() < deadline_ms)
        pause_for_news(failover, HANDOVER_STEP_MS);
}

static void run(void *context)
{
    struct failover *failover = context;

    /* A step before that would report a healthy etcd as failed. */
    while (!failover->is_stopping && !failover->session.has_tried)
        pause_for_news(failover, HANDOVER_STEP_MS);
    while (!failover->is_stopping) {
        (void)step(failover);
        pause_for_news(failover, STEP_MS);
    }
    bool was_primary = roles_is_primary(&failover->roles);
    if (was_primary && failover->status.is_up)
        finish_writes(failover);
    election_step_down(failover, "it is stopping");
    if (!failover->status.is_up)
        return;
    session_revoke(&failover->session, failover->keys.client);
    if (was_primary)
        await_successor(failover);
}

enum quota_status failover_create(struct roles roles, const struct roster_self *saved,
                                  struct failover **out, struct quota_error *err)
{
    const struct options *options = roles.server_context->options;
    struct failover *failover = *out = calloc(1, sizeof *failover);
    if (failover == NULL)
        return quota_fail(err, QUOTA_NOMEM, "no memory to start");

    struct cluster_status own;
    follower_status(roles.follower, &own);
    failover->roles = roles;
    failover->elector = (struct thread){"elector", PRIORITY_BACKGROUND, run, .context = failover};
    failover->keys.prefix = options->etcd.prefix;
    failover->keys.own_id = roles.server_context->membership.node_id;
    failover->candidate = (struct candidate){.rival_epoch = saved->rival_epoch,
                                             .has_followed = saved->is_follower,
                                             .has_fixed_primary = own.primary[0] != '\0'};
    text_copy(failover->followed_url, text_of(own.primary));
    failover->in_touch_ms = clock_steady_ms();
    failover->may_promote = options->promote;
    pthread_mutex_init(&failover->mutex, NULL);
    pthread_cond_init(&failover->woken, NULL);
    list_init(&failover->writes);
    failover->status.is_used = true;
    roles.primary->on_progress = wake;
    roles.primary->progress_context = failover;

    TRY(session_open(&failover->session, options, err));
    /* The lack of a lease is what every node starts with, and is not logged as a failure. */
    (void)session_check(&failover->session, &failover->status.error);
    TRY(etcd_client_create(options, &failover->gives_up, &failover->keys.client, err));
    return store_open_reader(roles.primary->writer, &failover->reader, err);
}

enum quota_status failover_start(struct failover *failover, struct quota_error *err)
{
    TRY(session_start(&failover->session, err));
    return thread_start(&failover->elector, err);
}

void failover_stop(struct failover *failover)
{
    if (failover == NULL)
        return;
    pthread_mutex_lock(&failover->mutex);
    failover->gives_up = !failover->status.is_up;
    pthread_mutex_unlock(&failover->mutex);
    failover->is_stopping = true;
    wake(failover);
    thread_join(&failover->elector);
}

void failover_destroy(struct failover *failover)
{
    if (failover == NULL)
        return;
    session_close(&failover->session);
    etcd_client_destroy(failover->keys.client);
    store_close(failover->reader);
    free(failover);
}

/* The elector may be waiting for an etcd that hangs, so the lease is looked at too. */
static void read_status(struct failover *failover, struct etcd_status *out)
{
    pthread_mutex_lock(&failover->mutex);
    *out = failover->status;
    pthread_mutex_unlock(&failover->mutex);
    out->is_up = out->is_up && session_check(&failover->session, &out->error) == QUOTA_OK;
}

enum quota_status failover_admit_write(struct failover *failover, struct quota_error *err)
{
    struct etcd_status status;

    read_status(failover, &status);
    if (failover->is_stopping)
        return quota_fail(err, QUOTA_CONFLICT, "this primary is stopping, and hands over");
    if (!status.is_up)
        return quota_fail(err, QUOTA_SYSTEM, "writes need etcd: %s", status.error.message);
    return QUOTA_OK;
}

void failover_acknowledge(struct failover *failover, struct parked *parked)
{
    acknowledge_add(failover, parked);
}

void failover_status(struct failover *failover, struct cluster_status *out)
{
    read_status(failover, &out->etcd);
    if (!out->is_follower || out->primary[0] != '\0')
        return;
    pthread_mutex_lock(&failover->mutex);
    out->error = out->etcd.is_up ? failover->vacancy : out->etcd.error;
    pthread_mutex_unlock(&failover->mutex);
    if (out->error.message[0] == '\0')
        quota_describe(&out->error, "a new primary is being elected");
}
