#include "server/http/head.h"

#include <stdlib.h>
#include <strings.h>

/* libmicrohttpd's note of one header, cookie or query parameter. */
#define FIELD_BYTES 64

struct found {
    struct head *head;
    struct text length, encoding;
    bool is_contradictory;
};

/* Inlined, so that most names are told apart by their length alone. */
static inline bool is_named(const char *key, size_t key_length, const char *name)
{
    return key_length == strlen(name) && strncasecmp(key, name, key_length) == 0;
}

static void note_framing(struct found *found, struct text *field, struct text value)
{
    if (field->bytes != NULL && !text_equal(*field, value))
        found->is_contradictory = true;
    *field = value;
}

static enum MHD_Result note(void *context, enum MHD_ValueKind kind, const char *key,
                            size_t key_length, const char *bytes, size_t length)
{
    struct found *found = context;
    struct text value = {bytes, length};

    found->head->pool_bytes += FIELD_BYTES;
    if (kind != MHD_HEADER_KIND)
        return MHD_YES;
    if (is_named(key, key_length, MHD_HTTP_HEADER_HOST))
        found->head->host = value;
    else if (is_named(key, key_length, MHD_HTTP_HEADER_CONTENT_LENGTH))
        note_framing(found, &found->length, value);
    else if (is_named(key, key_length, MHD_HTTP_HEADER_TRANSFER_ENCODING))
        note_framing(found, &found->encoding, value);
    else if (is_named(key, key_length, MHD_HTTP_HEADER_AUTHORIZATION))
        found->head->authorization = value;
    else if (is_named(key, key_length, MHD_HTTP_HEADER_ORIGIN))
        found->head->origin = value;
    else if (is_named(key, key_length, MHD_HTTP_HEADER_EXPECT))
        found->head->expects_continue = true;
    else if (is_named(key, key_length, MHD_HTTP_HEADER_COOKIE))
        found->head->pool_bytes += length; /* it is copied, to be taken apart */
    return MHD_YES;
}

size_t head_url_pool_bytes(const char *url)
{
    size_t bytes = strlen(url);
    for (const char *at = strchr(url, '?'); at != NULL; at = strchr(at + 1, '&'))
        bytes += FIELD_BYTES;
    return bytes;
}

/* A target in absolute form, such as http://HOST/PATH, names the host in place of the Host header
 * (RFC 9112, section 3.2.2). */
static void read_target(struct text target, struct head *head)
{
    head->path = target;
    if (text_starts_with(target, "/"))
        return;
    struct text scheme = {target.bytes, text_find(target, "://")};
    if (scheme.length == target.length || !text_is_among(scheme, "http https"))
        return;
    struct text rest = text_after(target, scheme.length + strlen("://"));
    head->host = (struct text){rest.bytes, text_find(rest, "/")};
    head->path =
        head->host.length < rest.length ? text_after(rest, head->host.length) : text_of("/");
}

enum quota_status head_read(struct MHD_Connection *connection, const char *target, struct head *out,
                            struct quota_error *err)
{
    struct found found = {.head = out};
    const union MHD_ConnectionInfo *info =
        MHD_get_connection_info(connection, MHD_CONNECTION_INFO_REQUEST_HEADER_SIZE);
    *out = (struct head){.pool_bytes = info->header_size};
    (void)MHD_get_connection_values_n(
        connection, MHD_HEADER_KIND | MHD_COOKIE_KIND | MHD_GET_ARGUMENT_KIND, note, &found);
    read_target(text_of(target), out);

    out->is_chunked = found.encoding.bytes != NULL;
    if (found.is_contradictory || (out->is_chunked && found.length.bytes != NULL))
        return quota_fail(err, QUOTA_INVALID,
                          "send one Content-Length or one Transfer-Encoding, not several");
    if (out->is_chunked && !text_is_word(found.encoding, "chunked"))
        return quota_fail(err, QUOTA_INVALID, "Transfer-Encoding must be chunked, not %.*s",
                          TEXT_SHOWN(found.encoding));
    /* libmicrohttpd has already refused a length that is not a number. */
    if (found.length.bytes != NULL)
        out->length = strtoull(found.length.bytes, NULL, 10);
    return QUOTA_OK;
}

struct search {
    struct text name, *value;
    size_t count;
};

static enum MHD_Result note_if_named(void *context, enum MHD_ValueKind kind, const char *key,
                                     size_t key_length, const char *bytes, size_t length)
{
    struct search *search = context;

    (void)kind;
    if (text_equal_in_any_case((struct text){key, key_length}, search->name)) {
        *search->value = text_trim((struct text){bytes, length});
        search->count++;
    }
    return MHD_YES;
}

size_t head_find_header(void *connection, struct text name, struct text *value)
{
    struct search search = {name, value, 0};
    (void)MHD_get_connection_values_n(connection, MHD_HEADER_KIND, note_if_named, &search);
    return search.count;
}
