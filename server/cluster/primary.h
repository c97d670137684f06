/* The primary's followers: who they are, and how far each has come. While there are none it has no
 * thread and no file. */
#ifndef SERVER_CLUSTER_PRIMARY_H
#define SERVER_CLUSTER_PRIMARY_H

#include "server/cluster/primary_state.h"
#include "storage/reload/refresh.h"

/* Takes the followers from the roster and starts their senders. Borrows all that it is given. The
 * caller owns *out, even after a failure. */
enum quota_status primary_start(struct server_context *server_context,
                                struct node_credentials *credentials, struct store *writer,
                                struct roster *roster, const struct refresh_report *report,
                                struct primary **out, struct quota_error *err);

/* Accepts NULL. No request may be open. */
void primary_stop(struct primary *primary);

/* Only the writer lane may call these three. It calls primary_note_reload after each catch-up. */
void primary_note_reload(struct primary *primary, const struct refresh_report *report);
enum quota_status primary_join(struct primary *primary, const struct join *join,
                               struct quota_error *err);
enum quota_status primary_forget(struct primary *primary, const char *id, bool dry_run,
                                 struct quota_error *err);

enum quota_status primary_view(struct primary *primary, struct cluster_view *out,
                               struct quota_error *err);

/* Call it after a change to who the followers are, or to a tenure. The caller holds primary->mutex.
 */
void primary_note_list(struct primary *primary);

/* Takes a node off the list, durably. The caller holds primary->saving, and passes *out to
 * primary_free_node after releasing that, since the node's sender may be waiting for it. */
enum quota_status primary_remove(struct primary *primary, const char *id, struct node **out,
                                 struct quota_error *err);
void primary_free_node(struct node *node);

/* Gives NULL if there is no such node. The caller holds primary->mutex or primary->saving. */
struct node *primary_find(const struct primary *primary, const char *id);

#endif
