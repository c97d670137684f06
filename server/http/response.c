#include "server/http/response.h"

#include <assert.h>
#include <gnutls/gnutls.h>
#include <sys/socket.h>
#include <time.h>

/* Replies longer than this share a budget until their clients have read them. The work behind a
 * reply is done by then, so none is refused. Past the budget, a network thread drops those of its
 * replies that have gone longest without being read. */
#define LARGE_REPLY_FREE_BYTES 32768
/* A connection keeps a reply's buffer for the next request, unless it has grown past this. */
#define MAX_KEPT_REPLY_BYTES 16384
#define DATE_SIZE 32
/* One reply counts as at most this share of the budget, so an export of any size can be had. */
#define LARGEST_SHARE 4

/* libmicrohttpd gets copies and no pointer to the reply, so that drop can free it at any time. */
static ssize_t read_reply(void *context, uint64_t at, char *out, size_t room)
{
    struct connection *connection = context;
    const struct buffer *body = &connection->reply.body;

    if (connection->large_reply_bytes == 0)
        return MHD_CONTENT_READER_END_WITH_ERROR;
    size_t length = body->length - at < room ? body->length - at : room;
    memcpy(out, body->bytes + at, length);
    list_move_last(connection->large_replies, &connection->in_large_replies);
    return (ssize_t)length;
}

static void remove_large_reply(struct connection *connection)
{
    atomic_fetch_sub(&connection->server_context->reply_budget.used, connection->large_reply_bytes);
    connection->large_reply_bytes = 0;
    list_remove(&connection->in_large_replies);
}

/* The memory is freed here, since libmicrohttpd may answer thousands more before it closes this. */
static void drop(struct connection *connection)
{
    remove_large_reply(connection);
    buffer_clear(&connection->reply.body);
    if (connection->phase != PHASE_CUT_OFF)
        connection_cut_off(connection);
    log_write(EVENT_overloaded, "clients are cut off, since unread replies fill --max-body-mib");
}

/* Counts the reply, and gives a response that sends it for as long as it is not dropped. */
static struct MHD_Response *add_large_reply(struct connection *connection)
{
    const struct buffer *body = &connection->reply.body;
    struct body_budget *budget = &connection->server_context->reply_budget;
    struct list *large_replies = connection->large_replies;
    size_t most = budget->limit / LARGEST_SHARE;

    connection->large_reply_bytes = body->capacity < most ? body->capacity : most;
    atomic_fetch_add(&budget->used, connection->large_reply_bytes);
    while (atomic_load(&budget->used) > budget->limit && !list_is_empty(large_replies))
        drop(OWNER_OF(large_replies->next, struct connection, in_large_replies));
    list_init(&connection->in_large_replies);
    list_move_last(large_replies, &connection->in_large_replies);
    return MHD_create_response_from_callback(body->length, LARGE_REPLY_FREE_BYTES, read_reply,
                                             connection, NULL);
}

static const char *format_date(time_t date, char out[DATE_SIZE])
{
    (void)strftime(out, DATE_SIZE, "%a, %d %b %Y %T GMT", gmtime_r(&date, &(struct tm){0}));
    return out;
}

static bool add_header(struct MHD_Response *response, const char *name, const char *value)
{
    return MHD_add_response_header(response, name, value) == MHD_YES;
}

static bool is_large(const struct reply *reply)
{
    return reply->body.length > LARGE_REPLY_FREE_BYTES;
}

static struct MHD_Response *build(struct connection *connection, bool is_last, time_t date)
{
    char date_text[DATE_SIZE];
    const struct reply *reply = &connection->reply;
    struct MHD_Response *response =
        is_large(reply) ? add_large_reply(connection)
                        : MHD_create_response_from_buffer(reply->body.length, reply->body.bytes,
                                                          MHD_RESPMEM_PERSISTENT);
    if (response == NULL)
        return NULL;

    bool is_whole = add_header(response, MHD_HTTP_HEADER_DATE, format_date(date, date_text)) &&
                    (reply->content_type == NULL ||
                     add_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, reply->content_type));
    for (size_t i = 0; is_whole && i < reply->header_count; i++)
        is_whole = add_header(response, reply->headers[i].name, reply_header_value(reply, i));
    if (is_whole && (!is_last || add_header(response, MHD_HTTP_HEADER_CONNECTION, "close")))
        return response;
    MHD_destroy_response(response);
    return NULL;
}

