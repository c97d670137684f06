#include "server/jobs/audit_watch.h"

#include <inttypes.h>
#include <stdlib.h>

#include "api/core/metrics.h"
#include "server/jobs/chore.h"
#include "server/os/folder.h"
#include "storage/audit/witness.h"

#define TURN_MS 500
#define ROUTINE_MS 3600000
/* It rests so many times as long as it worked, so that steady edits in SQL cost a tenth of a core.
 */
#define REST_FACTOR 9

struct audit_watch {
    const struct server_context *server_context;
    char witness_path[PATH_MAX];
    atomic_bool is_due, needs_repair;

    /* The writer's. */
    struct store *writer;
    struct seal_sight sight;

    /* The chore's. */
    struct chore chore;
    struct store *reader;
    struct chain_head witnessed;
    int64_t rested_ms, routine_ms;

    pthread_mutex_t mutex; /* for the rest */
    struct audit_state state;
    struct chain_head head; /* its seal is "" until quota.db has been read */
};

void audit_watch_read_state(struct audit_watch *watch, struct audit_state *out)
{
    pthread_mutex_lock(&watch->mutex);
    *out = watch->state;
    pthread_mutex_unlock(&watch->mutex);
}

/* Of several heads that were lost, the furthest is kept. Restoring the right backup finds it again.
 */
static enum quota_status find_lost(struct audit_watch *watch, const struct chain_head *last,
                                   struct chain_head *lost, bool *is_rewound,
                                   struct quota_error *err)
{
    bool has_last = false;
    bool has_lost = false;

    TRY(seal_passes(watch->writer, last, &has_last, err));
    TRY(seal_passes(watch->writer, lost, &has_lost, err));
    if (has_lost)
        *lost = CHAIN_START;
    if (!has_last && last->position.id >= lost->position.id)
        *lost = *last;
    *is_rewound = !has_last;
    return QUOTA_OK;
}

/* A follower's trail also goes back by its own hand, when it is rebuilt. So every new head is
 * checked against the last, and not only those after another program's write. */
bool audit_watch_seal(struct audit_watch *watch)
{
    struct metrics *metrics = watch->server_context->host.metrics;
    const struct chain_head last = watch->sight.head;
    struct chain_head lost = watch->state.lost;
    struct seal_sight sight;
    struct quota_error err;
    bool is_rewound = false;

    if (seal_catch_up(watch->writer, &sight, &err) != QUOTA_OK)
        return false;
    bool is_new = strcmp(sight.head.seal, last.seal) != 0;
    if (is_new && find_lost(watch, &last, &lost, &is_rewound, &err) != QUOTA_OK)
        return false;
    if (is_rewound || sight.connection != watch->sight.connection ||
        sight.data_version != watch->sight.data_version)
        watch->is_due = true;
    watch->sight = sight;

    pthread_mutex_lock(&watch->mutex);
    watch->head = sight.head;
    watch->state.lost = lost;
    pthread_mutex_unlock(&watch->mutex);
    metrics_set(metrics, METRIC_audit_rewound, lost.position.id != 0);
    if (is_rewound)
        log_write(EVENT_audit_rewound,
                  "the audit trail was restored, cut or rewritten: it has lost the head %s of "
                  "revision %" PRId64,
                  last.seal, last.position.revision);
    if (is_new)
        log_write(EVENT_audit_head, "%s seals revision %" PRId64, sight.head.seal,
                  sight.head.position.revision);
    return !sight.has_unsealed;
}

const char *audit_watch_seal_at(const struct audit_watch *watch, struct position position)
{
    return position_equal(watch->head.position, position) ? watch->head.seal : "";
}

/* If this fails, the next verification asks for it again. */
void audit_watch_repair(struct audit_watch *watch)
{
    if (!atomic_exchange(&watch->needs_repair, false))
        return;
    (void)seal_repair(watch->writer, &(struct quota_error){""});
    watch->is_due = true;
}

