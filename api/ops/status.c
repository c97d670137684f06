/* Which release is running, and how its copy of the quota table stands. */
#include "api/admin/audit_verify.h"
#include "api/cluster/nodes.h"
#include "api/core/handlers.h"
#include "storage/history/archive.h"

static const char *or_null(const struct quota_error *error)
{
    return error->message[0] != '\0' ? error->message : NULL;
}

static void write_reload(struct buffer *out, const struct reload_state *reload)
{
    buffer_put(out, "{\"time\":");
    buffer_instant(out, reload->at_ms);
    buffer_key(out, "error");
    buffer_string(out, or_null(&reload->failure));
    buffer_key(out, "skipped_rows");
    buffer_integer(out, reload->skipped_rows);
    buffer_key(out, "first_skipped");
    buffer_string(out, or_null(&reload->first_skipped));
    buffer_put(out, "}");
}

static void write_role(struct buffer *out, const struct cluster_host *cluster)
{
    struct cluster_status status;
    cluster->status(cluster->context, &status);

    buffer_key(out, "role");
    buffer_string(out, status.is_follower ? "follower" : "primary");
    buffer_key(out, "node_id");
    buffer_string(out, cluster->node_id);
    buffer_key(out, "epoch");
    buffer_integer(out, status.epoch);
    nodes_write_etcd(out, &status.etcd);
    if (!status.is_follower) {
        buffer_integer_member(out, "clock_skew_ms", status.clock_skew_ms);
        buffer_key(out, "fenced");
        buffer_string(out, or_null(&status.error));
        return;
    }
    buffer_put(out, ",\"primary\":{\"url\":");
    buffer_string(out, status.primary[0] != '\0' ? status.primary : NULL);
    buffer_key(out, "in_touch");
    buffer_bool(out, status.is_in_touch);
    buffer_key(out, "error");
    buffer_string(out, or_null(&status.error));
    buffer_put(out, "}");
}

static void write_redis(struct buffer *out, const struct redis_host *redis)
{
    struct quota_error error;
    bool is_up = redis->is_up(redis->context, &error);

    buffer_put(out, ",\"redis\":{\"up\":");
    buffer_bool(out, is_up);
    buffer_key(out, "error");
    buffer_string(out, is_up ? NULL : error.message);
    buffer_key(out, "clock_skew_ms");
    buffer_integer(out, redis->skew_ms(redis->context));
    buffer_put(out, "}");
}

static void write_history(struct buffer *out, struct archive *archive)
{
    struct archive_report report;
    archive_read_report(archive, &report);

    buffer_put(out, ",\"history\":{");
    buffer_integer_member(out, "bytes", report.bytes);
    buffer_string_member(out, "error", or_null(&report.failure));
    buffer_string_member(out, "damage", or_null(&report.damage));
    buffer_put(out, "}");
}

enum quota_status handle_status(const struct request *request, struct reply *reply,
                                struct quota_error *err)
{
    (void)err;
    const struct host *host = request->host;
    struct reload_state reload;
    host->reload_state(host->context, &reload);

    struct buffer *out = &reply->body;
    buffer_put(out, "{\"version\":\"" QUOTAD_VERSION "\"");
    write_role(out, &host->cluster);
    if (host->redis.is_up != NULL)
        write_redis(out, &host->redis);
    if (host->archive != NULL)
        write_history(out, host->archive);
    buffer_key(out, "revision");
    buffer_integer(out, reload.revision);
    buffer_string_member(out, "audit_head", reload.seal[0] != '\0' ? reload.seal : NULL);
    audit_verify_write_status(out, &reload.audit);
    buffer_key(out, "started");
    buffer_instant(out, host->started_ms);
    buffer_key(out, "now");
    buffer_instant(out, request->instant_ms);
    buffer_string_member(out, "time_zone", host->time_zone);
    buffer_key(out, "last_reload");
    write_reload(out, &reload);
    buffer_put(out, "}");
    return QUOTA_OK;
}
