#include "server/http/connection.h"

#include <assert.h>
#include <sys/socket.h>

void connection_suspend(struct connection *connection)
{
    assert(thread_is_current(&connection->loop->thread));
    connection_enter(connection, PHASE_SUSPENDED);
    MHD_suspend_connection(connection->http);
}

void connection_post(struct connection *connection)
{
    event_loop_post(connection->loop, &connection->resumption);
}

void connection_cut_off(struct connection *connection)
{
    assert(thread_is_current(&connection->loop->thread));
    connection_count(connection, METRIC_refused_connections_total);
    connection_enter(connection, PHASE_CUT_OFF);
    /* libmicrohttpd sees a hang-up, and closes the connection in its own way. */
    (void)shutdown(connection->fd, SHUT_RDWR);
}
