#include "server/cluster/follower.h"

#include <assert.h>
#include <inttypes.h>
#include <stdlib.h>

#include "api/core/metrics.h"
#include "server/cluster/departure.h"
#include "server/cluster/link.h"
#include "server/cluster/push_rules.h"
#include "server/os/thread.h"

#define FIRST_COPY_WAIT_MS 2000
#define LEAVE_TIMEOUT_MS 1000
#define IDLE_MS 3600000

struct follower {
    struct server_context *server_context;
    struct store *writer;
    struct roster *roster;
    struct roster_self saved;
    struct node_url own_url;
    struct link link;
    struct thread registrar;
    atomic_bool has_quotas, is_stopping;
    _Atomic int64_t in_touch_until_ms; /* INT64_MAX while a push is being taken */

    pthread_mutex_t mutex; /* guards the rest, which the writer lane may read without it */
    pthread_cond_t got_quotas;
    char primary_url[NODE_URL_SIZE]; /* "" while there is none */
    struct push_rules push_rules;
    int64_t identity; /* of the copy, when it was last read */
    struct quota_error error;
};

/* Logs a fault only if it differs from the last, so that a lasting fault makes one line. An empty
 * message means that all is well. */
static void note_fault(struct follower *follower, const struct quota_error *fault)
{
    pthread_mutex_lock(&follower->mutex);
    if (strcmp(follower->error.message, fault->message) != 0) {
        if (fault->message[0] != '\0')
            log_write(EVENT_primary_failed, "%s", fault->message);
        else
            log_write(EVENT_node_recovered, "changes come from the primary again");
    }
    follower->error = *fault;
    pthread_mutex_unlock(&follower->mutex);
}

bool follower_is_in_touch(const struct follower *follower)
{
    return clock_steady_ms() < follower->in_touch_until_ms;
}

/* Fills in all of `join` that does not concern a stop. Gives QUOTA_NOT_FOUND if there is no
 * primary, and QUOTA_STALE if the node has turned to another meanwhile. */
static enum quota_status send_message(struct follower *follower, struct join join,
                                      struct quota_error *err)
{
    struct buffer body = {0};
    char url[NODE_URL_SIZE];

    join.url = follower->own_url;
    join.is_ephemeral = follower->server_context->options->ephemeral;
    pthread_mutex_lock(&follower->mutex);
    join.epoch = push_rules_bound_epoch(&follower->push_rules);
    join.key = follower->push_rules.key;
    join.identity = push_rules_identity(&follower->push_rules, follower->identity);
    text_copy(url, text_of(follower->primary_url));
    /* Any request to break off was meant for a call that has now ended. */
    follower->link.is_broken_off = follower->is_stopping && !join.has_stopped;
    pthread_mutex_unlock(&follower->mutex);
    if (url[0] == '\0')
        return quota_fail(err, QUOTA_NOT_FOUND, "there is no primary");
    text_copy(join.id, text_of(follower->server_context->membership.node_id));
    text_copy(join.time_zone, text_of(follower->server_context->host.time_zone));
    join_write(&body, &join);
    enum quota_status status = link_put(&follower->link, url, NODE_JOIN_PATH, &body, err);
    buffer_clear(&body);
    pthread_mutex_lock(&follower->mutex);
    if (join.key != follower->push_rules.key)
        status = quota_fail(err, QUOTA_STALE, "it has been replaced");
    pthread_mutex_unlock(&follower->mutex);
    if (status != QUOTA_OK)
        quota_describe(err, "the primary at %s: %s", url, err->message);
    return status;
}

static enum quota_status send_join(struct follower *follower, struct quota_error *err)
{
    return send_message(follower, (struct join){0}, err);
}

/* Registering leaves a connection open, whose end is the first sign that the primary has stopped.
 * It may also have been closed for being idle, and then registering again succeeds at once.
 * Haste matters: a primary that has lost its folder takes itself for a new server until a follower
 * registers. */
static void watch_primary(struct follower *follower, int64_t ms)
{
    struct quota_error ignored;

    if (follower->link.socket == CURL_SOCKET_BAD)
        (void)send_join(follower, &ignored);
    if (!follower->is_stopping && link_await_close(&follower->link, ms) &&
        send_join(follower, &ignored) != QUOTA_OK)
        follower->in_touch_until_ms = 0;
}

