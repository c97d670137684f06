/* Where to listen, as people write it: `HOST:PORT`, `[IPV6]:PORT` or `unix:PATH` for HTTP, and
 * `redis://HOST:PORT` or `redis+unix:PATH` and the like for the other protocols. */
#ifndef SERVER_OS_ADDRESS_H
#define SERVER_OS_ADDRESS_H

#include "quota/base/status.h"
#include "quota/base/text.h"

#define ADDRESS_NAME_SIZE 256

enum protocol { PROTOCOL_HTTP, PROTOCOL_RESP, PROTOCOL_GRPC, PROTOCOL_COUNT };

/* What an address starts with, for each protocol. Only URLs that we write have `with_tls`. */
struct scheme {
    const char *plain, *with_tls, *unix_socket;
};

extern const struct scheme address_schemes[PROTOCOL_COUNT];

struct address {
    enum protocol protocol;
    bool is_unix;
    char name[ADDRESS_NAME_SIZE]; /* the path, or the host without brackets */
    uint16_t port;
};

/* Looks nothing up. `:PORT` stands for every IPv4 interface. */
enum quota_status address_parse(struct text text, struct address *out, struct quota_error *err);

#endif
