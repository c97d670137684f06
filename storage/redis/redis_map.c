#include "storage/redis/redis_map.h"

#include <stdlib.h>

#include "quota/base/instant.h"

#define DISCOVERY_NS (250 * NS_PER_MS)

static bool has_sentinels(const struct redis_map *map)
{
    return map->url->group[0] != '\0';
}

/* CRC-16/XMODEM of the key, or of what stands in its first braces. */
unsigned redis_map_slot(const char *key)
{
    const char *open = strchr(key, '{');
    const char *close = open != NULL ? strchr(open, '}') : NULL;
    bool has_tag = close != NULL && close > open + 1;
    const char *end = has_tag ? close : key + strlen(key);
    unsigned crc = 0;

    for (const char *at = has_tag ? open + 1 : key; at < end; at++) {
        unsigned high = (crc >> 8 ^ (unsigned char)*at) & 0xff;
        high ^= high >> 4;
        crc = crc << 8 ^ high << 12 ^ high << 5 ^ high;
    }
    return crc % REDIS_SLOTS;
}

static void on_link_changed(void *context, struct redis_link *link)
{
    struct redis_map *map = context;
    map->has_moved |= link->is_ready;
    map->changed(map->context, link);
}

/* The place of the link to a server, which is added if need be; or REDIS_MAX_LINKS. */
static size_t place_of(struct redis_map *map, const struct redis_address *address)
{
    size_t free_place = map->link_end;
    for (size_t i = has_sentinels(map) ? map->url->host_count : 0; i < map->link_end; i++) {
        if (map->links[i] == NULL)
            free_place = i;
        else if (redis_address_equal(&map->links[i]->address, address))
            return i;
    }
    if (free_place == REDIS_MAX_LINKS)
        return REDIS_MAX_LINKS;
    map->links[free_place] = redis_link_create(address, &map->server_terms);
    if (map->links[free_place] == NULL)
        return REDIS_MAX_LINKS;
    map->link_end += free_place == map->link_end;
    return free_place;
}

/* A server that does not know its own name means the one by which it was reached. */
static size_t place_named(struct redis_map *map, const struct redis_link *from,
                          struct redis_address *address)
{
    if (address->host[0] == '\0')
        text_copy(address->host, text_of(from->address.host));
    return place_of(map, address);
}

static bool read_address(const redisReply *reply, struct redis_address *address)
{
    if (reply->type != REDIS_REPLY_ARRAY || reply->elements < 2)
        return false;
    const redisReply *host = reply->element[0];
    const redisReply *port = reply->element[1];
    uint32_t number = (uint32_t)port->integer;
    if ((port->type == REDIS_REPLY_STRING && !text_to_number(text_of(port->str), 10, &number)) ||
        number == 0 || number > UINT16_MAX)
        return false;
    struct text name = text_of(host->type == REDIS_REPLY_STRING ? host->str : "");
    if (name.length >= sizeof address->host)
        return false;
    text_copy(address->host, name);
    address->port = (int)number;
    return true;
}

static void take_slots(struct redis_map *map, const struct redis_link *from,
                       const redisReply *range)
{
    struct redis_address address;
    if (range->type != REDIS_REPLY_ARRAY || range->elements < 3 ||
        !read_address(range->element[2], &address))
        return;
    long long first = range->element[0]->integer;
    long long last = range->element[1]->integer;
    size_t place = place_named(map, from, &address);
    if (place < REDIS_MAX_LINKS && first >= 0 && first <= last && last < REDIS_SLOTS)
        memset(map->owners + first, (int)place, (size_t)(last - first + 1));
}

static void take_primary(struct redis_map *map, const struct redis_link *from,
                         const redisReply *reply)
{
    struct redis_address address;
    size_t place = read_address(reply, &address) ? place_of(map, &address) : REDIS_MAX_LINKS;
    if (place < REDIS_MAX_LINKS)
        memset(map->owners, (int)place, sizeof map->owners);
    else
        quota_describe(&map->discovery_failure,
                       "the sentinel %s:%d names no primary for \"%s\"%s%s", from->address.host,
                       from->address.port, map->url->group,
                       reply->type == REDIS_REPLY_ERROR ? ": " : "",
                       reply->type == REDIS_REPLY_ERROR ? reply->str : "");
}

/* A server that is in no cluster answers CLUSTER SLOTS with an error, and so has every key. */
static void on_discovery(struct redis_command *command, struct redis_link *link,
                         const redisReply *reply)
{
    struct redis_map *map = OWNER_OF(command, struct redis_map, discovery);
    map->is_discovering = false;
    if (reply == NULL)
        return;
    map->has_discovered = true;
    if (has_sentinels(map))
        take_primary(map, link, reply);
    else if (reply->type == REDIS_REPLY_ARRAY)
        for (size_t i = 0; i < reply->elements; i++)
            take_slots(map, link, reply->element[i]);
}

