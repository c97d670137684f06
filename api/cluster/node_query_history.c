/* The history of all nodes together. Each row comes with its key, by which every node sorts, so one
 * cursor means the same to all and rows with one key add up. A sum of peaks is an upper bound. */
#include "api/cluster/node_query_history.h"

#include "api/cluster/node_query_missing.h"
#include "api/core/handlers.h"
#include "api/core/page.h"
#include "api/history/csv.h"

/* A node may take this much longer for a CSV, whose pages are long. */
#define CSV_EXTRA_MS 25000

static const char *list_of(const struct node_query *node_query)
{
    return node_query->kind == &node_query_of_refusals ? "refusals" : "history";
}

/* The fields that add up. */
static const char *const *sums_of(const struct node_query *node_query, size_t *count)
{
    static const char *const of_refusals[] = {"count"};
    bool is_refusals = node_query->kind == &node_query_of_refusals;

    *count = is_refusals ? COUNT_OF(of_refusals) : FIGURE_COUNT;
    return is_refusals ? of_refusals : figure_names;
}

static const char *key_at(const json_t *rows, size_t index)
{
    return json_string_value(json_object_get(json_array_get(rows, index), "key"));
}

static int64_t figure(const json_t *row, const char *name)
{
    const json_t *value = json_object_get(row, name);
    return json_is_integer(value) && json_integer_value(value) <= QUOTA_MAX
               ? json_integer_value(value)
               : -1;
}

static bool is_page(const struct node_query *node_query, const json_t *rows)
{
    size_t count = 0;
    const char *const *sums = sums_of(node_query, &count);

    for (size_t i = 0; i < json_array_size(rows); i++) {
        const char *key = key_at(rows, i);

        if (key == NULL || strlen(key) >= PAGE_KEY_SIZE ||
            (i > 0 && strcmp(key_at(rows, i - 1), key) >= 0))
            return false;
        for (size_t k = 0; k < count; k++) {
            if (figure(json_array_get(rows, i), sums[k]) < 0)
                return false;
        }
    }
    return json_is_array(rows);
}

static void add_row(const struct node_query *node_query, json_t *to, const json_t *row)
{
    size_t count = 0;
    const char *const *sums = sums_of(node_query, &count);

    for (size_t k = 0; k < count; k++)
        json_integer_set(json_object_get(to, sums[k]),
                         bounded_sum(figure(to, sums[k]), figure(row, sums[k])));
}

/* Merges two sorted lists into a new one, of no more rows than the query's limit. */
static json_t *merge(struct node_query *node_query, const json_t *a, const json_t *b)
{
    json_t *merged = json_array();

    for (size_t i = 0, k = 0; merged != NULL && (key_at(a, i) != NULL || key_at(b, k) != NULL);) {
        int order = key_at(a, i) == NULL   ? 1
                    : key_at(b, k) == NULL ? -1
                                           : strcmp(key_at(a, i), key_at(b, k));
        json_t *row = order <= 0 ? json_array_get(a, i++) : json_array_get(b, k++);

        if (json_array_size(merged) == node_query->limit) {
            node_query->has_more = true;
            break;
        }
        if (order == 0)
            add_row(node_query, row, json_array_get(b, k++));
        if (json_array_append(merged, row) != 0) {
            json_decref(merged);
            merged = NULL;
        }
    }
    return merged;
}

static enum quota_status add(struct node_query *node_query, json_t *answer, struct quota_error *err)
{
    const json_t *rows = json_object_get(answer, list_of(node_query));

    if (!is_page(node_query, rows))
        return quota_fail(err, QUOTA_INVALID, "its answer is not a page of %s",
                          list_of(node_query));
    TRY(node_query_note_extent(node_query, answer, err));
    json_t *merged = merge(node_query, node_query->rows, rows);
    if (merged == NULL)
        return quota_fail(err, QUOTA_NOMEM, "no memory to add up the history");
    node_query->has_more |= json_is_string(json_object_get(answer, "next"));
    json_decref(node_query->rows);
    node_query->rows = merged;
    return QUOTA_OK;
}

