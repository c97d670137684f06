#include "api/check/forward_auth.h"

#include <assert.h>

#include "api/check/form.h"
#include "api/check/ratelimit_headers.h"
#include "api/core/continuation.h"
#include "api/core/handlers.h"

#define HEADER_SUFFIX "_header"
#define REASON_HEADER "Quotad-Reason"
#define FORBIDDEN 403
#define TOO_MANY_REQUESTS 429
/* More than the values of a reply's headers take. */
#define HEADER_BYTES 256
/* More than a check has. */
#define MAX_FIELDS 24

enum source { FROM_QUERY, FROM_HEADER, SOURCE_COUNT };

struct subrequest {
    const struct request *request;
    struct reply *reply;
    int refusal_status;
    bool is_forbidden;
    /* For each field of a check: its value, and the name of the header that has it. */
    struct text given[MAX_FIELDS][SOURCE_COUNT];
    char *unused; /* the rest of the storage for values that had to be decoded */
};

/* The index of the field with this name, or the number of fields. */
static size_t find_field(struct text name)
{
    size_t i = 0;
    while (i < form_check.field_count && !text_equal(form_check.fields[i].name, name))
        i++;
    return i;
}

static bool is_for_tickets(const struct field *field)
{
    return field->offset == offsetof(struct check, hold) ||
           field->offset == offsetof(struct check, ttl_ms);
}

static enum quota_status take_parameter(struct subrequest *subrequest, struct text name,
                                        struct text value, struct quota_error *err)
{
    struct text field_name = name;
    enum source source = FROM_QUERY;
    if (text_ends_with(name, HEADER_SUFFIX)) {
        field_name.length -= strlen(HEADER_SUFFIX);
        source = FROM_HEADER;
    }

    size_t i = find_field(field_name);
    if (i < form_check.field_count && !is_for_tickets(&form_check.fields[i])) {
        if (subrequest->given[i][source].bytes != NULL)
            return quota_fail(err, QUOTA_INVALID,
                              "query parameter '%.*s' is repeated; give it once", TEXT_SHOWN(name));
        subrequest->given[i][source] = value;
        return QUOTA_OK;
    }
    if (!text_equal(name, text_of("refusal_status")))
        return quota_fail(err, QUOTA_INVALID,
                          "unknown query parameter '%.*s'; this route takes: %s", TEXT_SHOWN(name),
                          FORWARD_AUTH_QUERY);
    if (!text_is_among(value, "403 429"))
        return quota_fail(err, QUOTA_INVALID, "refusal_status must be 403 or 429, not '%.*s'",
                          TEXT_SHOWN(value));
    subrequest->refusal_status = text_is_word(value, "403") ? FORBIDDEN : TOO_MANY_REQUESTS;
    return QUOTA_OK;
}

/* It fails for a mistake in the proxy's configuration. query_parse would do, but it compares each
 * parameter with a long list and copies it, and this runs for every request that a proxy serves. */
static enum quota_status read_parameters(struct subrequest *subrequest, struct quota_error *err)
{
    struct text rest = subrequest->request->raw_query;

    assert(form_check.field_count <= MAX_FIELDS);
    if (rest.length > QUERY_MAX_BYTES)
        return quota_fail(err, QUOTA_INVALID, "the query is over %d bytes", QUERY_MAX_BYTES);
    while (rest.length > 0) {
        struct text value = text_take_until(&rest, "&");
        if (value.length == 0)
            continue;
        struct text name = text_take_until(&value, "=");
        TRY(take_parameter(subrequest, name, value, err));
    }
    if (subrequest->given[0][FROM_QUERY].bytes == NULL &&
        subrequest->given[0][FROM_HEADER].bytes == NULL)
        return quota_fail(err, QUOTA_INVALID, "the query needs user or user_header");
    return QUOTA_OK;
}

static enum quota_status decode(struct subrequest *subrequest, struct text *value,
                                struct quota_error *err)
{
    if (value->bytes == NULL || (memchr(value->bytes, '%', value->length) == NULL &&
                                 memchr(value->bytes, '+', value->length) == NULL))
        return QUOTA_OK;
    TRY(request_decode(*value, true, subrequest->unused, err));
    *value = text_of(subrequest->unused);
    subrequest->unused += value->length + 1;
    return QUOTA_OK;
}

