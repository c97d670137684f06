/* PUT /v1/signals/NAME and GET /v1/signals. */
#include "api/check/signals.h"

#include "api/check/service.h"
#include "api/core/handlers.h"
#include "api/json/input.h"
#include "quota/engine/inspect.h"

/* The longest name, with every byte percent-encoded. */
#define MAX_RAW_NAME ((size_t)3 * NAME_MAX_BYTES)

enum quota_status signals_report(const struct host *host, struct text name,
                                 const struct signal_report *report, int64_t now_ns, int64_t *value,
                                 struct quota_error *err)
{
    TRY(engine_signal(host->engine, name, report->source, report->value, now_ns, value, err));
    if (host->redis.share_signal != NULL)
        host->redis.share_signal(host->redis.context, name, report->source, report->value, now_ns);
    return QUOTA_OK;
}

static enum quota_status take_reading(const struct request *request, const char *name, json_t *body,
                                      struct buffer *out, struct quota_error *err)
{
    struct signal_report report;
    int64_t value = 0;

    TRY(form_read_json(&form_signal, body, &report, err));
    TRY(form_prepare(&form_signal, &report, err));
    TRY(signals_report(request->host, text_of(name), &report, request->now_ns, &value, err));

    buffer_put(out, "{\"name\":");
    buffer_string(out, name);
    buffer_key(out, "value");
    buffer_integer(out, value);
    form_write_ignored(&form_signal, body, out);
    buffer_put(out, "}\n");
    return QUOTA_OK;
}

enum quota_status handle_put_signal(const struct request *request, struct reply *reply,
                                    struct quota_error *err)
{
    char name[MAX_RAW_NAME + 1];
    json_t *body = NULL;

    TRY(check_service_admit_signal(request->scope, err));
    if (request->tail.length > MAX_RAW_NAME)
        return quota_fail(err, QUOTA_INVALID, "a signal's name is at most %d bytes",
                          NAME_MAX_BYTES);
    if (memchr(request->tail.bytes, '/', request->tail.length) != NULL)
        return quota_fail(err, QUOTA_INVALID,
                          "the path is /v1/signals/NAME: write a / in the name as %%2F, and give "
                          "a source in the body");
    TRY(request_decode(request->tail, false, name, err));
    TRY(input_parse(request->body, &body, err));
    enum quota_status status = take_reading(request, name, body, &reply->body, err);
    json_decref(body);
    return status;
}

static void write_reading(const struct reading_view *reading, struct buffer *out)
{
    buffer_item(out);
    buffer_put(out, "{\"source\":");
    buffer_string(out, reading->source);
    buffer_key(out, "value");
    buffer_integer(out, reading->value);
    buffer_key(out, "age_ms");
    buffer_integer(out, reading->age_ms);
    buffer_put(out, "}");
}

static void write_reduced(const struct limit_key *key, struct buffer *out)
{
    char path[SUBJECT_PATH_SIZE];

    subject_path(&key->subject, path);
    buffer_item(out);
    buffer_put(out, "{\"subject\":");
    buffer_string(out, path);
    buffer_key(out, "layer");
    buffer_string(out, limit_layer_names[key->layer]);
    buffer_key(out, "type");
    buffer_string(out, type_table[key->type].name);
    buffer_key(out, "per");
    buffer_string(out, period_name(key->period).text);
    buffer_put(out, "}");
}

static enum quota_status write_signal(void *context, const struct signal_view *signal)
{
    struct buffer *out = context;

    buffer_item(out);
    buffer_put(out, "{\"name\":");
    buffer_string(out, signal->name);
    buffer_key(out, "value");
    buffer_integer(out, signal->value);
    buffer_put(out, ",\"readings\":[");
    for (size_t i = 0; i < signal->reading_count; i++)
        write_reading(&signal->readings[i], out);
    buffer_put(out, "],\"reduces\":[");
    for (size_t i = 0; i < signal->reduced_count; i++)
        write_reduced(&signal->reduced[i], out);
    buffer_put(out, "],\"reduces_total\":");
    buffer_integer(out, signal->reduced_total);
    buffer_put(out, "}");
    return QUOTA_OK;
}

enum quota_status handle_get_signals(const struct request *request, struct reply *reply,
                                     struct quota_error *err)
{
    buffer_put(&reply->body, "{\"signals\":[");
    enum quota_status status =
        inspect_signals(request->host->engine, request->now_ns, write_signal, &reply->body);
    if (status != QUOTA_OK)
        return quota_fail(err, status, "no memory to list the signals");
    buffer_put(&reply->body, "]}");
    return QUOTA_OK;
}
