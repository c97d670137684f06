/* One client's connection in RESP, and what the connections of a thread share. */
#ifndef SERVER_RESP_SESSION_H
#define SERVER_RESP_SESSION_H

#include "api/resp/command.h"
#include "api/resp/reply.h"
#include "server/net/channel.h"

/* So many checks in a row are decided together, under one hold of the engine's lock. */
#define RESP_CHECKS_AT_ONCE 64

struct resp_frontend {
    struct channel_frontend base;
    const struct route *check_route, *settle_route, *signal_route;

    /* These borrow from the input that is being served. */
    struct resp_command command;
    struct check checks[RESP_CHECKS_AT_ONCE];
    const char *check_starts[RESP_CHECKS_AT_ONCE];
    size_t check_count;
};

/* The commands between MULTI and EXEC, as they were sent. */
struct resp_transaction {
    enum { TRANSACTION_NONE, TRANSACTION_OPEN, TRANSACTION_SPOILED, TRANSACTION_RUNNING } state;
    struct body queued;
    size_t count;
    size_t bytes_run;
};

struct resp_session {
    struct channel channel;
    struct resp_writer writer;
    struct resp_transaction transaction;
    /* All the commands that had come when one first lacked a lease share one wait, as the checks
     * of an array do. `started_ns` is 0 at other times. */
    struct check_progress progress;
    int64_t started_ns;
};

static inline struct resp_frontend *resp_frontend_of(const struct resp_session *session)
{
    return (struct resp_frontend *)session->channel.frontend;
}

#endif
