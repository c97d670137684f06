/* Holds back a reply that is already written, for a proxy whose check was admitted from a queue. */
#ifndef SERVER_HTTP_DELAY_H
#define SERVER_HTTP_DELAY_H

#include "server/http/connection.h"

/* Resumes a suspended connection after its continuation's `delay_ms`. Only its network thread may
 * call it. */
void delay_reply(struct connection *connection);

#endif
