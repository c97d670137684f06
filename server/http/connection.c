#include "server/http/connection.h"

#include <assert.h>
#include <sys/socket.h>

#include "server/os/wakeup.h"

void connection_suspend(struct connection *connection)
{
    assert(thread_is_current(&connection->loop->thread));
    connection_enter(connection, PHASE_SUSPENDED);
    MHD_suspend_connection(connection->http);
}

/* The wakeup is signalled under the mutex, since the loop may end once it has the connection. */
void connection_post(struct connection *connection)
{
    struct event_loop *loop = connection->loop;
    pthread_mutex_lock(&loop->mutex);
    connection->next_in_inbox = loop->inbox;
    loop->inbox = connection;
    if (connection->next_in_inbox == NULL)
        wakeup_signal(loop->wakeup);
    pthread_mutex_unlock(&loop->mutex);
}

void connection_cut_off(struct connection *connection)
{
    assert(thread_is_current(&connection->loop->thread));
    connection_count(connection, METRIC_refused_connections_total);
    connection_enter(connection, PHASE_CUT_OFF);
    /* libmicrohttpd sees a hang-up, and closes the connection in its own way. */
    (void)shutdown(connection->fd, SHUT_RDWR);
}
