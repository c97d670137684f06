/* A follower: it registers with its primary whenever that falls silent or hangs up, and takes its
 * pushes. */
#ifndef SERVER_CLUSTER_FOLLOWER_H
#define SERVER_CLUSTER_FOLLOWER_H

#include "api/cluster/node_message.h"
#include "server/cluster/call.h"
#include "server/server_context.h"
#include "storage/cluster/roster.h"
#include "storage/reload/refresh.h"

struct follower;

/* Borrows all that it is given; `held` is what the engine started from. The caller owns *out, even
 * after a failure. */
enum quota_status follower_create(struct server_context *server_context,
                                  struct node_credentials *credentials, struct store *writer,
                                  struct roster *roster, const struct refresh_report *held,
                                  struct follower **out, struct quota_error *err);

/* Starts to register, once the server can take the pushes that this brings. If it has no quotas
 * yet, it gives them a moment to come. */
enum quota_status follower_start(struct follower *follower, struct quota_error *err);

/* Tells the primary, if it answers within a moment, that this node has stopped. Call it once no
 * more checks are decided. `is_settled` says that Redis knows of all that this node admitted. */
void follower_leave(struct follower *follower, bool is_settled);

/* Accepts NULL. No request may be open. */
void follower_destroy(struct follower *follower);

/* Only the writer lane may call these three. Any thread may call the functions below them. */

/* Turns to the primary at a URL, or with "" to none, and refuses the last one's pushes from now on.
 */
void follower_follow(struct follower *follower, const char *primary_url);

/* Takes over the trail that this node holds as a primary, as its copy. */
void follower_take_copy(struct follower *follower, int64_t epoch, int64_t identity,
                        bool has_quotas);

enum quota_status follower_receive(struct follower *follower, const struct push *push,
                                   struct receipt *out, struct quota_error *err);

void follower_status(struct follower *follower, struct cluster_status *out);

bool follower_is_in_touch(const struct follower *follower);

/* False for a new follower, until its first copy is in force. */
bool follower_has_quotas(const struct follower *follower);

#endif
