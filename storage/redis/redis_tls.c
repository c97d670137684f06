#include "storage/redis/redis_tls.h"

#include <assert.h>
#include <errno.h>
#include <gnutls/x509.h>

#define PRIORITIES "-VERS-ALL:+VERS-TLS1.3:+VERS-TLS1.2"

static unsigned judge_certificate(gnutls_session_t session, const char *host)
{
    gnutls_typed_vdata_st demands[] = {
        {GNUTLS_DT_DNS_HOSTNAME, (unsigned char *)host, 0},
        {GNUTLS_DT_KEY_PURPOSE_OID, (unsigned char *)GNUTLS_KP_TLS_WWW_SERVER, 0},
    };
    unsigned verdict = 0;
    return gnutls_certificate_verify_peers(session, demands, COUNT_OF(demands), &verdict) < 0
               ? GNUTLS_CERT_INVALID
               : verdict;
}

static bool is_in_url(const struct redis_tls *tls)
{
    for (size_t i = 0; i < tls->url->host_count; i++) {
        if (redis_address_equal(&tls->url->hosts[i], tls->address))
            return true;
    }
    return false;
}

static int verify_server(gnutls_session_t session)
{
    struct redis_tls *tls = gnutls_session_get_ptr(session);
    size_t other_names = is_in_url(tls) ? 0 : tls->url->host_count;

    tls->verdict = judge_certificate(session, tls->address->host);
    for (size_t i = 0; i < other_names && tls->verdict != 0; i++) {
        if (judge_certificate(session, tls->url->hosts[i].host) == 0)
            tls->verdict = 0;
    }
    return tls->verdict == 0 ? 0 : GNUTLS_E_CERTIFICATE_VERIFICATION_ERROR;
}

bool redis_tls_open(struct redis_tls *tls, int fd, const struct redis_url *url,
                    const struct redis_address *address,
                    const struct redis_credentials *credentials)
{
    /* Without the last flag, a certificate from an authority that the server does not list would
     * be held back, and the server would complain that we have none. */
    const unsigned flags =
        GNUTLS_CLIENT | GNUTLS_NONBLOCK | GNUTLS_NO_TICKETS | GNUTLS_FORCE_CLIENT_CERT;
    gnutls_session_t session = NULL;

    assert(credentials->borrow != NULL);
    if (gnutls_init(&session, flags) < 0)
        return false;
    *tls = (struct redis_tls){
        .session = session, .url = url, .address = address, .credentials = credentials};
    gnutls_session_set_ptr(session, tls);
    gnutls_session_set_verify_function(session, verify_server);
    gnutls_transport_set_int(session, fd);
    gnutls_handshake_set_timeout(session, 0); /* the link keeps the time */
    return gnutls_set_default_priority_append(session, PRIORITIES, NULL, 0) >= 0 &&
           gnutls_credentials_set(session, GNUTLS_CRD_CERTIFICATE,
                                  credentials->borrow(credentials->context, &tls->loan)) >= 0 &&
           (redis_address_is_numeric(address) ||
            gnutls_server_name_set(session, GNUTLS_NAME_DNS, address->host,
                                   strlen(address->host)) >= 0);
}

void redis_tls_close(struct redis_tls *tls)
{
    if (tls->session != NULL)
        gnutls_deinit(tls->session);
    if (tls->loan != NULL)
        tls->credentials->give_back(tls->loan);
    *tls = (struct redis_tls){0};
}

static const char *explain_verdict(unsigned verdict)
{
    static const struct {
        unsigned bits;
        const char *reason;
    } reasons[] = {
        {GNUTLS_CERT_SIGNER_NOT_FOUND | GNUTLS_CERT_SIGNATURE_FAILURE,
         "is not from an authority that is trusted; give the right one with --redis-ca"},
        {GNUTLS_CERT_UNEXPECTED_OWNER, "is for another name; reach it by a name that it lists"},
        {GNUTLS_CERT_EXPIRED, "has expired"},
        {GNUTLS_CERT_NOT_ACTIVATED, "is not valid yet; check this machine's clock"},
        {GNUTLS_CERT_PURPOSE_MISMATCH, "is not one for a server"},
        {GNUTLS_CERT_INSECURE_ALGORITHM, "is signed in a way that is no longer safe"},
    };
    for (size_t i = 0; i < COUNT_OF(reasons); i++) {
        if ((verdict & reasons[i].bits) != 0)
            return reasons[i].reason;
    }
    return "is not valid";
}

/* A server that turns a client's certificate down says so in an alert, and then hangs up. */
static enum quota_status explain(struct redis_tls *tls, int code, struct quota_error *err)
{
    bool was_asked = gnutls_certificate_client_get_request_status(tls->session) != 0;
    bool has_own = gnutls_certificate_get_ours(tls->session) != NULL;

    if (tls->verdict != 0)
        return quota_fail(err, QUOTA_SYSTEM, "its certificate %s", explain_verdict(tls->verdict));
    if (code == GNUTLS_E_FATAL_ALERT_RECEIVED)
        return quota_fail(err, QUOTA_SYSTEM, "it refuses the TLS session (%s)%s",
                          gnutls_alert_get_name(gnutls_alert_get(tls->session)),
                          !was_asked ? ""
                          : has_own  ? "; it may not trust --redis-cert"
                                     : "; give it a certificate with --redis-cert and --redis-key");
    if (code == GNUTLS_E_PUSH_ERROR || code == GNUTLS_E_PULL_ERROR)
        return quota_fail(err, QUOTA_SYSTEM, "%s", strerror_r(errno, (char[128]){""}, 128));
    if (!tls->is_established)
        return quota_fail(err, QUOTA_SYSTEM, "the TLS handshake failed; is that its TLS port? %s",
                          gnutls_strerror(code));
    if (code == 0 || code == GNUTLS_E_PREMATURE_TERMINATION)
        return quota_fail(err, QUOTA_SYSTEM, "Server closed the connection");
    return quota_fail(err, QUOTA_SYSTEM, "TLS failed: %s", gnutls_strerror(code));
}

static bool must_wait(ssize_t code)
{
    return code < 0 && gnutls_error_is_fatal((int)code) == 0;
}

enum quota_status redis_tls_shake_hands(struct redis_tls *tls, struct quota_error *err)
{
    int code = gnutls_handshake(tls->session);
    tls->is_established = code == 0;
    return code == 0 || must_wait(code) ? QUOTA_OK : explain(tls, code, err);
}

bool redis_tls_must_write(const struct redis_tls *tls)
{
    return gnutls_record_get_direction(tls->session) == 1;
}

enum quota_status redis_tls_send(struct redis_tls *tls, struct text bytes, size_t *count,
                                 struct quota_error *err)
{
    assert(tls->is_established);
    ssize_t sent = tls->is_record_stuck
                       ? gnutls_record_send(tls->session, NULL, 0)
                       : gnutls_record_send(tls->session, bytes.bytes, bytes.length);
    tls->is_record_stuck = must_wait(sent);
    *count = sent > 0 ? (size_t)sent : 0;
    return sent >= 0 || tls->is_record_stuck ? QUOTA_OK : explain(tls, (int)sent, err);
}

enum quota_status redis_tls_receive(struct redis_tls *tls, char bytes[REDIS_TLS_RECORD_SIZE],
                                    size_t *count, struct quota_error *err)
{
    assert(tls->is_established);
    ssize_t got = gnutls_record_recv(tls->session, bytes, REDIS_TLS_RECORD_SIZE);
    *count = got > 0 ? (size_t)got : 0;
    return got > 0 || must_wait(got) ? QUOTA_OK : explain(tls, (int)got, err);
}