static void save_witness(struct audit_watch *watch)
{
    pthread_mutex_lock(&watch->mutex);
    const struct chain_head head = watch->head;
    pthread_mutex_unlock(&watch->mutex);

    if (head.seal[0] != '\0' && strcmp(head.seal, watch->witnessed.seal) != 0 &&
        witness_write(watch->witness_path, &head))
        watch->witnessed = head;
}

static void publish(struct audit_watch *watch, const struct verification *found)
{
    const struct quota_clock *clock = &watch->server_context->clock;
    int64_t now_ms = clock_instant_ms(clock, clock_now_ns(clock));
    bool is_ok = verification_is_ok(found);

    metrics_set(watch->server_context->host.metrics, METRIC_audit_tampered, !is_ok);
    pthread_mutex_lock(&watch->mutex);
    const struct verification last = watch->state.verification;
    watch->state.verification = *found;
    watch->state.is_verified = true;
    watch->state.verified_ms = now_ms;
    pthread_mutex_unlock(&watch->mutex);

    if (is_ok && !verification_is_ok(&last))
        log_write(EVENT_recovered, "the audit trail verifies again");
    if (is_ok || (!verification_is_ok(&last) && last.revision == found->revision))
        return;
    if (found->revision != 0)
        log_write(EVENT_audit_tampered, "revision %" PRId64 ": %s", found->revision,
                  found->fault.message);
    else
        log_write(EVENT_audit_tampered, "%s", found->fault.message);
}

static void verify(struct audit_watch *watch)
{
    struct verification found;
    struct quota_error err;

    enum quota_status status = store_read_begin(watch->reader, &err);
    if (status == QUOTA_OK)
        status = verify_store(watch->reader, (struct noted_heads){0}, &found, &err);
    store_read_end(watch->reader);
    if (status != QUOTA_OK) {
        watch->is_due = true;
        return;
    }
    publish(watch, &found);
    watch->needs_repair = found.needs_repair;
}

static void take_turn(void *context)
{
    struct audit_watch *watch = context;
    int64_t began_ms = clock_steady_ms();

    save_witness(watch);
    if (began_ms < watch->rested_ms ||
        (!atomic_exchange(&watch->is_due, false) && began_ms < watch->routine_ms))
        return;
    verify(watch);
    int64_t ended_ms = clock_steady_ms();
    watch->rested_ms = ended_ms + REST_FACTOR * (ended_ms - began_ms);
    watch->routine_ms = ended_ms + ROUTINE_MS;
}

static bool is_stopping(void *context)
{
    const struct audit_watch *watch = context;
    return atomic_load(&watch->chore.is_stopping);
}

enum quota_status audit_watch_open(const struct server_context *server_context,
                                   struct store *writer, struct audit_watch **out,
                                   struct quota_error *err)
{
    struct audit_watch *watch = *out = malloc(sizeof *watch);
    if (watch == NULL)
        return quota_fail(err, QUOTA_NOMEM, "no memory to start");
    *watch = (struct audit_watch){
        .server_context = server_context,
        .writer = writer,
        .chore = {"verifier", PRIORITY_BACKGROUND, TURN_MS, take_turn, .context = watch},
        .mutex = PTHREAD_MUTEX_INITIALIZER};
    folder_file(server_context->options->data, WITNESS_FILE, watch->witness_path);
    watch->sight.head = watch->witnessed = witness_read(watch->witness_path);

    TRY(store_open_reader(writer, &watch->reader, err));
    store_stop_when(watch->reader, is_stopping, watch);
    return QUOTA_OK;
}

enum quota_status audit_watch_start(struct audit_watch *watch, struct quota_error *err)
{
    return chore_start(&watch->chore, err);
}

void audit_watch_close(struct audit_watch *watch)
{
    if (watch == NULL)
        return;
    chore_stop(&watch->chore);
    save_witness(watch);
    store_close(watch->reader);
    free(watch);
}