static void keep_registered(void *context)
{
    struct follower *follower = context;
    bool awaits_push = false; /* it has registered, and heard nothing since */
    struct quota_error err;

    while (!follower->is_stopping) {
        int64_t left_ms = follower->in_touch_until_ms - clock_steady_ms();
        if (left_ms > 0) {
            awaits_push = false;
            watch_primary(follower,
                          left_ms < PUSH_RULES_SILENCE_MS ? left_ms : PUSH_RULES_SILENCE_MS);
            continue;
        }
        enum quota_status status = send_join(follower, &err);
        bool has_joined = status == QUOTA_OK;
        if (follower->is_stopping)
            return;
        if (status == QUOTA_NOT_FOUND)
            link_pause(&follower->link, IDLE_MS);
        if (status == QUOTA_NOT_FOUND || status == QUOTA_STALE) {
            awaits_push = false;
            continue;
        }
        if (has_joined)
            quota_describe(&err, "the primary knows this node but sends it nothing; /v1/nodes "
                                 "there says why, and --advertise may be wrong");
        else
            quota_describe(&err, "cannot register with %s", err.message);
        if (!has_joined || awaits_push)
            note_fault(follower, &err);
        awaits_push = has_joined;
        if (has_joined)
            watch_primary(follower, PUSH_RULES_SILENCE_MS);
        else
            link_pause(&follower->link, link_backoff_ms(&follower->link));
    }
}

static uint64_t draw_key(const struct follower *follower)
{
    uint64_t random = 0;
    follower->server_context->options->engine.random(&random, sizeof random);
    return random;
}

static enum quota_status count_node(void *context, const struct roster_node *node,
                                    struct quota_error *err)
{
    (void)err;
    *(int64_t *)context += tenure_counts(node->tenure);
    return QUOTA_OK;
}

enum quota_status follower_create(struct server_context *server_context,
                                  struct node_credentials *credentials, struct store *writer,
                                  struct roster *roster, const struct refresh_report *held,
                                  struct follower **out, struct quota_error *err)
{
    struct follower *follower = *out = malloc(sizeof *follower);
    if (follower == NULL)
        return quota_fail(err, QUOTA_NOMEM, "no memory to start");
    *follower = (struct follower){
        .server_context = server_context,
        .writer = writer,
        .roster = roster,
        .registrar = {"registrar", PRIORITY_BACKGROUND, keep_registered, .context = follower},
        .mutex = PTHREAD_MUTEX_INITIALIZER,
        .got_quotas = PTHREAD_COND_INITIALIZER};

    if (node_url_parse(text_of(server_context->membership.url), &follower->own_url, err) !=
        QUOTA_OK)
        return quota_fail(err, QUOTA_INVALID,
                          "the primary cannot reach a follower that has only Unix sockets: add "
                          "--listen HOST:PORT");

    int64_t count = 0;
    TRY(roster_read_self(roster, &follower->saved, err));
    TRY(roster_read_nodes(roster, count_node, &count, err));
    /* Under --etcd, a node that was the primary starts as a follower with a primary's roster. */
    bool was_primary = !follower->saved.is_follower && follower->saved.epoch != 0;
    server_context_set_followers(server_context, count > 0 || was_primary ? count : 1);
    if (server_context->options->primary != NULL && !was_primary) {
        struct node_url primary;
        TRY(node_url_parse(text_of(server_context->options->primary), &primary, err));
        node_url_format(&primary, follower->primary_url);
    }
    follower->push_rules =
        push_rules_start(follower->saved.epoch, follower->saved.is_copy_empty, draw_key(follower));
    follower->identity = held->identity;
    follower->has_quotas = !server_context->options->ephemeral &&
                           (held->position.id != 0 || follower->saved.is_copy_empty);
    return link_open(&follower->link, credentials, err);
}

enum quota_status follower_start(struct follower *follower, struct quota_error *err)
{
    TRY(thread_start(&follower->registrar, err));
    pthread_mutex_lock(&follower->mutex);
    if (!follower->has_quotas)
        (void)thread_wait(&follower->got_quotas, &follower->mutex, FIRST_COPY_WAIT_MS);
    pthread_mutex_unlock(&follower->mutex);
    return QUOTA_OK;
}

static void stop_registrar(struct follower *follower)
{
    if (!follower->registrar.is_running)
        return;
    pthread_mutex_lock(&follower->mutex);
    follower->is_stopping = true;
    link_break_off(&follower->link);
    pthread_mutex_unlock(&follower->mutex);
    thread_join(&follower->registrar);
}

