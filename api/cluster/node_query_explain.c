/* One explanation for all nodes. Each has buckets of its own, and a check may go to any of them, so
 * each limit and the answer are those of the node that is worst for the check. */
#include "api/cluster/node_query.h"

static int64_t figure(const json_t *object, const char *name)
{
    return json_integer_value(json_object_get(object, name));
}

static bool is_same_limit(const json_t *a, const json_t *b)
{
    static const char *const key[] = {"subject", "held_by", "layer", "type", "per", "reduction"};

    for (size_t i = 0; i < COUNT_OF(key); i++) {
        const json_t *left = json_object_get(a, key[i]);
        const json_t *right = json_object_get(b, key[i]);
        if ((left != NULL || right != NULL) && !json_equal(left, right))
            return false;
    }
    return true;
}

static int64_t wait_at(const json_t *limit)
{
    return json_is_true(json_object_get(limit, "blocked")) ? INT64_MAX : figure(limit, "wait_ms");
}

static bool has_less_room(const json_t *limit, const json_t *other)
{
    return wait_at(limit) != wait_at(other)
               ? wait_at(limit) > wait_at(other)
               : figure(limit, "remaining") < figure(other, "remaining");
}

/* A node that is behind, or has a signal of its own, may have a limit that the others lack. */
static bool keep_worse(json_t *limits, json_t *limit)
{
    for (size_t i = 0; i < json_array_size(limits); i++) {
        const json_t *kept = json_array_get(limits, i);
        if (is_same_limit(kept, limit))
            return !has_less_room(limit, kept) || json_array_set(limits, i, limit) == 0;
    }
    return json_array_append(limits, limit) == 0;
}

/* 0 for an admission. A refusal that quotes no wait has no end in sight. */
static int64_t refusal_ms(const json_t *answer)
{
    if (!json_is_false(json_object_get(answer, "allowed")))
        return 0;
    return figure(answer, "retry_after_ms") > 0 ? figure(answer, "retry_after_ms") : INT64_MAX;
}

static bool add_answer(json_t *own, json_t *answer, json_t *node)
{
    if (!json_is_object(answer))
        return true;
    const char *list = refusal_ms(answer) > 0 ? "refused_on" : "admitted_on";
    return json_array_append(json_object_get(own, list), node) == 0 &&
           (refusal_ms(answer) <= refusal_ms(json_object_get(own, "answer")) ||
            json_object_set(own, "answer", answer) == 0);
}

static enum quota_status add(struct node_query *node_query, json_t *part, struct quota_error *err)
{
    json_t *own = node_query->own;
    json_t *node = json_object_get(part, "node");
    json_t *limits = json_object_get(part, "limits");
    bool is_valid = json_is_string(node) && json_is_array(limits);
    bool is_whole = true;

    for (size_t i = 0; i < json_array_size(limits); i++)
        is_valid &= json_is_object(json_array_get(limits, i));
    if (!is_valid)
        return quota_fail(err, QUOTA_INVALID, "its answer is not an explanation");
    if (part == own)
        is_whole = json_object_set_new(own, "refused_on", json_array()) == 0 &&
                   json_object_set_new(own, "admitted_on", json_array()) == 0;
    for (size_t i = 0; is_whole && i < json_array_size(limits); i++) {
        json_t *limit = json_array_get(limits, i);
        is_whole = json_object_set(limit, "node", node) == 0 &&
                   (part == own || keep_worse(json_object_get(own, "limits"), limit));
    }
    if (!is_whole || !add_answer(own, json_object_get(part, "answer"), node))
        return quota_fail(err, QUOTA_NOMEM, "no memory to compare the explanations");
    return QUOTA_OK;
}

static void write_explanation(struct node_query *node_query, struct buffer *out)
{
    json_object_del(node_query->own, "node");
    node_query_write_json(out, node_query->own);
}

const struct node_query_kind node_query_of_explain = {NODE_QUERY_EXPLAIN_PATH, add,
                                                      .write = write_explanation};
