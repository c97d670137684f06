/* What a handler leaves for the host to do with other nodes before the reply is sent. The host does
 * it off the lane, so a slow node holds up no other request. */
#ifndef API_CORE_CONTINUATION_H
#define API_CORE_CONTINUATION_H

#include "api/check/service.h"
#include "api/core/request.h"

#define CONTINUATION_MAX_WAIT_MS 600000

struct node_query;

/* Zeroed, it asks for nothing. It counts only if the handler succeeded. */
struct continuation {
    bool waits; /* until every follower has confirmed what is now in force, or for wait_ms */
    int64_t wait_ms;
    bool is_dry_run;               /* so there is nothing for etcd to acknowledge */
    struct node_query *node_query; /* to put to every node; the host owns it */
    /* While the checks lack a lease, the host keeps the body and later calls routes_resume. */
    struct check_progress checks;
    int64_t delay_ms; /* how long the host holds the reply back; only on the inline lane */
    size_t answered, notes_answered; /* how far the reply has got, as in struct batch */
};

/* Reads `?wait=` of a write. A dry run has nothing to wait for. */
enum quota_status continuation_read_wait(const struct request *request, bool dry_run,
                                         struct quota_error *err);

/* Adds a node to an array of ids that is being gathered, without its brackets. */
void continuation_list_node(struct buffer *ids, const char *id);

/* Adds such an array to the object that a reply holds, or makes the reply an object with it. If
 * memory is short the reply becomes a problem. */
void continuation_add_nodes(struct reply *reply, const char *field, const struct buffer *ids);

#endif
