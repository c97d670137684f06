#include "storage/redis/redis_url.h"

#include <arpa/inet.h>
#include <ctype.h>

#define SERVER_PORT 6379
#define SENTINEL_PORT 26379
#define DEFAULT_PREFIX "quotad:"

/* Returns what comes before the first separator, and leaves what comes after it. */
static struct text take_until(struct text *text, const char *separator)
{
    struct text head = {text->bytes, text_find(*text, separator)};
    *text = text_after(*text,
                       head.length < text->length ? head.length + strlen(separator) : head.length);
    return head;
}

static bool decode(struct text text, char *out, size_t size)
{
    struct text decoded;
    if (!text_percent_decode(text, out, size, &decoded) || decoded.length == size)
        return false;
    out[decoded.length] = '\0';
    return strlen(out) == decoded.length;
}

bool redis_address_parse(struct text text, struct redis_address *address)
{
    const char *colon = text.length > 0 ? memrchr(text.bytes, ':', text.length) : NULL;
    struct text host = text;
    uint32_t port = (uint32_t)address->port;

    if (colon != NULL && !text_ends_with(text, "]")) {
        host.length = (size_t)(colon - text.bytes);
        if (!text_to_number(text_after(text, host.length + 1), 10, &port))
            return false;
    }
    if (text_starts_with(host, "[") && text_ends_with(host, "]"))
        host = (struct text){host.bytes + 1, host.length - 2};
    if (host.length >= sizeof address->host || port == 0 || port > UINT16_MAX)
        return false;
    for (size_t i = 0; i < host.length; i++) {
        char letter = host.bytes[i];
        if (!isalnum((unsigned char)letter) && (letter == '\0' || strchr("._-:", letter) == NULL))
            return false;
    }
    text_copy(address->host, host);
    address->port = (int)port;
    return true;
}

bool redis_address_is_numeric(const struct redis_address *address)
{
    struct in6_addr parsed;
    return inet_pton(AF_INET, address->host, &parsed) == 1 ||
           inet_pton(AF_INET6, address->host, &parsed) == 1;
}

bool redis_address_equal(const struct redis_address *a, const struct redis_address *b)
{
    return a->port == b->port && strcmp(a->host, b->host) == 0;
}

/* With no colon it is all password, as redis-cli has it. */
static bool read_login(struct text text, struct redis_login *login)
{
    struct text user = {"", 0};
    if (text_find(text, ":") < text.length)
        user = take_until(&text, ":");
    return decode(user, login->user, sizeof login->user) &&
           decode(text, login->password, sizeof login->password);
}

static enum quota_status read_hosts(struct text text, int port, struct redis_url *url,
                                    struct quota_error *err)
{
    do {
        if (url->host_count == REDIS_URL_MAX_HOSTS)
            return quota_fail(err, QUOTA_INVALID, "give at most %d hosts", REDIS_URL_MAX_HOSTS);
        struct redis_address *address = &url->hosts[url->host_count++];
        address->port = port;
        if (!redis_address_parse(take_until(&text, ","), address) || address->host[0] == '\0')
            return quota_fail(err, QUOTA_INVALID,
                              "host %zu is not HOST or HOST:PORT with a port from 1 to 65535; in "
                              "a password, write / as %%2F and ? as %%3F",
                              url->host_count);
    } while (text.length > 0);
    return QUOTA_OK;
}

static enum quota_status read_path(struct text path, bool has_group, struct redis_url *url,
                                   struct quota_error *err)
{
    if (has_group &&
        (!decode(take_until(&path, "/"), url->group, sizeof url->group) || url->group[0] == '\0'))
        return quota_fail(err, QUOTA_INVALID,
                          "name the group that the sentinels watch, as in "
                          "redis+sentinel://HOST,HOST/mymaster");
    if (path.length > 0 && !text_to_number(path, 10, &url->database))
        return quota_fail(err, QUOTA_INVALID, "the path may only end in a database's number");
    return QUOTA_OK;
}

static enum quota_status read_options(struct text query, struct redis_url *url,
                                      struct quota_error *err)
{
    const struct {
        const char *name;
        char *value;
        size_t size;
    } options[] = {
        {"prefix", url->prefix, sizeof url->prefix},
        {"sentinel_user", url->sentinel_login.user, sizeof url->sentinel_login.user},
        {"sentinel_password", url->sentinel_login.password, sizeof url->sentinel_login.password},
    };
    while (query.length > 0) {
        struct text value = take_until(&query, "&");
        struct text name = take_until(&value, "=");
        size_t i = 0;
        while (i < COUNT_OF(options) && !text_equal(name, text_of(options[i].name)))
            i++;
        if (i == COUNT_OF(options))
            return quota_fail(err, QUOTA_INVALID,
                              "the options after ? are prefix, sentinel_user and "
                              "sentinel_password");
        if (!decode(value, options[i].value, options[i].size))
            return quota_fail(err, QUOTA_INVALID, "%s is too long, or has a %% that is not %%25",
                              options[i].name);
    }
    return QUOTA_OK;
}

bool redis_url_asks_for_tls(struct text text)
{
    text = text_trim(text);
    return text_is_among(take_until(&text, "://"),
                         "rediss valkeys rediss+sentinel valkeys+sentinel");
}

enum quota_status redis_url_parse(struct text text, struct redis_url *out, struct quota_error *err)
{
    *out = (struct redis_url){.prefix = DEFAULT_PREFIX};
    out->has_tls = redis_url_asks_for_tls(text);
    text = text_trim(text);
    struct text scheme = take_until(&text, "://");
    bool has_group = text_ends_with(scheme, "+sentinel");
    if (!out->has_tls && !text_is_among(scheme, "redis valkey redis+sentinel valkey+sentinel"))
        return quota_fail(err, QUOTA_INVALID,
                          "it must start with redis:// or redis+sentinel://, or for TLS with "
                          "rediss:// or rediss+sentinel://");

    struct text path = take_until(&text, "?");
    struct text hosts = take_until(&path, "/");
    const char *at = hosts.length > 0 ? memrchr(hosts.bytes, '@', hosts.length) : NULL;
    if (at != NULL) {
        struct text login = {hosts.bytes, (size_t)(at - hosts.bytes)};
        if (!read_login(login, &out->login))
            return quota_fail(err, QUOTA_INVALID,
                              "the user or password is too long, or has a %% that is not %%25");
        hosts = text_after(hosts, login.length + 1);
    }
    TRY(read_hosts(hosts, has_group ? SENTINEL_PORT : SERVER_PORT, out, err));
    TRY(read_path(path, has_group, out, err));
    TRY(read_options(text, out, err));
    if (out->sentinel_login.password[0] == '\0')
        out->sentinel_login = out->login;
    return QUOTA_OK;
}
