#include "server/http/delay.h"

#include <assert.h>
#include <poll.h>

#include "api/core/problem.h"
#include "quota/base/bounds.h"

/* A queue may be long, so this often a delay looks whether it is still wanted. */
#define LOOK_MS 1000

static bool has_hung_up(const struct connection *connection)
{
    struct pollfd polled = {.fd = connection->fd, .events = POLLRDHUP};
    return poll(&polled, 1, 0) == 1;
}

static void wait_on(struct connection *connection, int64_t now_ms)
{
    struct exchange *exchange = &connection->exchange;
    event_loop_set_timer(connection->loop, &exchange->delay,
                         lesser(exchange->delay_ends_ms, now_ms + LOOK_MS));
}

/* A delay that is cut short ends in a 503, since a 204 would let the request jump the queue. */
static void look(struct event_timer *timer)
{
    struct connection *connection = OWNER_OF(timer, struct connection, exchange.delay);
    struct exchange *exchange = &connection->exchange;
    int64_t gives_up_at_ms = connection->loop->gives_up_at_ms;
    int64_t now_ms = clock_steady_ms();

    if (now_ms < exchange->delay_ends_ms) {
        if (gives_up_at_ms != 0 && gives_up_at_ms < exchange->delay_ends_ms) {
            problem_reply(&connection->reply, PROBLEM_BUSY, "the server is stopping");
        } else if (has_hung_up(connection)) {
            problem_reply(&connection->reply, PROBLEM_BUSY,
                          "the client hung up while it was queued");
        } else {
            wait_on(connection, now_ms);
            return;
        }
    }
    exchange->is_answered = true;
    connection_post(connection);
}

void delay_reply(struct connection *connection)
{
    struct exchange *exchange = &connection->exchange;
    int64_t now_ms = clock_steady_ms();

    assert(connection->phase == PHASE_SUSPENDED);
    /* The clock is rounded down, so one more keeps the delay from being short. */
    exchange->delay_ends_ms = now_ms + exchange->parked.continuation.delay_ms + 1;
    exchange->delay.run = look;
    wait_on(connection, now_ms);
}
