/* GET /metrics, in Prometheus's text format. */
#include <inttypes.h>
#include <stdlib.h>

#include "api/cluster/deletions.h"
#include "api/core/handlers.h"
#include "api/core/metrics.h"
#include "quota/engine/inspect.h"

#define KIND_COUNTER "counter"
#define KIND_GAUGE "gauge"

static void write_family(const char *name, const char *kind, const char *help, struct buffer *out)
{
    buffer_printf(out, "# HELP quotad_%s %s\n# TYPE quotad_%s %s\n", name, help, name, kind);
}

static void write_plain(const char *name, const char *kind, const char *help, int64_t value,
                        struct buffer *out)
{
    write_family(name, kind, help, out);
    buffer_printf(out, "quotad_%s %" PRId64 "\n", name, value);
}

static void write_checks(const struct metrics_totals *totals, struct buffer *out)
{
    write_family("checks_total", KIND_COUNTER, "Checks decided, by outcome and reason.", out);
    for (int reason = 0; reason < REASON_COUNT; reason++) {
        bool admitted = reason == REASON_NONE;

        buffer_printf(out, "quotad_checks_total{outcome=\"%s\",reason=\"%s\"} %" PRId64 "\n",
                      admitted ? "allowed" : "refused",
                      admitted ? "none" : check_reason_names[reason], totals->checks[reason]);
    }
    write_family("shadow_checks_total", KIND_COUNTER,
                 "Admitted checks that a shadow limit, or enforcement, would have refused.", out);
    for (int reason = REASON_NONE + 1; reason < REASON_COUNT; reason++)
        buffer_printf(out, "quotad_shadow_checks_total{reason=\"%s\"} %" PRId64 "\n",
                      check_reason_names[reason], totals->shadow_checks[reason]);
}

static void write_latency(const struct metrics_totals *totals, struct buffer *out)
{
    static const char name[] = "check_duration_seconds";
    int64_t count = 0;

    write_family(name, "histogram", "Time to read, decide and answer a request to /v1/check.", out);
    for (size_t i = 0; i < METRICS_LATENCY_BOUNDS; i++) {
        count += totals->latencies[i];
        buffer_printf(out, "quotad_%s_bucket{le=\"%g\"} %" PRId64 "\n", name,
                      (double)metrics_latency_bounds_ns[i] / (double)NS_PER_SEC, count);
    }
    count += totals->latencies[METRICS_LATENCY_BOUNDS];
    buffer_printf(out, "quotad_%s_bucket{le=\"+Inf\"} %" PRId64 "\n", name, count);
    buffer_printf(out, "quotad_%s_sum %.9f\n", name,
                  (double)totals->latency_sum_ns / (double)NS_PER_SEC);
    buffer_printf(out, "quotad_%s_count %" PRId64 "\n", name, count);
}

static void write_rule_labels(const struct limit_key *key, struct buffer *out)
{
    char path[SUBJECT_PATH_SIZE];
    size_t length = subject_path(&key->subject, path);

    /* A path has no control characters, and on all else JSON's escapes are Prometheus's. */
    buffer_put(out, "subject=");
    buffer_text_value(out, (struct text){path, length});
    buffer_printf(out, ",layer=\"%s\",type=\"%s\",per=\"%s\",scope=\"%s\"",
                  limit_layer_names[key->layer], type_table[key->type].name,
                  period_name(key->period).text, limit_scope_names[key->scope]);
}

static void write_by_rule(const char *name, const struct limit_key *key, int64_t value,
                          struct buffer *out)
{
    if (value == 0)
        return;
    buffer_printf(out, "quotad_%s{", name);
    if (key != NULL)
        write_rule_labels(key, out);
    else
        buffer_put(out, "subject=\"other\"");
    buffer_printf(out, "} %" PRId64 "\n", value);
}

static void write_refusals(void *context, const struct tally_view *tally)
{
    write_by_rule("refusals_total", tally->limit, tally->refusals, context);
}

static void write_shadow_refusals(void *context, const struct tally_view *tally)
{
    write_by_rule("shadow_refusals_total", tally->limit, tally->shadow_refusals, context);
}

/* A family's lines must stand together, so the tallies are walked once for each. */
static void write_tallies(struct engine *engine, struct buffer *out)
{
    write_family("refusals_total", KIND_COUNTER, "Refusals, by the limit that was quoted.", out);
    inspect_tallies(engine, write_refusals, out);
    write_family("shadow_refusals_total", KIND_COUNTER,
                 "Shadow refusals, by the limit that was quoted.", out);
    inspect_tallies(engine, write_shadow_refusals, out);
}