/* Gives the header's value, or if that is absent or empty, the query's. */
static enum quota_status find_value(struct subrequest *subrequest, size_t field, struct text *out,
                                    struct quota_error *err)
{
    const struct request *request = subrequest->request;
    struct text header = subrequest->given[field][FROM_HEADER];

    *out = (struct text){0};
    if (header.length > 0) {
        TRY(decode(subrequest, &header, err));
        if (text_is_word(header, "Authorization"))
            return quota_fail(err, QUOTA_INVALID, "Authorization holds a secret, and no field");
        /* One of them may be the end client's, and nothing tells which. */
        if (request->find_header(request->connection, header, out) > 1)
            return quota_fail(err, QUOTA_INVALID, "the header %.*s is repeated",
                              TEXT_SHOWN(header));
    }
    if (out->length > 0)
        return QUOTA_OK;
    *out = subrequest->given[field][FROM_QUERY];
    return decode(subrequest, out, err);
}

/* It fails for a value that the end client may have chosen. */
static enum quota_status read_check(struct subrequest *subrequest, struct check *check,
                                    struct quota_error *err)
{
    check_init(check);
    for (size_t i = 0; i < form_check.field_count; i++) {
        const struct field *field = &form_check.fields[i];
        const struct text *given = subrequest->given[i];
        struct text value;

        if (given[FROM_QUERY].bytes == NULL && given[FROM_HEADER].bytes == NULL)
            continue;
        TRY(find_value(subrequest, i, &value, err));
        /* As in any query, a flag with no value is true. */
        if (value.length == 0 && field->kind == FIELD_FLAG && given[FROM_QUERY].bytes != NULL)
            value = text_of("true");
        if (value.length > 0)
            TRY(form_read_text(field, value, check, err));
    }
    if (check->names[LEVEL_USER].bytes == NULL)
        return quota_fail(err, QUOTA_INVALID, "the request names no user");
    if (check->mode == MODE_PARTIAL)
        return quota_fail(err, QUOTA_INVALID, "a proxy cannot pass on part of a request");
    check->times_refill = true;
    return check_prepare(check, err);
}

static void refuse(const struct subrequest *subrequest, const char *reason)
{
    subrequest->reply->status = subrequest->refusal_status;
    subrequest->reply->content_type = "text/plain; charset=utf-8";
    reply_header(subrequest->reply, REASON_HEADER, "%s", reason);
}

static void write_decision(void *context, const struct check *check,
                           const struct decision *decision, size_t count)
{
    struct subrequest *subrequest = context;

    (void)check;
    if (count == 0)
        return;
    subrequest->is_forbidden = decision->is_outside_scope;
    subrequest->request->continuation->delay_ms = decision->delay_ms;
    if (decision->reason == REASON_NONE)
        reply_no_content(subrequest->reply);
    else
        refuse(subrequest, check_reason_names[decision->reason]);
    ratelimit_headers_write(decision, subrequest->reply);
}

enum quota_status handle_auth(const struct request *request, struct reply *reply,
                              struct quota_error *err)
{
    char storage[QUERY_MAX_BYTES + 1];
    struct subrequest subrequest = {request, reply, TOO_MANY_REQUESTS, .unused = storage};
    struct check check;

    TRY(read_parameters(&subrequest, err));
    /* A proxy may be set to let requests through after an error, so this is a refusal. */
    if (read_check(&subrequest, &check, err) != QUOTA_OK) {
        metrics_add(request->host->metrics, METRIC_invalid_checks_total, 1);
        refuse(&subrequest, quota_status_slug(QUOTA_INVALID));
        buffer_printf(&reply->body, "%s\n", err->message);
        return QUOTA_OK;
    }
    /* The reply's memory is asked for now, while a failure has charged nothing. */
    if (!buffer_reserve(&reply->header_values, HEADER_BYTES))
        return quota_fail(err, QUOTA_NOMEM, "no memory for the reply");
    check_service_decide(request->host->checks, request->scope, &check, 1, request->now_ns,
                         &request->continuation->checks, write_decision, &subrequest);
    return subrequest.is_forbidden ? quota_fail(err, QUOTA_FORBIDDEN, CHECK_OUTSIDE_SCOPE)
                                   : QUOTA_OK;
}
