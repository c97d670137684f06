#include "server/auth/origin_check.h"

#include <arpa/inet.h>
#include <strings.h>

static bool is_same_name(struct text a, struct text b)
{
    return a.length == b.length && a.length > 0 && strncasecmp(a.bytes, b.bytes, a.length) == 0;
}

/* Drops the port, the brackets of an IPv6 address and the dot of a rooted name. */
static bool read_name(struct text host, char out[ADDRESS_NAME_SIZE])
{
    bool is_bracketed = text_starts_with(host, "[");
    size_t end = text_find(host, is_bracketed ? "]" : ":");
    if ((is_bracketed && end == host.length) || end >= ADDRESS_NAME_SIZE)
        return false;

    struct text name = text_after((struct text){host.bytes, end}, is_bracketed);
    struct text port = text_after(host, end + is_bracketed);
    uint32_t number = 0;
    if (name.length > 0 && name.bytes[name.length - 1] == '.')
        name.length--;
    text_copy(out, name);
    return port.length == 0 ||
           (port.bytes[0] == ':' && text_to_number(text_after(port, 1), 10, &number));
}

static bool is_listed(const char *list, struct text name)
{
    while (list != NULL && *list != '\0') {
        struct text item = {list, strcspn(list, ",")};
        if (is_same_name(text_trim(item), name))
            return true;
        list += item.length + (list[item.length] == ',');
    }
    return false;
}

bool origin_check_knows_host(const struct origin_check *origin_check, struct text host)
{
    char name[ADDRESS_NAME_SIZE];
    struct in_addr v4;
    struct in6_addr v6;
    if (!read_name(host, name))
        return false;

    struct text text = text_of(name);
    if (text_is_word(text, "localhost") || is_listed(origin_check->allowed_hosts, text))
        return true;
    for (size_t i = 0; i < origin_check->listen->count; i++) {
        const struct address *address = &origin_check->listen->items[i];
        if (!address->is_unix && is_same_name(text_of(address->name), text))
            return true;
    }
    /* An address cannot be pointed elsewhere, and behind NAT we cannot know which are ours. */
    if (inet_pton(AF_INET, name, &v4) == 1)
        return origin_check->is_public || ntohl(v4.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
    if (inet_pton(AF_INET6, name, &v6) == 1)
        return origin_check->is_public || IN6_IS_ADDR_LOOPBACK(&v6);
    return origin_check->is_public && is_same_name(text_of(origin_check->machine_name), text);
}

bool origin_check_is_same_origin(struct text origin, struct text host)
{
    if (!text_starts_with(origin, "http://") && !text_starts_with(origin, "https://"))
        return false;
    return is_same_name(text_after(origin, text_find(origin, "//") + 2), host);
}
