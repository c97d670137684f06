/* The headers that decide what happens to a request before its body is read. */
#ifndef SERVER_HTTP_HEAD_H
#define SERVER_HTTP_HEAD_H

#include <microhttpd.h>

#include "quota/base/status.h"
#include "quota/base/text.h"

/* libmicrohttpd keeps a request's head, its notes on it and the reply's head in one pool. A request
 * that all but fills the pool would be carried out and get no reply, so the last KiB is refused. */
#define HEAD_POOL_BYTES ((size_t)16384) /* cleared after each request: more would slow checks */
#define HEAD_MAX_BYTES (HEAD_POOL_BYTES - 1024)

/* Texts borrow from the connection, and have NULL bytes for a header that was not sent. */
struct head {
    struct text path, authorization, host, origin;
    uint64_t length; /* of the body; 0 if it is chunked */
    size_t pool_bytes;
    bool is_chunked, expects_continue;
};

/* What a URL will take of the pool. */
size_t head_url_pool_bytes(const char *url);

/* `target` is the request line's, without its query. Fails when the headers leave in doubt where
 * the body ends. */
enum quota_status head_read(struct MHD_Connection *connection, const char *target, struct head *out,
                            struct quota_error *err);

/* The find_header of a request, whose `connection` is the struct MHD_Connection. */
size_t head_find_header(void *connection, struct text name, struct text *value);

#endif
