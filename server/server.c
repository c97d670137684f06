#include "server/server.h"

#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "api/check/service.h"
#include "server/auth/credentials.h"
#include "server/auth/redis_credentials.h"
#include "server/cluster/cluster.h"
#include "server/grpc/frontend.h"
#include "server/http/frontend.h"
#include "server/jobs/lanes.h"
#include "server/jobs/recorder.h"
#include "server/jobs/reload.h"
#include "server/jobs/saver.h"
#include "server/net/acceptor.h"
#include "server/os/folder.h"
#include "server/os/system.h"
#include "server/redis/redis_thread.h"
#include "server/resp/frontend.h"
#include "storage/history/archive.h"

#define UPKEEP_MS 100
#define MERGE_MS 1000

static const struct frontend_type *const frontend_types[PROTOCOL_COUNT] = {
    [PROTOCOL_HTTP] = &http_frontend_type,
    [PROTOCOL_RESP] = &resp_frontend_type,
    [PROTOCOL_GRPC] = &grpc_frontend_type,
};

struct server {
    struct server_context server_context;
    int folder_lock;
    struct listener listeners[OPTIONS_MAX_ADDRESSES];
    size_t listener_count;
    struct store *writer;
    struct reload *reload;
    struct saver saver;
    struct recorder recorder;
    struct top *top;
    struct chore upkeep, merger;
    struct event_loop *loops[OPTIONS_MAX_THREADS];
    struct acceptor acceptor;
};

static int64_t advance_clock_ns(void *context, int64_t by_ns)
{
    struct server *server = context;
    return clock_advance_ns(&server->server_context.clock, by_ns);
}

static void follow_catch_up(struct server *server)
{
    saver_note_catch_up(&server->saver);
    redis_thread_note_catch_up(&server->server_context);
}

static enum quota_status catch_up(void *context, struct quota_error *err)
{
    struct server *server = context;
    enum quota_status status = reload_catch_up(server->reload, err);
    if (status == QUOTA_OK)
        follow_catch_up(server);
    cluster_note_reload(server->server_context.cluster, reload_report(server->reload));
    return status;
}

static void read_reload_state(void *context, struct reload_state *out)
{
    struct server *server = context;
    reload_read_state(server->reload, out);
}

static bool is_ready(void *context)
{
    struct server *server = context;
    return !atomic_load(&server->server_context.is_stopping);
}

static void run_refresh(void *context)
{
    struct server *server = context;
    /* A follower takes changes from its primary alone, ended overrides included. */
    if (server->server_context.membership.is_follower)
        return;
    reload_run_chore(server->reload);
    if (!reload_report(server->reload)->failing)
        follow_catch_up(server);
    cluster_note_reload(server->server_context.cluster, reload_report(server->reload));
}

static void run_upkeep(void *context)
{
    struct server_context *server_context = context;
    int64_t now_ns = clock_now_ns(&server_context->clock);
    int64_t offset_ns = server_context->clock.wall_offset_ns;
    if (clock_follow_system(&server_context->clock)) {
        engine_set_wall_offset(server_context->host.engine, server_context->clock.wall_offset_ns,
                               now_ns);
        if (server_context->host.archive != NULL)
            totals_set_wall_offset(archive_totals(server_context->host.archive),
                                   server_context->clock.wall_offset_ns, now_ns);
        log_write(EVENT_clock_stepped, "the system's clock was moved by %+.3f s",
                  (double)(server_context->clock.wall_offset_ns - offset_ns) / NS_PER_SEC);
    }
    engine_upkeep(server_context->host.engine, now_ns);
}

static void run_merge(void *service)
{
    check_service_merge(service);
}

static enum quota_status read_credentials(struct server_context *server_context,
                                          struct quota_error *err)
{
    if (server_context->options->tokens != NULL)
        TRY(credentials_read_tokens(server_context->options, &server_context->tokens, err));
    if (redis_credentials_are_needed(server_context->options))
        TRY(redis_credentials_read(server_context->options, &server_context->redis_credentials,
                                   err));
    if (server_context->options->tls_cert != NULL)
        TRY(credentials_read_certificate(server_context->options, &server_context->certificate,
                                         err));
    return QUOTA_OK;
}

static enum quota_status open_listeners(struct server *server, struct quota_error *err)
{
    const struct options *options = server->server_context.options;
    struct origin_check *origin_check = &server->server_context.origin_check;
    bool only_local = options->tokens == NULL && !options->insecure;
    bool is_public = false;