void follower_leave(struct follower *follower, bool is_settled)
{
    struct quota_error err;

    if (!follower->registrar.is_running)
        return;
    stop_registrar(follower);
    struct join join = {.has_stopped = true,
                        .refill_ms =
                            is_settled ? 0 : departure_refill_ms(follower->server_context)};
    follower->link.timeout_ms = LEAVE_TIMEOUT_MS;
    enum quota_status status = send_message(follower, join, &err);
    if (status != QUOTA_OK && status != QUOTA_NOT_FOUND)
        log_write(EVENT_primary_failed,
                  "this node may still be counted, since it cannot tell of its stop to %s",
                  err.message);
}

void follower_destroy(struct follower *follower)
{
    if (follower == NULL)
        return;
    stop_registrar(follower);
    link_close(&follower->link);
    free(follower);
}

void follower_follow(struct follower *follower, const char *primary_url)
{
    pthread_mutex_lock(&follower->mutex);
    text_copy(follower->primary_url, text_of(primary_url));
    follower->push_rules.key = push_rules_start(0, false, draw_key(follower)).key;
    follower->error.message[0] = '\0';
    follower->in_touch_until_ms = 0;
    link_break_off(&follower->link);
    pthread_mutex_unlock(&follower->mutex);
}

void follower_take_copy(struct follower *follower, int64_t epoch, int64_t identity, bool has_quotas)
{
    pthread_mutex_lock(&follower->mutex);
    follower->saved = (struct roster_self){.epoch = epoch};
    follower->push_rules = push_rules_start(epoch, has_quotas && identity == 0, draw_key(follower));
    follower->identity = identity;
    follower->has_quotas = has_quotas;
    pthread_cond_signal(&follower->got_quotas);
    pthread_mutex_unlock(&follower->mutex);
}

/* It is called before entries are stored, so that no crash leaves a copy that a lower epoch could
 * overwrite. With a count of 0, the saved followers stay. */
static enum quota_status save_roster(struct follower *follower, const char *const *ids,
                                     const struct tenure *tenures, size_t count,
                                     struct quota_error *err)
{
    struct roster_node nodes[NODE_MAX_FOLLOWERS];
    struct roster_self self = {.is_follower = true,
                               .epoch = push_rules_bound_epoch(&follower->push_rules),
                               .is_copy_empty = follower->push_rules.is_copy_empty};

    assert(count <= NODE_MAX_FOLLOWERS);
    if (count == 0 && self.epoch == follower->saved.epoch &&
        self.is_copy_empty == follower->saved.is_copy_empty)
        return QUOTA_OK;
    int64_t counted = 0;
    for (size_t i = 0; i < count; i++) {
        nodes[i] = (struct roster_node){.id = ids[i], .url = "", .tenure = tenures[i]};
        counted += tenure_counts(tenures[i]);
    }
    TRY(roster_save(follower->roster, &self, count > 0 ? nodes : NULL, count, err));
    if (count > 0)
        server_context_set_followers(follower->server_context, counted > 0 ? counted : 1);
    follower->saved = self;
    return QUOTA_OK;
}

static enum quota_status read_copy(struct follower *follower, struct copy *out,
                                   struct quota_error *err)
{
    TRY(store_read_begin(follower->writer, err));
    enum quota_status status = replica_read(follower->writer, out, err);
    store_read_end(follower->writer);
    TRY(status);

    pthread_mutex_lock(&follower->mutex);
    follower->identity = out->identity;
    pthread_mutex_unlock(&follower->mutex);
    return QUOTA_OK;
}

static enum quota_status store_batch(struct follower *follower, const struct push *push,
                                     struct copy *copy, struct quota_error *err)
{
    bool is_rebuilt = false;
    char kept[PATH_MAX];

    TRY(replica_keep_foreign(follower->writer, copy, &push->batch, kept, err));
    if (kept[0] != '\0')
        log_write(
            EVENT_rebuilt,
            "quota.db has quotas and an audit trail that are not from this primary's cluster; "
            "they are kept in %s",
            kept);
    TRY(replica_take(follower->writer, &push->batch, &is_rebuilt, err));
    metrics_add(follower->server_context->host.metrics, METRIC_rebuilds_total, is_rebuilt);
    if (is_rebuilt)
        log_write(EVENT_rebuilt,
                  "quota.db, at revision %" PRId64 ", differed from the primary's and was replaced",
                  copy->applied.revision);
    return read_copy(follower, copy, err);
}

/* This is the only place where a follower catches up, so an edit made in SQL is undone without ever
 * having been in force. */
