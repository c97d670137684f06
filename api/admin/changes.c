#include "api/admin/changes.h"

#include "storage/quotas/change.h"

void changes_write_entry(struct buffer *out, const struct audit_entry *entry)
{
    buffer_string_member(out, "subject", entry->subject);
    buffer_string_member(out, "layer", entry->layer);
    buffer_string_member(out, "type", entry->type);
    buffer_string_member(out, "per", entry->per[0] != '\0' ? entry->per : NULL);
    buffer_key(out, "before");
    buffer_put(out, entry->before != NULL ? entry->before : "null");
    buffer_key(out, "after");
    buffer_put(out, entry->after != NULL ? entry->after : "null");
}

struct summary {
    struct buffer *out;
    int64_t revision, count;
};

static enum quota_status summarise(void *context, const struct audit_entry *entry)
{
    struct summary *summary = context;
    summary->revision = entry->revision;
    if (++summary->count <= CHANGES_MAX_SHOWN) {
        buffer_item(summary->out);
        buffer_put(summary->out, "{");
        changes_write_entry(summary->out, entry);
        buffer_put(summary->out, "}");
    }
    return QUOTA_OK;
}

enum quota_status changes_reply(const struct transaction *transaction, struct reply *reply,
                                struct quota_error *err)
{
    struct store *store = transaction->request->store;
    struct buffer *out = &reply->body;
    struct summary summary = {.out = out};

    buffer_put(out, "{\"changes\":[");
    TRY(change_list(store, summarise, &summary, err));
    buffer_put(out, "],\"change_count\":");
    buffer_integer(out, summary.count);
    buffer_key(out, "revision");
    if (summary.count > 0 && !transaction->dry_run)
        buffer_integer(out, summary.revision);
    else
        buffer_put(out, "null");
    warnings_write(transaction->warnings, out);
    buffer_put(out, "}");
    return QUOTA_OK;
}
