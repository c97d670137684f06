/* Every node's buckets in one paged list. A row comes with its key, which ends in its node's id. So
 * one cursor means the same to every node, and the first rows of their pages are the page. */
#include "api/cluster/node_query.h"
#include "api/core/page.h"

static const char *key_of(const json_t *row)
{
    return json_string_value(json_object_get(row, "key"));
}

static int by_key(const void *a, const void *b)
{
    return strcmp(key_of(*(json_t *const *)a), key_of(*(json_t *const *)b));
}

static bool is_page(const json_t *rows)
{
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const char *key = key_of(json_array_get(rows, i));
        if (key == NULL || strlen(key) >= PAGE_KEY_SIZE)
            return false;
    }
    return json_is_array(rows);
}

static enum quota_status add(struct node_query *node_query, json_t *answer, struct quota_error *err)
{
    json_t *rows = json_object_get(answer, "usage");
    if (!is_page(rows))
        return quota_fail(err, QUOTA_INVALID, "its answer is not a page of buckets");

    json_t *first = NULL;
    if (node_query->rows == NULL || json_array_extend(rows, node_query->rows) == 0)
        first = node_query_first_rows(rows, by_key, node_query->limit);
    if (first == NULL)
        return quota_fail(err, QUOTA_NOMEM, "no memory to list buckets");
    node_query->has_more |= json_array_size(rows) > node_query->limit ||
                            json_is_string(json_object_get(answer, "next"));
    json_decref(node_query->rows);
    node_query->rows = first;
    return QUOTA_OK;
}

static void write_page(struct node_query *node_query, struct buffer *out)
{
    struct page page = {.out = out, .list = "usage", .size = node_query->limit};

    buffer_put(out, "{\"usage\":[");
    for (size_t i = 0; i < json_array_size(node_query->rows); i++) {
        json_t *row = json_array_get(node_query->rows, i);
        (void)page_add(&page, key_of(row));
        json_object_del(row, "key");
        node_query_write_json(out, row);
    }
    page.has_more = node_query->has_more;
    page_end(&page);
}

const struct node_query_kind node_query_of_usage = {NODE_QUERY_USAGE_PATH, add,
                                                    .write = write_page};
