#include "api/cluster/node_query_missing.h"

#include "api/cluster/node_address.h"
#include "storage/history/members.h"

/* A node's history begins before it joins. This allows for its clock being ahead. */
#define SKEW_SEC 60
/* The other nodes take a few seconds to note that one has stopped. */
#define NOTICE_SEC 10

/* A time of an answer, in seconds; or -1. */
static int64_t time_of(const json_t *object, const char *name)
{
    const char *text = json_string_value(json_object_get(object, name));
    struct quota_error ignored;
    int64_t ms = 0;

    return text != NULL && instant_parse(text_of(text), &ms, &ignored) == QUOTA_OK ? ms / 1000 : -1;
}

static json_t *time_value(int64_t sec)
{
    char text[INSTANT_SIZE];

    instant_format(sec * 1000, text);
    return json_string(text);
}

/* These go into a header too, so they must be plain words. */
static bool is_id(const json_t *value)
{
    struct quota_error ignored;
    return json_is_string(value) &&
           node_id_check(text_of(json_string_value(value)), &ignored) == QUOTA_OK;
}

static bool is_extent(const json_t *answer)
{
    const json_t *missing = json_object_get(answer, "missing");
    const json_t *members = json_object_get(answer, "members");
    bool is_whole = time_of(answer, "from") >= 0 && time_of(answer, "to") >= 0 &&
                    time_of(answer, "since") >= 0 && json_is_array(missing) &&
                    json_is_array(members) &&
                    is_id(json_array_get(json_object_get(answer, "ids"), 0)) &&
                    json_is_integer(json_object_get(answer, "renamed"));

    for (size_t i = 0; is_whole && i < json_array_size(missing); i++)
        is_whole = is_id(json_object_get(json_array_get(missing, i), "node")) &&
                   is_id(json_object_get(json_array_get(missing, i), "reason"));
    for (size_t i = 0; is_whole && i < json_array_size(members); i++)
        is_whole = is_id(json_array_get(json_array_get(members, i), 0));
    return is_whole;
}

enum quota_status node_query_note_extent(struct node_query *node_query, const json_t *answer,
                                         struct quota_error *err)
{
    if (!is_extent(answer))
        return quota_fail(err, QUOTA_INVALID, "its answer does not say what it covers");
    if (node_query->extents == NULL)
        node_query->extents = json_array();
    json_t *extent = json_pack(
        "{sOsOsOsOsO}", "since", json_object_get(answer, "since"), "missing",
        json_object_get(answer, "missing"), "members", json_object_get(answer, "members"), "ids",
        json_object_get(answer, "ids"), "renamed", json_object_get(answer, "renamed"));
    return json_array_append_new(node_query->extents, extent) == 0
               ? QUOTA_OK
               : quota_fail(err, QUOTA_NOMEM, "no memory to add up the history");
}

struct summing {
    const struct node_query *node_query;
    struct span range;
    json_t *extent_by_id;    /* of the nodes that answered, under every id that they have had */
    json_t *absent, *copies; /* by id, the entry of `missing` */
    bool has_failed;
};

static bool is_unavailable(const struct summing *summing, const char *id)
{
    struct text list = buffer_text(&summing->node_query->unavailable);

    while (list.length > 0) {
        struct text quoted = text_take_until(&list, ",");

        if (text_equal((struct text){quoted.bytes + 1, quoted.length - 2}, text_of(id)))
            return true;
    }
    return false;
}

/* Widens a node's entry of `missing` by the part of a span that is in the range. */
static void note_missing(struct summing *summing, json_t *entries, const char *id,
                         const char *reason, struct span span)
{
    span = (struct span){greater(span.start, summing->range.start),
                         lesser(span.end, summing->range.end)};
    if (span.start >= span.end)
        return;
    const json_t *known = json_object_get(entries, id);
    if (known != NULL)
        span_extend(&span, (struct span){time_of(known, "from"), time_of(known, "to")});
    summing->has_failed |=
        json_object_set_new(entries, id,
                            json_pack("{sssssoso}", "node", id, "reason", reason, "from",
                                      time_value(span.start), "to", time_value(span.end))) != 0;
}

static int64_t renamed_sec(const json_t *extent)
{
    return lesser(json_integer_value(json_object_get(extent, "renamed")), QUOTA_MAX);
}

static const char *present_id(const json_t *extent)
{
    return json_string_value(json_array_get(json_object_get(extent, "ids"), 0));
}

/* A node that answers may have come back with an empty folder, and then lacks its earlier part. One
 * that answers under a new id may be a copy, so it speaks for the old id only until it was renamed.
 */