static void write_page(struct node_query *node_query, struct buffer *out)
{
    struct page page = {.out = out, .list = list_of(node_query), .size = node_query->limit};
    json_t *extent = node_query_sum_extents(node_query);

    buffer_printf(out, "{\"%s\":[", page.list);
    for (size_t i = 0; i < json_array_size(node_query->rows); i++) {
        json_t *row = json_array_get(node_query->rows, i);

        (void)page_add(&page, key_at(node_query->rows, i));
        json_object_del(row, "key");
        node_query_write_json(out, row);
    }
    page.has_more = node_query->has_more;
    page_end(&page);

    /* The page's closing brace and the extent's opening one give way to a comma. */
    size_t joint = out->length -= !out->failed;
    out->failed |= extent == NULL;
    if (!out->failed)
        node_query_write_json(out, extent);
    if (!out->failed)
        out->bytes[joint] = ',';
    json_decref(extent);
}

static void write_csv_row(const json_t *object, struct buffer *out)
{
    const char *start = json_string_value(json_object_get(object, "start"));
    struct series_row row = {.name = json_string_value(json_object_get(object, "name"))};
    struct quota_error ignored;

    if (row.name == NULL || start == NULL ||
        instant_parse(text_of(start), &row.start_sec, &ignored) != QUOTA_OK) {
        out->failed = true;
        return;
    }
    row.start_sec /= 1000;
    for (int i = 0; i < FIGURE_COUNT; i++)
        row.figures.of[i] = figure(object, figure_names[i]);
    csv_write_row(out, &row);
}

static void write_csv_rows(const struct node_query *node_query, struct buffer *out)
{
    for (size_t i = 0; i < json_array_size(node_query->rows); i++)
        write_csv_row(json_array_get(node_query->rows, i), out);
}

static enum quota_status end_csv_round(struct node_query *node_query, struct buffer *cursor,
                                       struct quota_error *err)
{
    write_csv_rows(node_query, &node_query->written);
    page_write_cursor(cursor, list_of(node_query),
                      key_at(node_query->rows, json_array_size(node_query->rows) - 1));
    return node_query->written.failed ? quota_fail(err, QUOTA_NOMEM, "no memory for the reply")
                                      : csv_check_size(&node_query->written, err);
}

static void write_csv(struct node_query *node_query, struct reply *reply)
{
    json_t *extent = node_query_sum_extents(node_query);
    const json_t *missing = json_object_get(extent, "missing");
    struct buffer nodes = {0};

    csv_begin(reply);
    if (node_query->written.length > 0)
        buffer_append(&reply->body, node_query->written.bytes, node_query->written.length);
    write_csv_rows(node_query, &reply->body);
    for (size_t i = 0; i < json_array_size(missing) && nodes.length < CSV_MAX_HEADER_BYTES; i++) {
        const json_t *gap = json_array_get(missing, i);

        csv_add_missing(&nodes, json_string_value(json_object_get(gap, "node")),
                        json_string_value(json_object_get(gap, "reason")));
    }
    csv_end(reply, node_query_range(node_query), &nodes);
    reply->body.failed |= extent == NULL;
    json_decref(extent);
}

const struct node_query_kind node_query_of_history = {NODE_QUERY_HISTORY_PATH, add,
                                                      .write = write_page};
const struct node_query_kind node_query_of_refusals = {NODE_QUERY_REFUSALS_PATH, add,
                                                       .write = write_page};
const struct node_query_kind node_query_of_history_csv = {
    NODE_QUERY_HISTORY_PATH,       add,
    .write_other = write_csv,      .end_round = end_csv_round,
    .answer = handle_history_part, .extra_ms = CSV_EXTRA_MS};
