/* The primary's followers: who they are, and how far each has come. While there are none it has no
 * thread and no file. */
#ifndef SERVER_CLUSTER_PRIMARY_H
#define SERVER_CLUSTER_PRIMARY_H

#include "server/cluster/primary_state.h"
#include "storage/reload/refresh.h"

/* Makes an idle primary, which only keeps track of the end of the trail. Borrows all that it is
 * given. The caller owns *out, which is NULL after a failure. */
enum quota_status primary_create(struct server_context *server_context,
                                 struct node_credentials *credentials, struct store *writer,
                                 struct roster *roster, const struct refresh_report *report,
                                 struct primary **out, struct quota_error *err);

/* Takes the epoch and the followers from the roster, and starts their senders. A predecessor,
 * unless it is NULL, becomes one of them. It and primary_resign are for the writer lane, once that
 * runs. */
enum quota_status primary_lead(struct primary *primary, const struct roster_node *predecessor,
                               struct quota_error *err);

/* Ends the waits, stops the senders, and makes the primary idle again. */
void primary_resign(struct primary *primary);

/* Accepts NULL. No request may be open. */
void primary_destroy(struct primary *primary);

/* Only the writer lane may call these three. It calls primary_note_reload after each catch-up. */
void primary_note_reload(struct primary *primary, const struct refresh_report *report);
enum quota_status primary_join(struct primary *primary, const struct join *join,
                               struct quota_error *err);
enum quota_status primary_forget(struct primary *primary, const char *id, bool dry_run,
                                 struct quota_error *err);

void primary_status(struct primary *primary, struct cluster_status *out);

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