    *origin_check =
        (struct origin_check){.listen = &options->listen, .allowed_hosts = options->allowed_hosts};
    (void)gethostname(origin_check->machine_name, sizeof origin_check->machine_name - 1);
    for (size_t i = 0; i < options->listen.count; i++) {
        TRY(listener_open(&options->listen.items[i], only_local, &server->listeners[i], err));
        server->listener_count++;
        is_public |= !server->listeners[i].is_loopback;
        if (options->listen.items[i].protocol == PROTOCOL_HTTP)
            origin_check->is_public |= !server->listeners[i].is_loopback;
    }
    if (is_public && options->tokens == NULL)
        log_write(EVENT_insecure, "there are no --tokens: anyone who can connect is %s",
                  origin_check->is_public ? "an admin" : "a caller");
    else if (is_public && options->tls_cert == NULL)
        log_write(EVENT_insecure, "there is no --tls-cert: tokens cross the network as plain text");
    return QUOTA_OK;
}

static enum quota_status create_host(struct server *server, struct quota_error *err)
{
    struct server_context *server_context = &server->server_context;
    const struct options *options = server_context->options;
    uint64_t seed = 0;

    if (options->manual_clock_ms < 0)
        clock_start(&server_context->clock);
    else
        clock_start_manual(&server_context->clock, options->manual_clock_ms);
    server_context->host =
        (struct host){.started_ms = clock_now_ns(&server_context->clock) / NS_PER_MS,
                      .time_zone = options->time_zone,
                      .context = server,
                      .advance_clock_ns = server_context->clock.is_manual ? advance_clock_ns : NULL,
                      .catch_up = catch_up,
                      .reload_state = read_reload_state,
                      .is_ready = is_ready};
    options->engine.random(&seed, sizeof seed);
    if (options->top)
        TRY(top_create(seed, &server->top, err));
    TRY(metrics_create(&server_context->host.metrics, err));
    TRY(engine_create(&options->engine, &server_context->host.engine, err));
    TRY(recorder_open(&server->recorder, server_context, err));
    struct check_service_parts parts = {server_context->host.engine, server_context->host.metrics,
                                        server->top, chore_hasten, .context = &server->merger};
    if (options->history)
        parts.totals = archive_totals(server_context->host.archive);
    return check_service_create(parts, &server_context->host.checks, err);
}

static enum quota_status start_background(struct server *server, struct quota_error *err)
{
    struct server_context *server_context = &server->server_context;
    char path[PATH_MAX];

    folder_file(server_context->options->data, "quota.db", path);
    TRY(store_open(path, STORE_DEFAULT_BUSY_MS, &server->writer, err));
    TRY(redis_thread_open(server_context, &server_context->redis_thread, err));
    TRY(reload_open(server_context, server->writer, &server->reload, err));
    TRY(cluster_open(server_context, server->writer, reload_report(server->reload),
                     &server_context->cluster, err));
    TRY(saver_start(&server->saver, server_context, server->reload, err));
    TRY(recorder_start(&server->recorder, err));
    redis_thread_note_catch_up(server_context);
    TRY(reload_start(server->reload, err));
    TRY(redis_thread_start(server_context->redis_thread, err));

    /* Upkeep holds the engine's lock for nearly all of its time, so it must not be kept waiting. */
    server->upkeep = (struct chore){"upkeep", PRIORITY_NETWORK, UPKEEP_MS, run_upkeep,
                                    .context = server_context};
    TRY(chore_start(&server->upkeep, err));
    /* A network thread whose buffer fills up waits for the merge, so the same holds for that. */
    server->merger = (struct chore){"counting", PRIORITY_NETWORK, MERGE_MS, run_merge,
                                    .context = server_context->host.checks};
    TRY(chore_start(&server->merger, err));
    struct writer_chore refresh = {run_refresh, server, server_context->options->refresh_ms};
    return lanes_start(server->writer, refresh, &server_context->lanes, err);
}

/* The folder comes before the listeners, since a socket's path may be inside it. */
static enum quota_status start_parts(struct server *server, struct quota_error *err)
{
    struct server_context *server_context = &server->server_context;

    TRY(read_credentials(server_context, err));
    TRY(folder_claim(server_context->options->data, &server->folder_lock, err));
    TRY(open_listeners(server, err));
    membership_init(&server_context->membership, server_context->options, server->listeners);
    TRY(create_host(server, err));
    TRY(start_background(server, err));
    TRY(linger_start(&server_context->linger, err));
    for (int64_t i = 0; i < server_context->options->threads; i++)
        TRY(event_loop_start(server_context, frontend_types, &server->loops[i], err));
    TRY(acceptor_start(&server->acceptor, server_context, server->listeners, frontend_types,
                       server->loops, err));
    return cluster_start(server_context->cluster, err);
}

