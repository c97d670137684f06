#include "api/json/document_json.h"

static void write_reduce(struct buffer *out, const struct reduce *reduce)
{
    buffer_put(out, ",\"reduce\":{\"signal\":");
    buffer_string(out, reduce->signal);
    buffer_integer_member(out, "at", reduce->at);
    buffer_integer_member(out, "to", reduce->to);
    /* A reduction that is off has no valid `clear`, and a reply must be fit to send back. */
    if (reduce->at > 0) {
        buffer_integer_member(out, "clear", reduce->clear);
    }
    buffer_put(out, "}");
}

static void write_terms(struct buffer *out, const struct limit *limit, bool is_export)
{
    if (limit->type != TYPE_CONCURRENCY) {
        if (!is_export || limit->burst != limit->amount) {
            buffer_integer_member(out, "burst", limit->burst);
        }
        buffer_string_member(out, "scope", limit_scope_names[limit->scope]);
        buffer_string_member(out, "window", limit_window_names[limit->window]);
    }
    if (limit->queue_ms != 0) {
        buffer_integer_member(out, "queue_ms", limit->queue_ms);
    }
    if (limit->fair != FAIR_NONE)
        buffer_string_member(out, "fair", limit_fair_names[limit->fair]);
    if (limit->reduce.signal != NULL)
        write_reduce(out, &limit->reduce);
}

void document_json_write_terms(struct buffer *out, const struct limit *limit)
{
    write_terms(out, limit, false);
}

static void write_limit(struct buffer *out, const struct limit *limit, bool is_export)
{
    buffer_put(out, "{\"amount\":");
    buffer_integer(out, limit->amount);
    if (limit->type != TYPE_CONCURRENCY) {
        buffer_string_member(out, "per", period_name(limit->period).text);
    }
    write_terms(out, limit, is_export);
    buffer_put(out, "}");
}

static void write_layer(struct buffer *out, const struct document *document, enum layer layer,
                        bool is_export)
{
    const struct limit *last = NULL;
    buffer_put(out, "{");
    for (size_t i = 0; i < document->count; i++) {
        const struct limit *limit = &document->limits[i];
        if (limit->layer != layer)
            continue;
        if (last == NULL || last->type != limit->type) {
            buffer_put(out, last != NULL ? "]" : "");
            buffer_key(out, type_table[limit->type].name);
            buffer_put(out, "[");
        }
        buffer_item(out);
        write_limit(out, limit, is_export);
        last = limit;
    }
    buffer_put(out, last != NULL ? "]}" : "}");
}

static void write_members(struct buffer *out, const struct document *document, bool is_export)
{
    buffer_string_member(out, "subject", document->path);
    buffer_key(out, "bypass");
    buffer_bool(out, document->bypass);
    if (document->plan != NULL)
        buffer_string_member(out, "plan", document->plan);
    if (document->weight != 0)
        buffer_integer_member(out, "weight", document->weight);
    buffer_key(out, "limits");
    write_layer(out, document, LAYER_LIMITS, is_export);
    if (document_has_layer(document, LAYER_SHADOW)) {
        buffer_key(out, "shadow");
        write_layer(out, document, LAYER_SHADOW, is_export);
    }
    if (document_has_layer(document, LAYER_OVERRIDE)) {
        buffer_put(out, ",\"override\":{\"limits\":");
        write_layer(out, document, LAYER_OVERRIDE, is_export);
        buffer_key(out, "until");
        buffer_instant(out, document->override_until_ms);
        buffer_key(out, "replace");
        buffer_bool(out, document->override_replaces);
        buffer_put(out, "}");
    }
}

void document_json_write(struct buffer *out, const struct document *document)
{
    write_members(out, document, false);
}

void document_json_export(struct buffer *out, const struct document *document)
{
    write_members(out, document, true);
}
