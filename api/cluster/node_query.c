#include "api/cluster/node_query.h"

#include <stdlib.h>

#include "api/core/continuation.h"
#include "api/core/problem.h"
#include "api/core/query.h"
#include "api/json/input.h"

enum quota_status node_query_is_asked(const struct query *query, bool *out, struct quota_error *err)
{
    static const char *const choices[] = {"local", "all"};
    int choice = 0;

    TRY(query_choice(query, "nodes", choices, COUNT_OF(choices), &choice, err));
    *out = choice == 1;
    return QUOTA_OK;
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
    TRY(input_parse(buffer_text(&reply->body), &node_query->own, err));
    return kind->add(node_query, node_query->own, err);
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

void node_query_write(struct node_query *node_query, struct reply *reply)
{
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
    json_decref(node_query->own);
    json_decref(node_query->rows);
    json_decref(node_query->extents);
    buffer_clear(&node_query->unavailable);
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