enum quota_status server_start(const struct options *options, struct server **out,
                               struct quota_error *err)
{
    *out = NULL;
    struct server *server = calloc(1, sizeof *server);
    if (server == NULL)
        return quota_fail(err, QUOTA_NOMEM, "no memory to start");
    server->folder_lock = -1;
    server->server_context =
        (struct server_context){.options = options,
                                .tokens = SHARED_REF_EMPTY,
                                .certificate = SHARED_REF_EMPTY,
                                .redis_credentials = SHARED_REF_EMPTY,
                                .body_budget.limit = (size_t)options->max_body_mib << 20};
    server->server_context.reply_budget.limit = server->server_context.body_budget.limit;

    enum quota_status status = start_parts(server, err);
    if (status != QUOTA_OK) {
        server_stop(server);
        return status;
    }
    struct reload_state state;
    reload_read_state(server->reload, &state);
    log_write(EVENT_started, "quotad " QUOTAD_VERSION " serves revision %" PRId64 " from %s",
              state.revision, options->data);
    *out = server;
    return QUOTA_OK;
}

void server_announce(const struct server *server, FILE *out)
{
    for (size_t i = 0; i < server->listener_count; i++) {
        char url[LISTENER_URL_SIZE];
        listener_url(&server->listeners[i], server->server_context.options->tls_cert != NULL, url);
        (void)fprintf(out, "listening on %s\n", url);
    }
    (void)fflush(out);
}

static void log_reread(const char *path, enum quota_status status, const struct quota_error *err)
{
    if (status == QUOTA_OK)
        log_write(EVENT_reread, "%s is in force", path);
    else
        log_write(EVENT_reread_failed, "what was read before stays in force: %s", err->message);
}

void server_reread(struct server *server)
{
    struct server_context *server_context = &server->server_context;
    const struct options *options = server_context->options;
    struct quota_error err;

    if (options->tokens != NULL)
        log_reread(options->tokens, credentials_read_tokens(options, &server_context->tokens, &err),
                   &err);
    if (options->tls_cert != NULL)
        log_reread(options->tls_cert,
                   credentials_read_certificate(options, &server_context->certificate, &err), &err);
    if (redis_credentials_are_needed(options))
        log_reread("what TLS to Redis needs",
                   redis_credentials_read(options, &server_context->redis_credentials, &err), &err);
    if (options->node_token_file != NULL)
        log_reread(options->node_token_file, cluster_reread(server_context->cluster, &err), &err);
}

static void stop_network(struct server *server)
{
    atomic_store(&server->server_context.is_stopping, true);
    acceptor_stop(&server->acceptor);
    for (size_t i = 0; i < server->listener_count; i++)
        listener_close(&server->listeners[i]);
    cluster_release(server->server_context.cluster);
    if (server->server_context.lanes != NULL)
        lanes_close_at(server->server_context.lanes, clock_steady_ms() + EVENT_LOOP_GRACE_MS);
    for (size_t i = 0; i < OPTIONS_MAX_THREADS; i++)
        event_loop_ask_to_stop(server->loops[i]);
    for (size_t i = 0; i < OPTIONS_MAX_THREADS; i++)
        event_loop_destroy(server->loops[i]);
    linger_stop(&server->server_context.linger);
}

void server_stop(struct server *server)
{
    struct server_context *server_context = &server->server_context;

    cluster_hand_over(server_context->cluster);
    stop_network(server);
    lanes_stop(server_context->lanes);
    chore_stop(&server->upkeep);
    chore_stop(&server->merger);
    recorder_stop(&server->recorder);
    redis_thread_close(server_context->redis_thread);
    saver_stop(&server->saver);
    cluster_close(server_context->cluster);
    reload_close(server->reload);
    store_close(server->writer);
    check_service_destroy(server_context->host.checks);
    engine_destroy(server_context->host.engine);
    metrics_destroy(server_context->host.metrics);
    recorder_close(&server->recorder);
    top_destroy(server->top);
    shared_ref_clear(&server_context->tokens);
    shared_ref_clear(&server_context->certificate);
    shared_ref_clear(&server_context->redis_credentials);
    system_close(server->folder_lock);
    free(server);
}
