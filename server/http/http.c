#include "server/http/http.h"

#include <gnutls/abstract.h>
#include <limits.h>

#include "server/http/exchange.h"
#include "server/http/head.h"
#include "server/net/transport.h"

/* A path is routed as it was sent, or a name with %2F in it would fall in two. */
static size_t leave_escaped(void *context, struct MHD_Connection *http, char *text)
{
    (void)context;
    (void)http;
    return strlen(text);
}

__attribute__((format(printf, 2, 0))) static void log_complaint(void *context, const char *format,
                                                                va_list arguments)
{
    char message[256];
    (void)context;
    /* It tries TCP's options around each reply on a Unix socket too, where they are not needed. */
    if (text_starts_with(text_of(format), "Setting %s option") ||
        text_starts_with(text_of(format), "Failed to push the data"))
        return;
    (void)vsnprintf(message, sizeof message, format, arguments);
    log_write(EVENT_http, "%.*s", TEXT_SHOWN(text_trim(text_of(message))));
}

/* The daemon will not start without a source of certificates, and cannot change its own. Each
 * connection is given ours instead, so only one that missed that comes here, and is refused. */
static int offer_no_certificate(gnutls_session_t session, const gnutls_datum_t *authorities,
                                int authority_count, const gnutls_pk_algorithm_t *algorithms,
                                int algorithm_count, gnutls_pcert_st **chain, unsigned *length,
                                gnutls_privkey_t *key)
{
    (void)session;
    (void)authorities;
    (void)authority_count;
    (void)algorithms;
    (void)algorithm_count;
    *chain = NULL;
    *length = 0;
    *key = NULL;
    return -1;
}

enum quota_status http_start(bool has_tls, MHD_NotifyConnectionCallback notify, void *context,
                             struct MHD_Daemon **out, struct quota_error *err)
{
    unsigned flags = MHD_USE_EPOLL | MHD_USE_NO_LISTEN_SOCKET | MHD_ALLOW_SUSPEND_RESUME |
                     MHD_USE_ERROR_LOG | (has_tls ? MHD_USE_TLS : 0);
    /* clang-format off */
    *out = MHD_start_daemon(flags, 0, NULL, NULL, exchange_advance, NULL,
        MHD_OPTION_EXTERNAL_LOGGER, log_complaint, NULL,
        MHD_OPTION_URI_LOG_CALLBACK, exchange_begin, NULL,
        MHD_OPTION_NOTIFY_COMPLETED, exchange_end, NULL,
        MHD_OPTION_NOTIFY_CONNECTION, notify, context,
        MHD_OPTION_UNESCAPE_CALLBACK, leave_escaped, NULL,
        MHD_OPTION_CONNECTION_MEMORY_LIMIT, HEAD_POOL_BYTES,
        MHD_OPTION_CONNECTION_LIMIT, UINT_MAX, /* the acceptor counts */
        MHD_OPTION_SIGPIPE_HANDLED_BY_APP, 1,
        has_tls ? MHD_OPTION_HTTPS_CERT_CALLBACK : MHD_OPTION_END, offer_no_certificate,
        MHD_OPTION_HTTPS_PRIORITIES, TRANSPORT_TLS_VERSIONS,
        MHD_OPTION_END);
    /* clang-format on */
    if (*out == NULL)
        return quota_fail(err, QUOTA_SYSTEM,
                          "libmicrohttpd did not start; --log-level debug shows why");
    return QUOTA_OK;
}

void http_present_certificate(struct connection *connection)
{
    const union MHD_ConnectionInfo *info =
        MHD_get_connection_info(connection->http, MHD_CONNECTION_INFO_GNUTLS_SESSION);
    if (info != NULL)
        (void)gnutls_credentials_set(
            info->tls_session, GNUTLS_CRD_CERTIFICATE,
            shared_ref_take(&connection->server_context->certificate, &connection->certificate));
}