static void write_enforcement(struct engine *engine, struct buffer *out)
{
    struct settings settings;

    engine_get_settings(engine, &settings);
    write_family("enforcement", KIND_GAUGE, "1 for the mode of enforcement in force.", out);
    for (int mode = 0; mode < ENFORCEMENT_COUNT; mode++)
        buffer_printf(out, "quotad_enforcement{mode=\"%s\"} %d\n", settings_enforcement_names[mode],
                      mode == (int)settings.enforcement);
}

static void write_followers(const struct cluster_view *view, struct buffer *out)
{
    write_family("node_online", KIND_GAUGE, "1 if a follower answered the last attempt.", out);
    for (size_t i = 0; i < view->count; i++)
        buffer_printf(out, "quotad_node_online{node=\"%s\"} %d\n", view->nodes[i].id,
                      view->nodes[i].standing.is_online);
    write_family("node_lag", KIND_GAUGE, "Revisions that a follower has yet to confirm.", out);
    for (size_t i = 0; i < view->count; i++)
        buffer_printf(out, "quotad_node_lag{node=\"%s\"} %" PRId64 "\n", view->nodes[i].id,
                      cluster_lag(view, &view->nodes[i]));
    write_family("node_clock_skew_seconds", KIND_GAUGE,
                 "How far a follower's clock is ahead of the primary's.", out);
    for (size_t i = 0; i < view->count; i++)
        buffer_printf(out, "quotad_node_clock_skew_seconds{node=\"%s\"} %.3f\n", view->nodes[i].id,
                      (double)view->nodes[i].clock_skew_ms / 1000);
}

static void write_redis_skew(const struct redis_host *redis, struct buffer *out)
{
    write_family("redis_clock_skew_seconds", KIND_GAUGE,
                 "How far this node's clock is ahead of Redis's.", out);
    if (redis->skew_ms != NULL)
        buffer_printf(out, "quotad_redis_clock_skew_seconds %.3f\n",
                      (double)redis->skew_ms(redis->context) / 1000);
}

static enum quota_status write_cluster(const struct request *request, struct buffer *out,
                                       struct quota_error *err)
{
    const struct cluster_host *cluster = &request->host->cluster;
    struct cluster_status status;
    struct cluster_view view;
    int64_t deletions = 0;

    cluster->status(cluster->context, &status);
    write_plain("nodes", KIND_GAUGE, "The nodes that share cluster limits.", status.node_count,
                out);
    write_plain("primary", KIND_GAUGE, "1 on the primary, and 0 on a follower.",
                !status.is_follower, out);
    write_plain("epoch", KIND_GAUGE, "The epoch of the primary.", status.epoch, out);
    write_plain("primary_in_touch", KIND_GAUGE, "0 on a follower whose primary has fallen silent.",
                !status.is_follower || status.is_in_touch, out);
    write_plain("etcd_up", KIND_GAUGE, "0 on a node that cannot use its etcd.",
                !status.etcd.is_used || status.etcd.is_up, out);
    write_plain("primary_fenced", KIND_GAUGE, "1 on a primary that is empty or was replaced.",
                !status.is_follower && status.error.message[0] != '\0', out);

    TRY(cluster->view(cluster->context, &view, err));
    write_followers(&view, out);
    /* Trouble with the database must not hide the metrics that report it. */
    if (deletions_count(request->store, &view, &deletions, err) == QUOTA_OK)
        write_plain("unfinished_deletions", KIND_GAUGE,
                    "Deletions that some follower has yet to confirm.", deletions, out);
    free(view.nodes);
    return QUOTA_OK;
}

enum quota_status handle_metrics(const struct request *request, struct reply *reply,
                                 struct quota_error *err)
{
    const struct host *host = request->host;
    struct buffer *out = &reply->body;
    struct metrics_totals totals;
    struct engine_metrics engine;

    metrics_read(host->metrics, &totals);
    inspect_metrics(host->engine, request->now_ns, &engine);
    reply->content_type = "text/plain; version=0.0.4; charset=utf-8";

    write_family("build_info", KIND_GAUGE, "Always 1; the label has the version.", out);
    buffer_put(out, "quotad_build_info{version=\"" QUOTAD_VERSION "\"} 1\n");
    write_enforcement(host->engine, out);
    write_checks(&totals, out);
    write_latency(&totals, out);

#define WRITE_OWN(name, kind, help) \
    write_plain(#name, KIND_##kind, help, totals.values[METRIC_##name], out);
#define WRITE_ENGINES(name, kind, help) write_plain(#name, KIND_##kind, help, engine.name, out);
    METRICS(WRITE_OWN)
    ENGINE_METRICS(WRITE_ENGINES)
    write_plain("redis_up", KIND_GAUGE, "0 on a node that cannot use all of its Redis.",
                host->redis.is_up == NULL || host->redis.is_up(host->redis.context, err), out);
    write_redis_skew(&host->redis, out);
    TRY(write_cluster(request, out, err));
    write_tallies(host->engine, out);
    return QUOTA_OK;
}
