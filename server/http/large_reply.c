#include "server/http/large_reply.h"

#include "server/http/timeout.h"
#include "server/http/worker.h"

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
    list_move_last(worker_large_reply(connection->worker), &connection->in_large_reply);
    return (ssize_t)length;
}

void large_reply_remove(struct connection *connection)
{
    atomic_fetch_sub(&connection->server_context->reply_budget.used, connection->large_reply_bytes);
    connection->large_reply_bytes = 0;
    list_remove(&connection->in_large_reply);
}

/* The memory is freed here, since libmicrohttpd may answer thousands more before it closes this. */
static void drop(struct connection *connection)
{
    large_reply_remove(connection);
    buffer_clear(&connection->reply.body);
    if (connection->phase != PHASE_CUT_OFF)
        timeout_cut_off(connection);
    log_write(EVENT_overloaded, "clients are cut off, since unread replies fill --max-body-mib");
}

struct MHD_Response *large_reply_add(struct connection *connection)
{
    const struct buffer *body = &connection->reply.body;
    struct body_budget *budget = &connection->server_context->reply_budget;
    struct list *large_reply = worker_large_reply(connection->worker);
    size_t most = budget->limit / LARGEST_SHARE;

    connection->large_reply_bytes = body->capacity < most ? body->capacity : most;
    atomic_fetch_add(&budget->used, connection->large_reply_bytes);
    while (atomic_load(&budget->used) > budget->limit && !list_is_empty(large_reply))
        drop(OWNER_OF(large_reply->next, struct connection, in_large_reply));
    list_init(&connection->in_large_reply);
    list_move_last(large_reply, &connection->in_large_reply);
    return MHD_create_response_from_callback(body->length, LARGE_REPLY_FREE_BYTES, read_reply,
                                             connection, NULL);
}
