#include "api/cluster/node_address.h"

#include <arpa/inet.h>
#include <curl/curl.h>
#include <stdio.h>

#define ALPHANUMERIC "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"

/* The length of the start of text that has only these bytes. */
static size_t span(struct text text, const char *bytes)
{
    size_t length = 0;
    while (length < text.length && text.bytes[length] != '\0' &&
           strchr(bytes, text.bytes[length]) != NULL)
        length++;
    return length;
}

enum quota_status node_id_check(struct text id, struct quota_error *err)
{
    if (span(id, ALPHANUMERIC) == 0 || span(id, ALPHANUMERIC "._-:") < id.length ||
        id.length >= NODE_ID_SIZE)
        return quota_fail(err, QUOTA_INVALID,
                          "\"%.*s\" is no node id: start with a letter or a digit, and use at most "
                          "%d of those and . _ - :",
                          TEXT_SHOWN(id), NODE_ID_SIZE - 1);
    return QUOTA_OK;
}

/* Gives false for a part that is missing or too long. */
static bool read_part(CURLU *url, CURLUPart part, char out[NODE_HOST_SIZE])
{
    char *value = NULL;
    bool fits = curl_url_get(url, part, &value, CURLU_DEFAULT_PORT) == CURLUE_OK &&
                snprintf(out, NODE_HOST_SIZE, "%s", value) < NODE_HOST_SIZE;

    curl_free(value);
    return fits;
}

static bool read_parts(CURLU *url, struct node_url *out)
{
    char part[NODE_HOST_SIZE];
    uint32_t port = 0;

    if (!read_part(url, CURLUPART_PATH, part) || strcmp(part, "/") != 0 ||
        !read_part(url, CURLUPART_PORT, part) || !text_to_number(text_of(part), 10, &port) ||
        !read_part(url, CURLUPART_HOST, part))
        return false;
    struct text host = text_after(text_of(part), part[0] == '[');
    host.length -= part[0] == '[';
    text_copy(out->host, host);
    out->port = (uint16_t)port;
    return port > 0;
}

/* libcurl reads the URL, as it will when it connects. The bytes that are let through to it leave no
 * way to write a user, a query, a fragment or an escape, and none that JSON would have to quote. */
static bool read_url(struct text text, struct node_url *out)
{
    char string[NODE_URL_SIZE + 1];

    out->has_tls = text_starts_with(text, "https://");
    if ((!out->has_tls && !text_starts_with(text, "http://")) || text.length >= sizeof string ||
        span(text, ALPHANUMERIC "._-:/[]") < text.length || text_ends_with(text, ":"))
        return false;
    text_copy(string, text);

    CURLU *url = curl_url();
    bool is_read = url != NULL &&
                   curl_url_set(url, CURLUPART_URL, string, CURLU_PATH_AS_IS) == CURLUE_OK &&
                   read_parts(url, out);
    curl_url_cleanup(url);
    return is_read;
}

/* The text is not quoted, since it may hold a password. */
enum quota_status node_url_parse(struct text text, struct node_url *out, struct quota_error *err)
{
    if (!read_url(text, out))
        return quota_fail(err, QUOTA_INVALID,
                          "a node's URL is http://HOST:PORT or https://HOST:PORT, with no user, "
                          "path or query");
    return QUOTA_OK;
}

void node_url_format(const struct node_url *url, char out[NODE_URL_SIZE])
{
    bool is_v6 = strchr(url->host, ':') != NULL;
    (void)snprintf(out, NODE_URL_SIZE, "%s://%s%s%s:%u", url->has_tls ? "https" : "http",
                   is_v6 ? "[" : "", url->host, is_v6 ? "]" : "", url->port);
}

/* Gives an IPv4 address in its mapped form, so that the two spellings compare equal. */
static bool read_address(const char *host, struct in6_addr *out)
{
    *out = (struct in6_addr){.s6_addr = {[10] = 0xff, [11] = 0xff}};
    return inet_pton(AF_INET, host, &out->s6_addr[12]) == 1 || inet_pton(AF_INET6, host, out) == 1;
}

static bool is_loopback(const char *host)
{
    struct in6_addr address;
    if (!read_address(host, &address))
        return text_is_word(text_of(host), "localhost");
    return IN6_IS_ADDR_LOOPBACK(&address) ||
           (IN6_IS_ADDR_V4MAPPED(&address) && address.s6_addr[12] == IN_LOOPBACKNET);
}

static bool is_same_machine(const char *host, const char *peer)
{
    struct in6_addr named;
    struct in6_addr actual;
    if (is_loopback(host) && is_loopback(peer))
        return true;
    return read_address(host, &named) && read_address(peer, &actual) &&
           IN6_ARE_ADDR_EQUAL(&named, &actual);
}

enum quota_status node_url_vet(struct node_url *url, const char *peer, bool has_token,
                               struct quota_error *err)
{
    if (*peer == '\0')
        return quota_fail(err, QUOTA_INVALID, "a node registers over TCP, not a Unix socket");
    if (strcmp(url->host, "0.0.0.0") == 0 || strcmp(url->host, "::") == 0)
        (void)snprintf(url->host, sizeof url->host, "%s", peer);
    if (has_token || is_same_machine(url->host, peer))
        return QUOTA_OK;
    return quota_fail(err, QUOTA_INVALID,
                      "without --tokens on the primary, a node may only advertise the address that "
                      "it connects from, which is %s and not %s",
                      peer, url->host);
}

static void append_escaped(struct buffer *out, struct text text)
{
    for (size_t i = 0; i < text.length; i++) {
        unsigned char byte = (unsigned char)text.bytes[i];
        if (byte <= ' ' || byte > '~' || byte == '#')
            buffer_printf(out, "%%%02X", byte);
        else
            buffer_append(out, &text.bytes[i], 1);
    }
}

void node_url_append_scope(struct buffer *out, const struct token_scope *scope)
{
    if (scope == NULL)
        return;
    buffer_put(out, "&scope=");
    for (const char *at = token_scope_paths(scope); *at != '\0'; at++)
        buffer_printf(out, "%%%02X", (unsigned char)*at);
}

void node_url_append_target(struct buffer *out, struct text path, struct text query)
{
    append_escaped(out, path);
    if (query.length > 0)
        buffer_put(out, "?");
    append_escaped(out, query);
}
