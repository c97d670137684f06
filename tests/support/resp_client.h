/* One connection in RESP, which shows replies as text:
 *
 *     assert_string_equal(resp_call(client, "QUOTA.CHECK alice"), "[1,0,9,10,nil,nil,nil]");
 */
#ifndef TESTS_SUPPORT_RESP_CLIENT_H
#define TESTS_SUPPORT_RESP_CLIENT_H

#include "tests/support/test.h"

struct resp_client;

/* Takes an endpoint, as in endpoint.h. */
struct resp_client *resp_open(const char *endpoint);
void resp_close(struct resp_client *client);
int resp_socket(const struct resp_client *client);

/* Commands as arrays of bulk strings. Spaces part the words, and `|` the commands of a pipeline.
 * The caller frees it. */
char *resp_encode(const char *commands);

/* Each returns false if the server has hung up. */
bool resp_send(struct resp_client *client, const char *commands);
bool resp_send_raw(struct resp_client *client, const char *bytes);

/* The next reply, or "(closed)". An error keeps its `-`, a map is in braces, and RESP 3's nil is
 * `null`. It lasts until the next. */
const char *resp_receive(struct resp_client *client);

PRINTF_LIKE(2) const char *resp_call(struct resp_client *client, const char *format, ...);

#endif
