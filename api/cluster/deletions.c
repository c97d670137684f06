#include "api/cluster/deletions.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "api/cluster/node_message.h"
#include "api/core/handlers.h"
#include "api/core/page.h"
#include "api/json/input.h"
#include "storage/audit/deletions.h"

static const char *const state_names[] = {[DELETION_STARTED] = "started",
                                          [DELETION_SUCCESSFUL] = "successful",
                                          [DELETION_INELIGIBLE] = "ineligible"};

/* Unfinished deletions are those past the position of the follower that is furthest behind. */
static int64_t finished_id(const struct cluster_view *view)
{
    int64_t id = INT64_MAX;
    for (size_t i = 0; i < view->count; i++) {
        if (view->nodes[i].standing.confirmed.id < id)
            id = view->nodes[i].standing.confirmed.id;
    }
    return id;
}

enum quota_status deletions_count(struct store *store, const struct cluster_view *view,
                                  int64_t *out, struct quota_error *err)
{
    *out = 0;
    if (view->count == 0)
        return QUOTA_OK;
    TRY(store_read_begin(store, err));
    enum quota_status status =
        deletions_count_after(store, finished_id(view), DELETIONS_MAX_COUNTED, out, err);
    store_read_end(store);
    return status;
}

struct listing {
    struct page page;
    struct cluster_view view;
};

static enum quota_status write_deletion(void *context, const struct deletion *deletion)
{
    struct listing *listing = context;
    struct buffer *out = listing->page.out;
    char key[24];

    (void)snprintf(key, sizeof key, "%" PRId64, deletion->id);
    if (!page_add(&listing->page, key))
        return STORE_STOP;
    buffer_put(out, "{\"subject\":");
    buffer_string(out, deletion->subject);
    buffer_key(out, "revision");
    buffer_integer(out, deletion->revision);
    buffer_key(out, "time");
    buffer_instant(out, deletion->time_ms);
    buffer_put(out, ",\"nodes\":{");
    for (size_t i = 0; i < listing->view.count; i++) {
        const struct node_view *node = &listing->view.nodes[i];
        buffer_key(out, node->id);
        buffer_string(out, state_names[standing_on_deletion(&node->standing, deletion->id)]);
    }
    buffer_put(out, "}}");
    return QUOTA_OK;
}

enum quota_status handle_list_deletions(const struct request *request, struct reply *reply,
                                        struct quota_error *err)
{
    const struct cluster_host *cluster = &request->host->cluster;
    struct listing listing;
    int64_t after_id = 0;

    TRY(page_begin(&listing.page, request->query, "deletions", &reply->body, err));
    if (listing.page.after[0] != '\0')
        TRY(input_digits("after", text_of(listing.page.after), 0, NODE_MAX_NUMBER, &after_id, err));
    TRY(cluster->view(cluster->context, &listing.view, err));
    if (after_id < finished_id(&listing.view))
        after_id = finished_id(&listing.view);
    enum quota_status status = store_read_begin(request->store, err);
    if (status == QUOTA_OK)
        status = deletions_list(request->store, after_id, write_deletion, &listing, err);
    store_read_end(request->store);
    page_end(&listing.page);
    free(listing.view.nodes);
    return status;
}
