#include "server/net/transport.h"

#include <assert.h>
#include <errno.h>
#include <sys/socket.h>

bool transport_start_tls(struct transport *transport, struct shared_ref *certificate,
                         gnutls_priority_t versions, const char *alpn)
{
    gnutls_session_t tls = NULL;
    if (gnutls_init(&tls, GNUTLS_SERVER | GNUTLS_NONBLOCK | GNUTLS_NO_SIGNAL) < 0)
        return false;
    transport->tls = tls;
    transport->is_shaking_hands = true;
    gnutls_transport_set_int(tls, transport->fd);
    if (alpn != NULL) {
        gnutls_datum_t name = {(unsigned char *)alpn, (unsigned)strlen(alpn)};
        if (gnutls_alpn_set_protocols(tls, &name, 1, 0) < 0)
            return false;
    }
    return gnutls_priority_set(tls, versions) >= 0 &&
           gnutls_credentials_set(tls, GNUTLS_CRD_CERTIFICATE,
                                  shared_ref_take(certificate, &transport->certificate)) >= 0;
}

static ssize_t socket_outcome(ssize_t count)
{
    if (count >= 0)
        return count;
    return errno == EAGAIN || errno == EINTR ? TRANSPORT_LATER : TRANSPORT_BROKEN;
}

static ssize_t tls_outcome(ssize_t code)
{
    if (code >= 0)
        return code;
    return code == GNUTLS_E_AGAIN || code == GNUTLS_E_INTERRUPTED ? TRANSPORT_LATER
                                                                  : TRANSPORT_BROKEN;
}

ssize_t transport_read(struct transport *transport, char *out, size_t room)
{
    assert(room >= TRANSPORT_LEAST_READ_BYTES);
    if (transport->tls == NULL)
        return socket_outcome(recv(transport->fd, out, room, 0));
    if (transport->is_shaking_hands) {
        int code = gnutls_handshake(transport->tls);
        if (code < 0)
            return tls_outcome(code);
        transport->is_shaking_hands = false;
    }
    return tls_outcome(gnutls_record_recv(transport->tls, out, room));
}

ssize_t transport_write(struct transport *transport, struct text bytes)
{
    if (transport->tls == NULL)
        return socket_outcome(send(transport->fd, bytes.bytes, bytes.length, MSG_NOSIGNAL));
    if (transport->is_shaking_hands)
        return TRANSPORT_LATER;
    return tls_outcome(gnutls_record_send(transport->tls, bytes.bytes, bytes.length));
}

bool transport_wants_to_write(const struct transport *transport)
{
    return transport->is_shaking_hands && gnutls_record_get_direction(transport->tls) == 1;
}

void transport_end(struct transport *transport)
{
    if (transport->tls != NULL) {
        if (!transport->is_shaking_hands)
            (void)gnutls_bye(transport->tls, GNUTLS_SHUT_WR);
        gnutls_deinit(transport->tls);
    }
    shared_ref_release(transport->certificate);
}
