/* A TCP link between two local programs that a test can cut or slow down. It runs on a thread of
 * its own. Each change is in force when its function returns. */
#ifndef TESTS_SUPPORT_PROXY_H
#define TESTS_SUPPORT_PROXY_H

#include <stdint.h>

enum proxy_mode {
    PROXY_OPEN,         /* bytes pass, also those that were held */
    PROXY_CUT,          /* open connections are closed, and so is each new one */
    PROXY_STALLED,      /* connections stay up, and bytes are held in both directions */
    PROXY_LOSE_REPLIES, /* requests arrive, and whatever the target sends back is dropped */
};

struct proxy;

/* Listens on a free loopback port, and forwards to 127.0.0.1:target_port. With 0 it hangs up. */
struct proxy *proxy_start(int target_port);

/* Accepts NULL. */
void proxy_stop(struct proxy *proxy);

int proxy_port(const struct proxy *proxy);

/* `http://127.0.0.1:PORT`, which lasts as long as the proxy. */
const char *proxy_url(const struct proxy *proxy);

void proxy_set_mode(struct proxy *proxy, enum proxy_mode mode);

/* Stalls the connections that are open, until the mode is next set, and lets new ones pass. That
 * cuts off one caller who keeps its connection, and no other. */
void proxy_stall_open(struct proxy *proxy);

/* Holds each piece, of up to 64 KiB, for this long in each direction. */
void proxy_set_delay(struct proxy *proxy, int64_t delay_ms);

/* Connections accepted so far, those that were cut at once included. */
int64_t proxy_connection_count(struct proxy *proxy);

#endif
