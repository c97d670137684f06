/* GET /v1/export. Each quota goes straight from the store into the reply, on a line of its own, so
 * that exports compare well with diff and an import's error can point at one. */
#include <inttypes.h>

#include "api/admin/transaction.h"
#include "api/core/etag.h"
#include "api/core/handlers.h"
#include "api/core/query.h"
#include "api/json/document_json.h"
#include "api/json/settings_json.h"
#include "api/transfer/hbase/script.h"
#include "storage/audit/history.h"
#include "storage/quotas/stored_settings.h"

#define PRESENT INT64_C(-1)

enum format { FORMAT_JSON, FORMAT_HBASE, FORMAT_COUNT };

struct dump {
    struct store *store;
    const struct token_scope *scope; /* with one, the settings are left out */
    int64_t revision;                /* or PRESENT */
    int64_t time_ms;                 /* overrides that had ended by then are left out */
    bool hides_override;
    struct settings settings;
    struct buffer *out;
    struct script script; /* zeroed unless the format is HBase's */
    size_t count;
    struct quota_error *err;
};

/* Whether a revision exists must not tell a token with a scope how often others have written. */
static enum quota_status require_revision(const struct request *request, int64_t revision,
                                          struct quota_error *err)
{
    int64_t latest = 0;
    TRY(etag_latest_revision(request, INT64_MAX, &latest, err));
    if (revision <= latest)
        return QUOTA_OK;
    return quota_fail(err, QUOTA_NOT_FOUND,
                      "there is no revision %" PRId64
                      " in this token's scope; the latest is %" PRId64,
                      revision, latest);
}

static enum quota_status read_moment(const struct request *request, struct dump *dump,
                                     struct quota_error *err)
{
    const struct query *query = request->query;
    int64_t now_ms = request->instant_ms;
    dump->revision = PRESENT;
    dump->time_ms = now_ms;
    TRY(query_integer(query, "revision", 0, QUOTA_MAX, &dump->revision, err));
    if (request->scope != NULL && dump->revision != PRESENT)
        TRY(require_revision(request, dump->revision, err));
    if (query_get(query, "at") == NULL)
        return dump->revision == PRESENT
                   ? QUOTA_OK
                   : history_time_of(dump->store, dump->revision, &dump->time_ms, err);
    if (dump->revision != PRESENT)
        return quota_fail(err, QUOTA_INVALID, "give at or revision, not both");

    TRY(query_instant(query, "at", &dump->time_ms, err));
    TRY(history_revision_at(dump->store, dump->time_ms, &dump->revision, err));
    /* A client's clock may run ahead of ours, so a time to come means now. */
    if (dump->time_ms > now_ms)
        dump->time_ms = now_ms;
    return QUOTA_OK;
}

static enum quota_status write_quota(void *context, struct document *document)
{
    struct dump *dump = context;
    if (!token_scope_covers_path(dump->scope, document->path))
        return QUOTA_OK;
    dump->hides_override |= document_expire(document, dump->time_ms);
    if (document_is_empty(document))
        return QUOTA_OK;
    if (dump->script.out != NULL) {
        script_write_quota(&dump->script, document);
    } else {
        buffer_put(dump->out, dump->count++ > 0 ? ",\n{" : "\n{");
        document_json_export(dump->out, document);
        buffer_put(dump->out, "}");
    }
    return dump->out->failed ? quota_fail(dump->err, QUOTA_NOMEM, "no memory for the export")
                             : QUOTA_OK;
}

static enum quota_status write_quotas(struct dump *dump)
{
    if (dump->revision != PRESENT)
        return history_quotas(dump->store, dump->revision, write_quota, dump, dump->err);

    struct quota_filter narrowed = {0};
    token_scope_narrow(dump->scope, narrowed.names);
    return quotas_list(dump->store, &narrowed, write_quota, dump, dump->err);
}

static enum quota_status write_json(struct dump *dump)
{
    buffer_put(dump->out, "{\"quotas\":[");
    TRY(write_quotas(dump));
    buffer_put(dump->out, "\n]");
    if (dump->scope == NULL) {
        buffer_put(dump->out, ",\"settings\":{");
        settings_json_write(dump->out, &dump->settings);
        buffer_put(dump->out, "}");
    }
    buffer_put(dump->out, "}");
    return QUOTA_OK;
}

static enum quota_status write_script(struct dump *dump)
{
    script_begin(&dump->script, dump->out);
    TRY(write_quotas(dump));
    if (dump->scope == NULL)
        script_end(&dump->script, &dump->settings);
    return QUOTA_OK;
}

static enum quota_status run_export(const struct request *request, struct reply *reply,
                                    struct quota_error *err)
{
    static const char *const formats[FORMAT_COUNT] = {"json", "hbase"};
    int format = FORMAT_JSON;
    TRY(query_choice(request->query, "format", formats, FORMAT_COUNT, &format, err));

    struct dump dump = {
        .store = request->store, .scope = request->scope, .out = &reply->body, .err = err};
    TRY(read_moment(request, &dump, err));
    TRY(dump.revision == PRESENT
            ? stored_settings_get(dump.store, &dump.settings, err)
            : history_settings(dump.store, dump.revision, &dump.settings, err));
    if (format == FORMAT_HBASE)
        reply->content_type = "text/plain; charset=utf-8";
    TRY(format == FORMAT_HBASE ? write_script(&dump) : write_json(&dump));

    int64_t revision = 0;
    TRY(etag_latest_revision(request, dump.revision == PRESENT ? INT64_MAX : dump.revision,
                             &revision, err));
    etag_answer(request, reply, etag_of_table(request, revision), dump.hides_override);
    return QUOTA_OK;
}

enum quota_status handle_export(const struct request *request, struct reply *reply,
                                struct quota_error *err)
{
    return transaction_read(request, reply, run_export, err);
}