static enum quota_status take(struct follower *follower, const struct push *push, bool has_changes,
                              struct copy *copy, struct quota_error *err)
{
    const struct host *host = &follower->server_context->host;

    pthread_mutex_lock(&follower->mutex);
    push_rules_take(&follower->push_rules, push, copy);
    pthread_mutex_unlock(&follower->mutex);
    TRY(save_roster(follower, push->followers, push->tenures, push->follower_count, err));
    if (has_changes)
        TRY(store_batch(follower, push, copy, err));
    if (!push->batch.is_last)
        return QUOTA_OK;

    pthread_mutex_lock(&follower->mutex);
    push_rules_complete(&follower->push_rules);
    pthread_mutex_unlock(&follower->mutex);
    TRY(host->catch_up(host->context, err));
    pthread_mutex_lock(&follower->mutex);
    follower->has_quotas = true;
    pthread_cond_signal(&follower->got_quotas);
    pthread_mutex_unlock(&follower->mutex);
    /* A copy that has only now become the cluster's is saved as bound. */
    return save_roster(follower, NULL, NULL, 0, err);
}

enum quota_status follower_receive(struct follower *follower, const struct push *push,
                                   struct receipt *out, struct quota_error *err)
{
    *out = (struct receipt){0};
    TRY(read_copy(follower, &out->copy, err));

    enum push_rules_verdict verdict = push_rules_judge(&follower->push_rules, push, &out->copy);
    if (verdict == PUSH_RULES_LOWER_EPOCH)
        return quota_fail(err, QUOTA_CONFLICT,
                          NODE_FOLLOWS_EPOCH "%" PRId64 " and refuses epoch %" PRId64
                                             ", whose primary has been replaced",
                          follower->push_rules.epoch, push->epoch);
    if (verdict == PUSH_RULES_STRANGER && follower_is_in_touch(follower))
        return quota_fail(err, QUOTA_CONFLICT,
                          NODE_FOLLOWS_EPOCH "%" PRId64 NODE_FOLLOWS_AS
                                             "%s, and takes its changes from %s",
                          follower->push_rules.epoch, follower->server_context->membership.node_id,
                          follower->primary_url);
    if (verdict == PUSH_RULES_STRANGER)
        return quota_fail(err, QUOTA_CONFLICT,
                          "this node follows %s, and has not registered with the sender since it "
                          "started",
                          follower->primary_url[0] != '\0' ? follower->primary_url : "no primary");
    if (verdict == PUSH_RULES_ERASURE || verdict == PUSH_RULES_FOREIGN) {
        bool is_empty = verdict == PUSH_RULES_ERASURE;
        quota_describe(err,
                       "the primary %s, so this node keeps its revision %" PRId64
                       "; restore the primary's quota.db or --promote a follower, or to give this "
                       "copy up, stop this node and delete its %s",
                       is_empty ? "has never had a quota" : "has the quotas of another cluster",
                       out->copy.applied.revision, is_empty ? "data folder" : "cluster.db*");
        note_fault(follower, err);
        return QUOTA_CONFLICT;
    }

    enum quota_status status = QUOTA_OK;
    out->is_taken = verdict != PUSH_RULES_IGNORE;
    if (out->is_taken) {
        follower->in_touch_until_ms = INT64_MAX;
        status = take(follower, push, verdict == PUSH_RULES_STORE, &out->copy, err);
        note_fault(follower, status == QUOTA_OK ? &(struct quota_error){""} : err);
    }
    follower->in_touch_until_ms = clock_steady_ms() + PUSH_RULES_SILENCE_MS;
    out->time_ms = clock_wall_ns() / NS_PER_MS;
    out->turn = follower->push_rules.turn;
    out->copy.identity = push_rules_identity(&follower->push_rules, out->copy.identity);
    return status;
}

void follower_status(struct follower *follower, struct cluster_status *out)
{
    out->is_in_touch = follower_is_in_touch(follower);
    pthread_mutex_lock(&follower->mutex);
    out->is_follower = true;
    text_copy(out->primary, text_of(follower->primary_url));
    out->epoch = follower->push_rules.epoch;
    out->identity = push_rules_identity(&follower->push_rules, follower->identity);
    out->error = follower->error;
    pthread_mutex_unlock(&follower->mutex);
}

bool follower_has_quotas(const struct follower *follower)
{
    return atomic_load_explicit(&follower->has_quotas, memory_order_acquire);
}