static void consider_member(struct summing *summing, const json_t *member, bool is_own)
{
    const char *id = json_string_value(json_array_get(member, 0));
    int64_t start = json_integer_value(json_array_get(member, 1));
    int64_t last = lesser(json_integer_value(json_array_get(member, 2)), QUOTA_MAX);
    const json_t *extent = json_object_get(summing->extent_by_id, id);
    const char *reason = is_unavailable(summing, id) ? "unavailable" : "left";

    if (extent == NULL) {
        note_missing(summing, summing->absent, id, reason, (struct span){start, last + 1});
        return;
    }
    int64_t since_sec = time_of(extent, "since");
    if (last < since_sec || (start != MEMBER_EVER && start < since_sec - SKEW_SEC))
        note_missing(summing, summing->absent, id, "lost",
                     (struct span){start, lesser(last + 1, since_sec)});
    /* A follower that was away has noted the end of a membership late, so its word is not taken. */
    if (is_own && strcmp(present_id(extent), id) != 0 && last > renamed_sec(extent) + NOTICE_SEC)
        note_missing(summing, summing->absent, id, reason,
                     (struct span){greater(start, renamed_sec(extent)), last + 1});
}

/* Two histories that began in the same second under the same id were once one file. Both have the
 * use from before the copy took an id of its own. */
static void note_id(struct summing *summing, const char *id, json_t *extent)
{
    const json_t *other = json_object_get(summing->extent_by_id, id);
    bool is_owner =
        other == NULL || strcmp(present_id(extent), id) == 0 ||
        (strcmp(present_id(other), id) != 0 && renamed_sec(extent) < renamed_sec(other));
    const json_t *copy = is_owner ? other : extent;

    if (other != NULL && other != extent && time_of(other, "since") == time_of(extent, "since"))
        note_missing(summing, summing->copies, present_id(copy), "doubled",
                     (struct span){time_of(copy, "since"), renamed_sec(copy) + 1});
    if (is_owner)
        summing->has_failed |= json_object_set(summing->extent_by_id, id, extent) != 0;
}

/* Gathers the gaps and the ids of those that answered, and returns the earliest `since`. */
static int64_t gather_answers(struct summing *summing, json_t *missing)
{
    const json_t *extents = summing->node_query->extents;
    int64_t earliest = INT64_MAX;

    for (size_t i = 0; i < json_array_size(extents); i++) {
        json_t *extent = json_array_get(extents, i);
        const json_t *ids = json_object_get(extent, "ids");

        earliest = lesser(earliest, time_of(extent, "since"));
        summing->has_failed |= json_array_extend(missing, json_object_get(extent, "missing")) != 0;
        for (size_t k = 0; k < json_array_size(ids); k++) {
            if (is_id(json_array_get(ids, k)))
                note_id(summing, json_string_value(json_array_get(ids, k)), extent);
        }
    }
    return earliest;
}

static bool append_values(json_t *array, json_t *object)
{
    const char *key = NULL;
    json_t *value = NULL;

    json_object_foreach(object, key, value)
    {
        if (json_array_append(array, value) != 0)
            return false;
    }
    return true;
}

struct span node_query_range(const struct node_query *node_query)
{
    return (struct span){time_of(node_query->own, "from"), time_of(node_query->own, "to")};
}

json_t *node_query_sum_extents(const struct node_query *node_query)
{
    struct summing summing = {node_query, node_query_range(node_query), json_object(),
                              .absent = json_object(), .copies = json_object()};
    json_t *missing = json_array();
    int64_t since = gather_answers(&summing, missing);

    for (size_t i = 0; i < json_array_size(node_query->extents); i++) {
        const json_t *members = json_object_get(json_array_get(node_query->extents, i), "members");

        for (size_t k = 0; k < json_array_size(members); k++)
            consider_member(&summing, json_array_get(members, k),
                            members == json_object_get(node_query->own, "members"));
    }
    summing.has_failed |=
        !append_values(missing, summing.absent) || !append_values(missing, summing.copies);
    json_t *sum = summing.has_failed
                      ? NULL
                      : json_pack("{sosososbsO}", "from", time_value(summing.range.start), "to",
                                  time_value(summing.range.end), "since", time_value(since),
                                  "whole", json_array_size(missing) == 0, "missing", missing);
    json_decref(missing);
    json_decref(summing.extent_by_id);
    json_decref(summing.copies);
    json_decref(summing.absent);
    return sum;
}
