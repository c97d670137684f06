#include "server/cluster/fanout.h"

#include <stdlib.h>

#include "api/cluster/node_query.h"
#include "api/core/metrics.h"
#include "api/core/problem.h"

struct poll {
    const struct node_view *node; /* NULL while it is free */
    struct call call;
    int64_t started_ms, extra_ms;
};

struct fanout {
    struct primary *primary;
    CURLM *set;
    struct parked *parked;
    struct cluster_view view;
    size_t started;                        /* nodes of the view */
    bool has_answered[NODE_MAX_FOLLOWERS]; /* in this round */
    bool is_left_out[NODE_MAX_FOLLOWERS];  /* since it missed a round */
    struct poll polls[FANOUT_POLLS_AT_ONCE];
};

static bool may_poll(struct primary *primary, const char *id)
{
    int64_t now_ns = clock_steady_ns();

    pthread_mutex_lock(&primary->mutex);
    struct node *node = primary_find(primary, id);
    enum breaker_state state = node == NULL ? BREAKER_OPEN : breaker_state(&node->polls, now_ns);
    if (state == BREAKER_TRIAL_DUE)
        breaker_start_trial(&node->polls, now_ns + NS_PER_MS * 2 * FANOUT_POLL_MS);
    pthread_mutex_unlock(&primary->mutex);
    return state == BREAKER_CLOSED || state == BREAKER_TRIAL_DUE;
}

/* A node that fails quickly does not delay the fanout, so only a timeout counts against it. */
static void tell_breaker(struct primary *primary, const char *id, bool has_timed_out)
{
    pthread_mutex_lock(&primary->mutex);
    struct node *node = primary_find(primary, id);
    if (node != NULL && has_timed_out)
        breaker_trip(&node->polls, clock_steady_ns() + NS_PER_MS * FANOUT_FAIL_FAST_MS);
    else if (node != NULL)
        breaker_pass_trial(&node->polls);
    pthread_mutex_unlock(&primary->mutex);
    metrics_add(primary->server_context->host.metrics, METRIC_poll_timeouts_total, has_timed_out);
}

static void try_to_start(struct fanout *fanout, struct poll *poll, const struct node_view *node)
{
    const struct parked *parked = fanout->parked;
    const struct node_query *node_query = parked->continuation.node_query;
    struct quota_error err;
    struct buffer url = {0};

    if (fanout->is_left_out[node - fanout->view.nodes] || node->url[0] == '\0' ||
        !may_poll(fanout->primary, node->id))
        return;
    buffer_put(&url, node->url);
    node_url_append_target(&url, text_of(node_query->kind->path),
                           node_query->raw_query.length > 0 ? buffer_text(&node_query->raw_query)
                                                            : parked->request->raw_query);
    node_url_append_scope(&url, parked->request->scope);
    buffer_append(&url, "", 1);
    if (!url.failed &&
        call_prepare(&poll->call, fanout->primary->credentials, url.bytes, NULL, &err) ==
            QUOTA_OK &&
        curl_multi_add_handle(fanout->set, poll->call.easy) == CURLM_OK) {
        poll->node = node;
        poll->started_ms = clock_steady_ms();
        poll->extra_ms = node_query->kind->extra_ms;
    }
    buffer_clear(&url);
}

/* Release 0.1 does not name itself, but it refuses pushes that are meant for another node. */
static enum quota_status check_who_answered(const struct poll *poll, struct quota_error *err)
{
    struct curl_header *header = NULL;

    if (curl_easy_header(poll->call.easy, NODE_ID_HEADER, 0, CURLH_HEADER, -1, &header) !=
        CURLHE_OK)
        return poll->node->standing.has_failed
                   ? quota_fail(err, QUOTA_CONFLICT, "its answer does not say whose it is")
                   : QUOTA_OK;
    if (strcmp(header->value, poll->node->id) != 0)
        return quota_fail(err, QUOTA_CONFLICT, "node %.64s answers at its address", header->value);
    return QUOTA_OK;
}