/* A response holds only a pointer to its body, and a connection writes each reply to one buffer. So
 * while replies keep their length, as answers to checks mostly do, the same response serves them
 * all for a second, and saves each its allocations and the formatting of the date. */
static bool fits(const struct kept_response *kept, const struct reply *reply, time_t date)
{
    return kept->response != NULL && kept->date == date && kept->body.bytes == reply->body.bytes &&
           kept->body.length == reply->body.length && kept->content_type == reply->content_type &&
           kept->header_count == reply->header_count;
}

/* Replaces only the headers that differ, since each costs three allocations, and most of those that
 * a proxy gets stay the same. After a failure the response may have any of them. */
static bool update_headers(struct kept_response *kept, const struct reply *reply)
{
    for (size_t i = 0; i < reply->header_count; i++) {
        const char *name = reply->headers[i].name;
        const char *value = reply_header_value(reply, i);

        if (name != kept->headers[i].name)
            return false;
        if (strcmp(value, kept->headers[i].value) == 0)
            continue;
        if (MHD_del_response_header(kept->response, name, kept->headers[i].value) != MHD_YES ||
            !add_header(kept->response, name, value))
            return false;
        kept->headers[i].value = MHD_get_response_header(kept->response, name);
    }
    return true;
}

static void keep(struct kept_response *kept, struct MHD_Response *response,
                 const struct reply *reply, time_t date)
{
    kept->response = response;
    kept->body = (struct text){reply->body.bytes, reply->body.length};
    kept->content_type = reply->content_type;
    kept->date = date;
    kept->header_count = reply->header_count;
    for (size_t i = 0; i < reply->header_count; i++) {
        kept->headers[i].name = reply->headers[i].name;
        kept->headers[i].value = MHD_get_response_header(response, reply->headers[i].name);
    }
}

enum MHD_Result response_queue(struct connection *connection)
{
    const struct reply *reply = &connection->reply;
    struct kept_response *kept = &connection->kept;
    bool is_last =
        atomic_load_explicit(&connection->server_context->is_stopping, memory_order_relaxed);
    bool is_plain = !is_last && !is_large(reply);
    time_t date = time(NULL);

    assert(thread_is_current(&connection->loop->thread));
    if (connection->exchange.body.bytes != NULL) /* a slow reader must not keep it */
        body_clear(&connection->exchange.body, &connection->server_context->body_budget);
    connection_enter(connection, PHASE_REPLYING);
    connection->wait_bytes = reply->body.length;
    if (is_plain && fits(kept, reply, date) && update_headers(kept, reply))
        return MHD_queue_response(connection->http, (unsigned)reply->status, kept->response);

    MHD_destroy_response(kept->response);
    kept->response = NULL;
    struct MHD_Response *response = build(connection, is_last, date);
    if (response == NULL)
        return MHD_NO;
    enum MHD_Result result =
        MHD_queue_response(connection->http, (unsigned)reply->status, response);
    if (is_plain)
        keep(kept, response, reply, date);
    else
        MHD_destroy_response(response);
    return result;
}

void response_end(struct connection *connection)
{
    if (connection->large_reply_bytes > 0)
        remove_large_reply(connection);
    if (connection->reply.body.capacity > MAX_KEPT_REPLY_BYTES)
        response_clear(connection);
}

void response_clear(struct connection *connection)
{
    MHD_destroy_response(connection->kept.response);
    connection->kept = (struct kept_response){0};
    reply_clear(&connection->reply);
}

/* One try is enough: a problem is short, and nothing else is waiting to be sent. */
static void write_directly(int fd, gnutls_session_t session, const struct reply *reply)
{
    struct buffer out = {0};
    char date[DATE_SIZE];
    buffer_printf(&out, "HTTP/1.1 %d %s\r\nDate: %s\r\nConnection: close\r\nContent-Type: %s\r\n",
                  reply->status, MHD_get_reason_phrase_for((unsigned)reply->status),
                  format_date(time(NULL), date), reply->content_type);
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
    write_directly(connection->fd, info == NULL ? NULL : info->tls_session, &connection->reply);
    connection_enter(connection, PHASE_CUT_OFF);
}

void response_turn_away(int fd, const struct reply *reply)
{
    write_directly(fd, NULL, reply);
}
