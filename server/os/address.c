#include "server/os/address.h"

#include <sys/un.h>

const struct scheme address_schemes[PROTOCOL_COUNT] = {
    [PROTOCOL_HTTP] = {"http://", "https://", "unix:"},
    [PROTOCOL_RESP] = {"redis://", "rediss://", "redis+unix:"},
    [PROTOCOL_GRPC] = {"grpc://", "grpcs://", "grpc+unix:"},
};

static enum quota_status parse_path(struct text path, struct address *out, struct quota_error *err)
{
    size_t longest = sizeof((struct sockaddr_un *)NULL)->sun_path - 1;
    if (path.length == 0 || path.length > longest)
        return quota_fail(err, QUOTA_INVALID, "a socket's path must have 1 to %zu bytes, not %zu",
                          longest, path.length);
    text_copy(out->name, path);
    return QUOTA_OK;
}

enum quota_status address_parse(struct text text, struct address *out, struct quota_error *err)
{
    *out = (struct address){0};
    if (text_contains(text, "://") && text_contains(text, "@"))
        return quota_fail(err, QUOTA_INVALID, "an address takes no password: use --tokens");
    for (enum protocol protocol = 0; protocol < PROTOCOL_COUNT; protocol++) {
        const struct scheme *scheme = &address_schemes[protocol];
        if (text_starts_with(text, scheme->with_tls))
            return quota_fail(err, QUOTA_INVALID,
                              "write %s for %s, since it is --tls-cert that turns TLS on",
                              scheme->plain, scheme->with_tls);
        out->is_unix = text_take(&text, scheme->unix_socket);
        if (out->is_unix || text_take(&text, scheme->plain)) {
            out->protocol = protocol;
            break;
        }
    }
    if (out->is_unix)
        return parse_path(text, out, err);

    const char *colon = memrchr(text.bytes, ':', text.length);
    struct text host = {text.bytes, colon == NULL ? 0 : (size_t)(colon - text.bytes)};
    bool is_bracketed = host.length > 2 && host.bytes[0] == '[' && colon[-1] == ']';
    if (is_bracketed)
        host = (struct text){host.bytes + 1, host.length - 2};

    if (colon == NULL || host.length >= sizeof out->name ||
        memchr(host.bytes, '/', host.length) != NULL ||
        (!is_bracketed && memchr(host.bytes, ':', host.length) != NULL))
        return quota_fail(err, QUOTA_INVALID,
                          "\"%.*s\" is no address: write 127.0.0.1:8420, [::1]:8420, "
                          "unix:PATH, redis://HOST:PORT or grpc://HOST:PORT",
                          TEXT_SHOWN(text));
    uint32_t port = 0;
    if (!text_to_number(text_after(text, (size_t)(colon - text.bytes) + 1), 10, &port) ||
        port > UINT16_MAX)
        return quota_fail(err, QUOTA_INVALID, "the port in \"%.*s\" must be 0 to 65535",
                          TEXT_SHOWN(text));
    out->port = (uint16_t)port;
    text_copy(out->name, host.length == 0 ? text_of("0.0.0.0") : host);
    return QUOTA_OK;
}
