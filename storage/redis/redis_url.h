/* Where Redis is, as people write it:
 *
 *     redis://[[USER]:PASSWORD@]HOST[:PORT][,HOST[:PORT]...][/DATABASE][?OPTIONS]
 *     redis+sentinel://[[USER]:PASSWORD@]HOST[:PORT][,...]/GROUP[/DATABASE][?OPTIONS]
 *
 * With rediss in place of redis, every connection has TLS.
 * libcurl's parser refuses a list of hosts, and an @ or a # in a password.
 */
#ifndef STORAGE_REDIS_REDIS_URL_H
#define STORAGE_REDIS_REDIS_URL_H

#include "quota/base/status.h"
#include "quota/base/text.h"

#define REDIS_URL_MAX_HOSTS 16
#define REDIS_URL_PART_SIZE 256
#define REDIS_URL_SECRET_SIZE 1024

struct redis_address {
    char host[REDIS_URL_PART_SIZE]; /* without brackets */
    int port;
};

/* Each is "" when not given. */
struct redis_login {
    char user[REDIS_URL_PART_SIZE];
    char password[REDIS_URL_SECRET_SIZE];
};

struct redis_url {
    bool has_tls;
    struct redis_address hosts[REDIS_URL_MAX_HOSTS];
    size_t host_count;
    char group[REDIS_URL_PART_SIZE]; /* "" unless the hosts are sentinels */
    uint32_t database;
    struct redis_login login, sentinel_login;
    char prefix[REDIS_URL_PART_SIZE]; /* of every key */
};

/* Looks nothing up. An error quotes no part of the text, since any might be the password. */
enum quota_status redis_url_parse(struct text text, struct redis_url *out, struct quota_error *err);

/* Whether the text's scheme is one with TLS. */
bool redis_url_asks_for_tls(struct text text);

/* Reads HOST[:PORT] or [IPV6][:PORT], and leaves the port alone if there is none. */
bool redis_address_parse(struct text text, struct redis_address *address);

/* Whether its host is an IP address, and not a name. */
bool redis_address_is_numeric(const struct redis_address *address);

bool redis_address_equal(const struct redis_address *a, const struct redis_address *b);

#endif
