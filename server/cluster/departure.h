/* Followers that stop cleanly, and ephemeral ones that fall silent. See tenure.h. */
#ifndef SERVER_CLUSTER_DEPARTURE_H
#define SERVER_CLUSTER_DEPARTURE_H

#include "server/cluster/primary_state.h"

#define DEPARTURE_SILENCE_MS 60000

/* For a node that is stopping: the longest that any of its cluster-scope buckets needs to fill. */
int64_t departure_refill_ms(const struct server_context *server_context);

/* Takes a follower's word that it has stopped. The caller holds neither of the primary's mutexes.
 */
enum quota_status departure_note(struct primary *primary, const struct join *join,
                                 struct quota_error *err);

/* Ends the shares and forgets the ephemeral nodes whose time is up. The caller holds neither of the
 * primary's mutexes. */
void departure_review(struct primary *primary);

#endif