/* Taking an open call out of the set closes its connection, and no other. */
static void end_poll(struct fanout *fanout, struct poll *poll, CURLcode code)
{
    struct node_query *node_query = fanout->parked->continuation.node_query;
    struct quota_error err;

    (void)curl_multi_remove_handle(fanout->set, poll->call.easy);
    tell_breaker(fanout->primary, poll->node->id, code == CURLE_OPERATION_TIMEDOUT);
    if (call_outcome(&poll->call, code, &err) == QUOTA_OK &&
        check_who_answered(poll, &err) == QUOTA_OK &&
        node_query_add(node_query, buffer_text(&poll->call.answer), &err) == QUOTA_OK)
        fanout->has_answered[poll->node - fanout->view.nodes] = true;
    else
        log_write(EVENT_poll_failed, "node %s is left out: %s", poll->node->id, err.message);
    poll->node = NULL;
}

static void collect_answers(struct fanout *fanout)
{
    const CURLMsg *message = NULL;
    int count = 0;

    (void)curl_multi_perform(fanout->set, &count);
    while ((message = curl_multi_info_read(fanout->set, &count)) != NULL) {
        struct poll *poll = fanout->polls;
        while (poll->call.easy != message->easy_handle)
            poll++;
        end_poll(fanout, poll, message->data.result);
    }
}

static int64_t deadline_ms(const struct poll *poll)
{
    return (poll->call.connected_ms != 0 ? poll->call.connected_ms + poll->extra_ms
                                         : poll->started_ms) +
           FANOUT_POLL_MS;
}

/* Ends the polls that were overdue at a time, and starts others. Returns the next deadline, or
 * INT64_MAX once none is open. */
static int64_t advance_polls(struct fanout *fanout, int64_t now_ms)
{
    int64_t next_ms = INT64_MAX;

    for (struct poll *poll = fanout->polls; poll < fanout->polls + FANOUT_POLLS_AT_ONCE; poll++) {
        if (poll->node != NULL && now_ms >= deadline_ms(poll))
            end_poll(fanout, poll, CURLE_OPERATION_TIMEDOUT);
        while (poll->node == NULL && fanout->started < fanout->view.count)
            try_to_start(fanout, poll, &fanout->view.nodes[fanout->started++]);
        if (poll->node != NULL && deadline_ms(poll) < next_ms)
            next_ms = deadline_ms(poll);
    }
    return next_ms;
}

static void poll_all(struct fanout *fanout, const atomic_bool *gives_up)
{
    /* The clock is read before the sockets, so that our own delays time no node out. */
    int64_t now_ms = clock_steady_ms();
    int64_t next_ms = 0;

    while (!*gives_up && (next_ms = advance_polls(fanout, now_ms)) != INT64_MAX) {
        int64_t left_ms = next_ms - clock_steady_ms();
        (void)curl_multi_poll(fanout->set, NULL, 0, left_ms > 0 ? (int)left_ms : 0, NULL);
        now_ms = clock_steady_ms();
        collect_answers(fanout);
    }
    for (struct poll *poll = fanout->polls; poll < fanout->polls + FANOUT_POLLS_AT_ONCE; poll++) {
        if (poll->node != NULL)
            (void)curl_multi_remove_handle(fanout->set, poll->call.easy);
        call_clear(&poll->call);
        *poll = (struct poll){0};
    }
}

static void run_round(struct fanout *fanout, const atomic_bool *gives_up)
{
    fanout->started = 0;
    memset(fanout->has_answered, 0, sizeof fanout->has_answered);
    poll_all(fanout, gives_up);
    for (size_t i = 0; i < fanout->view.count; i++) {
        if (!fanout->has_answered[i] && !fanout->is_left_out[i])
            node_query_name_unavailable(fanout->parked->continuation.node_query,
                                        fanout->view.nodes[i].id);
        fanout->is_left_out[i] = !fanout->has_answered[i];
    }
}

void fanout_run(struct primary *primary, CURLM *set, const atomic_bool *gives_up,
                struct parked *parked)
{
    struct fanout fanout = {.primary = primary, .set = set, .parked = parked};
    struct quota_error err;

    enum quota_status status = primary_view(primary, &fanout.view, &err);
    if (status != QUOTA_OK) {
        problem_from_status(parked->reply, status, &err);
        return;
    }
    do
        run_round(&fanout, gives_up);
    while (node_query_next_round(parked->continuation.node_query, parked->route, parked->request,
                                 parked->reply));
    node_query_write(parked->continuation.node_query, parked->reply);
    free(fanout.view.nodes);
}
