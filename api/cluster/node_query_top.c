/* The heaviest names of all nodes together. A node that does not list a name may still have some of
 * it: up to its own error, plus its last row if its list was cut short. That goes in `max_error`.
 */
#include "api/cluster/node_query.h"

static const char *const sums[] = {"total", "peak_per_sec", "refused", "max_error"};

/* Only in the rows of a query that asks for rates. */
#define RATE "rate_per_min"
#define EXEMPT "exempt"

/* In a row that is being summed: the part of `unlisted_most` from nodes that did list it. */
#define LISTED "listed"

static enum quota_status fail_no_memory(struct quota_error *err)
{
    return quota_fail(err, QUOTA_NOMEM, "no memory to add up the rankings");
}

static int64_t figure(const json_t *object, const char *name)
{
    return json_integer_value(json_object_get(object, name));
}

static int64_t plus(int64_t a, int64_t b)
{
    return a > INT64_MAX - b ? INT64_MAX : a + b;
}

static bool add_to(json_t *row, const char *name, int64_t amount)
{
    return json_object_set_new(row, name, json_integer(plus(figure(row, name), amount))) == 0;
}

static const char *name_of(const json_t *row)
{
    return json_string_value(json_object_get(row, "name"));
}

static bool has_figure(const json_t *object, const char *name)
{
    return json_is_integer(json_object_get(object, name)) && figure(object, name) >= 0;
}

static bool is_ranking(const json_t *answer)
{
    const json_t *rows = json_object_get(answer, "top");
    bool is_whole = json_is_array(rows) && json_array_size(rows) <= NODE_QUERY_TOP_ROWS &&
                    has_figure(answer, "max_error");

    for (size_t i = 0; is_whole && i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);
        is_whole = name_of(row) != NULL;
        for (size_t k = 0; k < COUNT_OF(sums); k++)
            is_whole &= has_figure(row, sums[k]);
        is_whole &= json_object_get(row, RATE) == NULL || has_figure(row, RATE);
    }
    return is_whole;
}

/* A name that came twice would take its node's share out of `max_error` twice. */
static enum quota_status check_names(const json_t *rows, struct quota_error *err)
{
    json_t *names = json_object();
    bool has_all = true;

    for (size_t i = 0; i < json_array_size(rows); i++)
        has_all &= json_object_set_new(names, name_of(json_array_get(rows, i)), json_null()) == 0;
    size_t distinct = json_object_size(names);
    json_decref(names);
    if (!has_all)
        return fail_no_memory(err);
    if (distinct < json_array_size(rows))
        return quota_fail(err, QUOTA_INVALID, "its ranking has a name twice");
    return QUOTA_OK;
}

static bool has_order(const struct node_query *node_query, const char *name)
{
    const char *order = json_string_value(json_object_get(node_query->own, "order"));
    return order != NULL && strcmp(order, name) == 0;
}

static bool add_row(json_t *by_name, const json_t *row, int64_t unlisted_most)
{
    json_t *sum = json_object_get(by_name, name_of(row));
    if (sum == NULL) {
        sum = json_pack("{ss}", "name", name_of(row));
        if (json_object_set_new(by_name, name_of(row), sum) != 0)
            return false;
    }
    for (size_t k = 0; k < COUNT_OF(sums); k++) {
        if (!add_to(sum, sums[k], figure(row, sums[k])))
            return false;
    }
    if (has_figure(row, RATE) && !add_to(sum, RATE, figure(row, RATE)))
        return false;
    if (json_is_true(json_object_get(row, EXEMPT)) &&
        json_object_set(sum, EXEMPT, json_true()) != 0)
        return false;
    return add_to(sum, LISTED, unlisted_most);
}

static int64_t since_ms(const json_t *answer)
{
    const char *since = json_string_value(json_object_get(answer, "since"));
    struct quota_error ignored;
    int64_t ms = 0;

    return since != NULL && instant_parse(text_of(since), &ms, &ignored) == QUOTA_OK ? ms
                                                                                     : INT64_MAX;
}

static const char *ranked(const struct node_query *node_query)
{
    if (has_order(node_query, "rate"))
        return RATE;
    return has_order(node_query, "refused") ? "refused" : "total";
}

static enum quota_status add(struct node_query *node_query, json_t *answer, struct quota_error *err)
{
    if (!is_ranking(answer))
        return quota_fail(err, QUOTA_INVALID, "its answer is not a ranking");
    const json_t *rows = json_object_get(answer, "top");
    TRY(check_names(rows, err));
    const json_t *cut_at = json_array_get(rows, NODE_QUERY_TOP_ROWS - 1);
    int64_t unlisted_most = plus(figure(answer, "max_error"), figure(cut_at, ranked(node_query)));

    /* A node that has just started covers less time than the sums do. */
    if (since_ms(answer) < since_ms(node_query->own) &&
        json_object_set(node_query->own, "since", json_object_get(answer, "since")) != 0)
        return fail_no_memory(err);
    node_query->unlisted_most = plus(node_query->unlisted_most, unlisted_most);
    if (node_query->rows == NULL)
        node_query->rows = json_object();
    for (size_t i = 0; i < json_array_size(rows); i++) {
        if (!add_row(node_query->rows, json_array_get(rows, i), unlisted_most))
            return fail_no_memory(err);
    }
    return QUOTA_OK;
}

static int compare(const void *a, const void *b, const char *first, const char *second)
{
    const json_t *left = *(json_t *const *)a;
    const json_t *right = *(json_t *const *)b;
    const char *field = figure(left, first) != figure(right, first) ? first : second;

    if (figure(left, field) != figure(right, field))
        return figure(left, field) > figure(right, field) ? -1 : 1;
    return strcmp(name_of(left), name_of(right));
}

static int by_total(const void *a, const void *b)
{
    return compare(a, b, "total", "refused");
}

static int by_refusals(const void *a, const void *b)
{
    return compare(a, b, "refused", "total");
}

static int by_rate(const void *a, const void *b)
{
    return compare(a, b, RATE, "total");
}

static void write_ranking(struct node_query *node_query, struct buffer *out)
{
    json_t *rows = json_array();
    const char *name = NULL;
    json_t *row = NULL;
    bool is_whole = true;

    json_object_foreach(node_query->rows, name, row)
    {
        is_whole &= add_to(row, "max_error", node_query->unlisted_most - figure(row, LISTED));
        json_object_del(row, LISTED);
        is_whole &= json_array_append(rows, row) == 0;
    }
    json_t *first = node_query_first_rows(rows,
                                          has_order(node_query, "refused") ? by_refusals
                                          : has_order(node_query, "rate")  ? by_rate
                                                                           : by_total,
                                          node_query->limit);
    json_decref(rows);
    is_whole &= json_object_set_new(node_query->own, "top", first) == 0;
    is_whole &= json_object_set_new(node_query->own, "max_error",
                                    json_integer(node_query->unlisted_most)) == 0;
    out->failed |= !is_whole;
    node_query_write_json(out, node_query->own);
}

const struct node_query_kind node_query_of_top = {NODE_QUERY_TOP_PATH, add, .write = write_ranking};
