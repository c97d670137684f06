#include "server/http/backlog.h"

#include "server/http/timeout.h"
#include "server/http/worker.h"

/* One reply counts as at most this share of the budget, so an export of any size can be had. */
#define LARGEST_SHARE 4

/* libmicrohttpd gets copies and no pointer to the reply, so that drop can free it at any time. */
static ssize_t read_reply(void *context, uint64_t at, char *out, size_t room)
{
    struct connection *connection = context;
    const struct buffer *body = &connection->reply.body;

    if (connection->backlog_bytes == 0)
        return MHD_CONTENT_READER_END_WITH_ERROR;
    size_t length = body->length - at < room ? body->length - at : room;
    memcpy(out, body->bytes + at, length);
    list_move_last(worker_backlog(connection->worker), &connection->in_backlog);
    return (ssize_t)length;
}

void backlog_remove(struct connection *connection)
{
    atomic_fetch_sub(&connection->site->reply_budget.used, connection->backlog_bytes);
    connection->backlog_bytes = 0;
    list_remove(&connection->in_backlog);
}

/* The memory is freed here, since libmicrohttpd may answer thousands more before it closes this. */
static void drop(struct connection *connection)
{
    backlog_remove(connection);
    buffer_clear(&connection->reply.body);
    if (connection->phase != PHASE_CUT_OFF)
        timeout_cut_off(connection);
    log_write(EVENT_overloaded, "clients are cut off, since unread replies fill --max-body-mib");
}

struct MHD_Response *backlog_add(struct connection *connection)
{
    const struct buffer *body = &connection->reply.body;
    struct body_budget *budget = &connection->site->reply_budget;
    struct list *backlog = worker_backlog(connection->worker);
    size_t most = budget->limit / LARGEST_SHARE;

    connection->backlog_bytes = body->capacity < most ? body->capacity : most;
    atomic_fetch_add(&budget->used, connection->backlog_bytes);
    while (atomic_load(&budget->used) > budget->limit && !list_is_empty(backlog))
        drop(OWNER_OF(backlog->next, struct connection, in_backlog));
    list_init(&connection->in_backlog);
    list_move_last(backlog, &connection->in_backlog);
    return MHD_create_response_from_callback(body->length, BACKLOG_FREE_BYTES, read_reply,
                                             connection, NULL);
}
