/* A socket that does not block, with or without TLS. */
#ifndef SERVER_NET_TRANSPORT_H
#define SERVER_NET_TRANSPORT_H

#include <gnutls/gnutls.h>
#include <sys/types.h>

#include "quota/base/text.h"
#include "server/os/shared_ref.h"

#define TRANSPORT_TLS_VERSIONS "NORMAL:-VERS-TLS1.1:-VERS-TLS1.0"
/* With room for a whole TLS record, a read leaves nothing behind that epoll would not announce. */
#define TRANSPORT_LEAST_READ_BYTES 16384

/* What a read or a write gives in place of a count. A read gives 0 when the client has finished. */
enum { TRANSPORT_LATER = -1, TRANSPORT_BROKEN = -2 };

struct transport {
    int fd;
    gnutls_session_t tls; /* NULL without TLS */
    struct shared_version *certificate;
    bool is_shaking_hands;
};

/* Starts TLS with the current certificate. `alpn` may be NULL. Call transport_end either way. */
bool transport_start_tls(struct transport *transport, struct shared_ref *certificate,
                         gnutls_priority_t versions, const char *alpn);

/* Goes on with the handshake first, if there is one. */
ssize_t transport_read(struct transport *transport, char *out, size_t room);

/* After TRANSPORT_LATER, the next write must begin with the same bytes. */
ssize_t transport_write(struct transport *transport, struct text bytes);

/* Whether the handshake waits for room to write. */
bool transport_wants_to_write(const struct transport *transport);

/* Ends TLS, and leaves the socket to the caller. */
void transport_end(struct transport *transport);

#endif
