#include "server/http/response.h"

#include <gnutls/gnutls.h>
#include <sys/socket.h>
#include <time.h>

#include "server/http/large_reply.h"

static bool add_header(struct MHD_Response *response, const char *name, const char *value)
{
    return MHD_add_response_header(response, name, value) == MHD_YES;
}

static bool is_large(const struct reply *reply)
{
    return reply->body.length > LARGE_REPLY_FREE_BYTES;
}

static struct MHD_Response *build(struct connection *connection, bool is_last)
{
    const struct reply *reply = &connection->reply;
    struct MHD_Response *response =
        is_large(reply) ? large_reply_add(connection)
                        : MHD_create_response_from_buffer(reply->body.length, reply->body.bytes,
                                                          MHD_RESPMEM_PERSISTENT);
    if (response == NULL)
        return NULL;

    bool is_whole = reply->content_type == NULL ||
                    add_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, reply->content_type);
    for (size_t i = 0; is_whole && i < reply->header_count; i++)
        is_whole = add_header(response, reply->headers[i].name, reply_header_value(reply, i));
    if (is_whole && (!is_last || add_header(response, MHD_HTTP_HEADER_CONNECTION, "close")))
        return response;
    MHD_destroy_response(response);
    return NULL;
}

/* A response holds only a pointer to its body, and a connection writes each reply to one buffer. So
 * while replies keep their length, as answers to checks mostly do, the same response serves them
 * all and saves four allocations each. */
static bool fits(const struct kept_response *kept, const struct reply *reply)
{
    return kept->response != NULL && kept->body.bytes == reply->body.bytes &&
           kept->body.length == reply->body.length && kept->content_type == reply->content_type;
}

enum MHD_Result response_queue(struct connection *connection)
{
    const struct reply *reply = &connection->reply;
    struct kept_response *kept = &connection->kept;
    bool is_last =
        atomic_load_explicit(&connection->server_context->is_stopping, memory_order_relaxed);
    bool is_plain = reply->header_count == 0 && !is_last && !is_large(reply);

    if (connection->exchange.body.bytes != NULL) /* a slow reader must not keep it */
        body_clear(&connection->exchange.body, &connection->server_context->body_budget);
    connection_enter(connection, PHASE_REPLYING);
    connection->wait_bytes = reply->body.length;
    if (is_plain && fits(kept, reply))
        return MHD_queue_response(connection->http, (unsigned)reply->status, kept->response);

    struct MHD_Response *response = build(connection, is_last);
    if (response == NULL)
        return MHD_NO;
    enum MHD_Result result =
        MHD_queue_response(connection->http, (unsigned)reply->status, response);
    MHD_destroy_response(is_plain ? kept->response : response);
    if (is_plain)
        *kept = (struct kept_response){
            response, {reply->body.bytes, reply->body.length}, reply->content_type};
    return result;
}

void response_clear(struct connection *connection)
{
    MHD_destroy_response(connection->kept.response);
    connection->kept = (struct kept_response){0};
    reply_clear(&connection->reply);
}

/* One try is enough: a problem is short, and nothing else is waiting to be sent. */
static void write_last_words(int fd, gnutls_session_t session, const struct reply *reply)
{
    struct buffer out = {0};
    char date[32];
    (void)strftime(date, sizeof date, "%a, %d %b %Y %T GMT",
                   gmtime_r(&(time_t){time(NULL)}, &(struct tm){0}));
    buffer_printf(&out, "HTTP/1.1 %d %s\r\nDate: %s\r\nConnection: close\r\nContent-Type: %s\r\n",
                  reply->status, MHD_get_reason_phrase_for((unsigned)reply->status), date,
                  reply->content_type);
    for (size_t i = 0; i < reply->header_count; i++)
        buffer_printf(&out, "%s: %s\r\n", reply->headers[i].name, reply_header_value(reply, i));
    buffer_printf(&out, "Content-Length: %zu\r\n\r\n", reply->body.length);
    buffer_append(&out, reply->body.bytes, reply->body.length);

    if (!out.failed && session != NULL)
        (void)gnutls_record_send(session, out.bytes, out.length);
    else if (!out.failed)
        (void)send(fd, out.bytes, out.length, MSG_NOSIGNAL);
    buffer_clear(&out);
}

void response_interrupt(struct connection *connection)
{
    const union MHD_ConnectionInfo *info =
        MHD_get_connection_info(connection->http, MHD_CONNECTION_INFO_GNUTLS_SESSION);
    write_last_words(connection->fd, info == NULL ? NULL : info->tls_session, &connection->reply);
    connection_enter(connection, PHASE_CUT_OFF);
}

void response_turn_away(int fd, const struct reply *reply)
{
    write_last_words(fd, NULL, reply);
}
