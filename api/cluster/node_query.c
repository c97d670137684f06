#include "api/cluster/node_query.h"

#include <stdlib.h>

#include "api/core/continuation.h"
#include "api/core/problem.h"
#include "api/core/query.h"
#include "api/core/routes.h"
#include "api/json/input.h"

enum quota_status node_query_is_asked(const struct query *query, bool *out, struct quota_error *err)
{
    static const char *const choices[] = {"local", "all"};
    int choice = 0;

    TRY(query_choice(query, "nodes", choices, COUNT_OF(choices), &choice, err));
    *out = choice == 1;
    return QUOTA_OK;
}

static enum quota_status add_own(struct node_query *node_query, const struct reply *reply,
                                 struct quota_error *err)
{
    TRY(input_parse(buffer_text(&reply->body), &node_query->own, err));
    return node_query->kind->add(node_query, node_query->own, err);
}

enum quota_status node_query_begin(const struct request *request, const struct reply *reply,
                                   const struct node_query_kind *kind, size_t limit,
                                   struct quota_error *err)
{
    struct node_query *node_query = reply->body.failed ? NULL : malloc(sizeof *node_query);
    if (node_query == NULL)
        return quota_fail(err, QUOTA_NOMEM, "no memory to ask the other nodes");

    *node_query = (struct node_query){.kind = kind, .limit = limit};
    request->continuation->node_query = node_query;
    return add_own(node_query, reply, err);
}

enum quota_status node_query_add(struct node_query *node_query, struct text answer,
                                 struct quota_error *err)
{
    json_t *root = NULL;

    TRY(input_parse(answer, &root, err));
    enum quota_status status = node_query->kind->add(node_query, root, err);
    json_decref(root);
    return status;
}

void node_query_name_unavailable(struct node_query *node_query, const char *id)
{
    continuation_list_node(&node_query->unavailable, id);
}

static void forget_answers(struct node_query *node_query)
{
    json_decref(node_query->own);
    json_decref(node_query->rows);
    json_decref(node_query->extents);
    node_query->own = node_query->rows = node_query->extents = NULL;
    node_query->has_more = false;
}

static enum quota_status start_round(struct node_query *node_query, const struct route *route,
                                     struct request request, struct reply *reply,
                                     struct quota_error *err)
{
    struct buffer *raw = &node_query->raw_query;
    struct query query;

    buffer_reset(raw);
    buffer_append(raw, request.raw_query.bytes, request.raw_query.length);
    buffer_put(raw, "&after=");
    TRY(node_query->kind->end_round(node_query, raw, err));
    forget_answers(node_query);
    if (raw->failed)
        return quota_fail(err, QUOTA_NOMEM, "no memory to ask the other nodes");
    TRY(query_parse(buffer_text(raw), route->parameters, &query, err));
    request.query = &query;
    buffer_reset(&reply->body);
    TRY(node_query->kind->answer(&request, reply, err));
    return reply->body.failed ? quota_fail(err, QUOTA_NOMEM, "no memory for the reply")
                              : add_own(node_query, reply, err);
}

bool node_query_next_round(struct node_query *node_query, const struct route *route,
                           const struct request *request, struct reply *reply)
{
    if (node_query->kind->end_round == NULL || !node_query->has_more ||
        json_array_size(node_query->rows) == 0)
        return false;
    node_query->status = start_round(node_query, route, *request, reply, &node_query->failure);
    return node_query->status == QUOTA_OK;
}

void node_query_write(struct node_query *node_query, struct reply *reply)
{
    if (node_query->status != QUOTA_OK) {
        problem_from_status(reply, node_query->status, &node_query->failure);
        return;
    }
    buffer_reset(&reply->body);
    if (node_query->kind->write_other != NULL) {
        node_query->kind->write_other(node_query, reply);
        if (reply->body.failed)
            problem_reply(reply, PROBLEM_NOMEM, "no memory for the reply");
        return;
    }
    node_query->kind->write(node_query, &reply->body);
    continuation_add_nodes(reply, "unavailable", &node_query->unavailable);
}

void node_query_destroy(struct node_query *node_query)
{
    if (node_query == NULL)
        return;
    forget_answers(node_query);
    buffer_clear(&node_query->unavailable);
    buffer_clear(&node_query->written);
    buffer_clear(&node_query->raw_query);
    free(node_query);
}

json_t *node_query_first_rows(const json_t *rows, int (*compare)(const void *, const void *),
                              size_t limit)
{
    size_t count = json_array_size(rows);
    json_t **sorted = calloc(count + 1, sizeof(json_t *));
    if (sorted == NULL)
        return NULL;
    for (size_t i = 0; i < count; i++)
        sorted[i] = json_array_get(rows, i);
    qsort(sorted, count, sizeof(json_t *), compare);

    json_t *first = json_array();
    for (size_t i = 0; first != NULL && i < count && i < limit; i++) {
        if (json_array_append(first, sorted[i]) != 0) {
            json_decref(first);
            first = NULL;
        }
    }
    free(sorted);
    return first;
}

static int append_piece(const char *bytes, size_t length, void *out)
{
    buffer_append(out, bytes, length);
    return 0;
}

void node_query_write_json(struct buffer *out, const json_t *value)
{
    out->failed |= json_dump_callback(value, append_piece, out, JSON_COMPACT) != 0;
}
