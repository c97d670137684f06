/* TLS on one connection to Redis, as a client that never blocks.
 *
 * A certificate must be for the host that was dialled. Sentinels and Clusters mostly name their
 * servers by IP address, which few certificates list. So a server that is not in the URL may
 * instead show one for a host that is: whoever holds that is trusted to name servers anyway. */
#ifndef STORAGE_REDIS_REDIS_TLS_H
#define STORAGE_REDIS_REDIS_TLS_H

#include <gnutls/gnutls.h>

#include "storage/redis/redis_url.h"

/* Lends the authorities to trust and our own certificate, which the host may replace at any time.
 * `*loan` starts as NULL, and keeps them alive until it is given to `give_back`. */
struct redis_credentials {
    gnutls_certificate_credentials_t (*borrow)(void *context, void **loan);
    void (*give_back)(void *loan);
    void *context;
};

/* It must stay where it is while it is open. A zeroed one is closed. */
struct redis_tls {
    gnutls_session_t session;
    const struct redis_url *url;
    const struct redis_address *address;
    const struct redis_credentials *credentials;
    void *loan;
    bool is_established;
    bool is_record_stuck; /* GnuTLS has taken bytes that the socket had no room for */
    unsigned verdict;     /* on the server's certificate, as gnutls_certificate_status_t bits */
};

/* Borrows all that it is given. False if memory is short. Close it either way. */
bool redis_tls_open(struct redis_tls *tls, int fd, const struct redis_url *url,
                    const struct redis_address *address,
                    const struct redis_credentials *credentials);
void redis_tls_close(struct redis_tls *tls);

/* Takes the handshake as far as it goes without waiting. */
enum quota_status redis_tls_shake_hands(struct redis_tls *tls, struct quota_error *err);

/* Whether an unfinished handshake waits for room in the socket, and not for the server. */
bool redis_tls_must_write(const struct redis_tls *tls);

/* These need an established session. Each gives a count of 0 if it would have to wait, and the next
 * send must then begin with the same bytes. A buffer of REDIS_TLS_RECORD_SIZE takes a whole record,
 * so that nothing is left over which a poll would not see. */
#define REDIS_TLS_RECORD_SIZE 16384
enum quota_status redis_tls_send(struct redis_tls *tls, struct text bytes, size_t *count,
                                 struct quota_error *err);
enum quota_status redis_tls_receive(struct redis_tls *tls, char bytes[REDIS_TLS_RECORD_SIZE],
                                    size_t *count, struct quota_error *err);

#endif