bool redis_map_init(struct redis_map *map, const struct redis_url *url, int64_t timeout_ns)
{
    map->url = url;
    map->server_terms = (struct redis_link_terms){.url = url,
                                                  .credentials = &map->credentials,
                                                  .login = &url->login,
                                                  .database = url->database,
                                                  .timeout_ns = timeout_ns,
                                                  .changed = on_link_changed,
                                                  .context = map};
    map->sentinel_terms = map->server_terms;
    map->sentinel_terms.login = &url->sentinel_login;
    map->sentinel_terms.database = 0;
    map->sentinel_terms.is_sentinel = true;
    map->discovery.done = on_discovery;

    for (; map->link_end < url->host_count; map->link_end++) {
        map->links[map->link_end] =
            redis_link_create(&url->hosts[map->link_end],
                              has_sentinels(map) ? &map->sentinel_terms : &map->server_terms);
        if (map->links[map->link_end] == NULL)
            return false;
    }
    return true;
}

void redis_map_clear(struct redis_map *map)
{
    for (size_t i = 0; i < map->link_end; i++) {
        redis_link_destroy(map->links[i]);
        map->links[i] = NULL;
    }
}

struct redis_link *redis_map_route(const struct redis_map *map, unsigned slot)
{
    struct redis_link *link = map->links[map->owners[slot]];
    return link != NULL && !link->terms->is_sentinel && redis_link_is_usable(link) ? link : NULL;
}

struct redis_link *redis_map_redirect(struct redis_map *map, const struct redis_link *from,
                                      const redisReply *error)
{
    const char *slot_text = strchr(error->str, ' ');
    char *end = NULL;
    unsigned long slot = slot_text != NULL ? strtoul(slot_text, &end, 10) : REDIS_SLOTS;
    struct redis_address address = {0};
    if (slot >= REDIS_SLOTS || !redis_address_parse(text_trim(text_of(end)), &address))
        return NULL;

    size_t place = place_named(map, from, &address);
    if (place == REDIS_MAX_LINKS)
        return NULL;
    if (redis_reply_is_error(error, "MOVED")) {
        map->owners[slot] = (uint8_t)place;
        map->has_moved = true;
    }
    return redis_link_is_usable(map->links[place]) ? map->links[place] : NULL;
}

static bool has_keys(const struct redis_map *map, size_t place)
{
    return memchr(map->owners, (int)place, sizeof map->owners) != NULL;
}

const char *redis_map_fault(const struct redis_map *map)
{
    if (has_sentinels(map) && has_keys(map, 0) && map->discovery_failure.message[0] != '\0')
        return map->discovery_failure.message;
    for (size_t i = 0; i < map->link_end; i++) {
        const struct redis_link *link = map->links[i];
        if (link == NULL || (link->is_ready && !link->terms->is_sentinel) || !has_keys(map, i))
            continue;
        /* Until one of the URL's hosts has answered, any other may still do so. */
        for (size_t other = 0; other < map->url->host_count && !map->has_discovered; other++) {
            if (redis_link_is_usable(map->links[other]))
                return "";
        }
        return link->failure.message;
    }
    return NULL;
}

/* While all is well the same server is asked where the keys are, so that the map does not flip
 * between the answers of two that disagree. */
static struct redis_link *choose_link_to_ask(struct redis_map *map, bool wants_another)
{
    size_t count = has_sentinels(map) ? map->url->host_count : map->link_end;
    for (size_t i = 0; i < count; i++) {
        size_t place = (map->asked_place + wants_another + i) % count;
        if (map->links[place] != NULL && map->links[place]->is_ready) {
            map->asked_place = place;
            return map->links[place];
        }
    }
    return NULL;
}

static void discover(struct redis_map *map, bool is_troubled)
{
    const char *const slots[] = {"CLUSTER", "SLOTS"};
    const char *const primary[] = {"SENTINEL", "get-master-addr-by-name", map->url->group};
    struct redis_link *link = choose_link_to_ask(map, is_troubled);
    if (link == NULL)
        return;
    map->has_moved = false;
    map->is_discovering = has_sentinels(map)
                              ? redis_link_send(link, &map->discovery, COUNT_OF(primary), primary)
                              : redis_link_send(link, &map->discovery, COUNT_OF(slots), slots);
}

/* A link that is still connecting is kept, since it may be the target of an ASK. */
static void drop_unused_links(struct redis_map *map)
{
    for (size_t i = map->url->host_count; i < map->link_end; i++) {
        struct redis_link *link = map->links[i];
        if (link != NULL && !has_keys(map, i) &&
            (!redis_link_is_usable(link) || (has_sentinels(map) && link->is_ready))) {
            map->links[i] = NULL;
            redis_link_destroy(link);
        }
    }
}

int64_t redis_map_review(struct redis_map *map, int64_t now_ns)
{
    if (now_ns < map->discovery_due_ns && (map->has_discovered || !map->has_moved))
        return map->discovery_due_ns;
    map->discovery_due_ns = now_ns + DISCOVERY_NS;
    drop_unused_links(map);
    bool is_troubled = redis_map_fault(map) != NULL;
    if (!map->is_discovering && (is_troubled || map->has_moved || has_sentinels(map)))
        discover(map, is_troubled);
    return map->discovery_due_ns;
}
