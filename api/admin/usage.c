/* Live buckets: GET /v1/usage and DELETE /v1/usage/SUBJECT. */
#include <stdio.h>

#include "api/admin/filter.h"
#include "api/admin/transaction.h"
#include "api/cluster/node_query.h"
#include "api/core/handlers.h"
#include "api/core/page.h"
#include "quota/engine/inspect.h"
#include "storage/quotas/change.h"

/* A visitor returns this to end a walk early. It is not a failure. */
#define PAUSED QUOTA_FULL

struct listing {
    struct page page;
    struct filter *filter;
    const struct token_scope *scope;
    int64_t used_percent;     /* the least of a bucket that is shown */
    const char *node;         /* "" unless this is one node's part of a list of all */
    char from[PAGE_KEY_SIZE]; /* where the next walk starts; "" when none is due */
    struct quota_error *err;
};

_Static_assert(SORT_KEY_SIZE + NODE_ID_SIZE <= PAGE_KEY_SIZE, "a page's key can name a node");

/* Alice's bucket under a default is found both by `user=*` and by `user=alice`. */
static enum quota_status match_bucket(struct listing *listing, const struct bucket_key *bucket,
                                      bool *matches)
{
    const struct subject *rule = &bucket->limit.subject;
    struct subject holder = *rule;
    if (rule->shape.is_default && bucket->holder[0] != '\0') {
        holder.shape.is_default = false;
        text_copy(holder.name, text_of(bucket->holder));
    }
    /* The scope comes first, so that a pattern never runs on another tenant's name. */
    *matches = false;
    if (!token_scope_covers(listing->scope, &holder))
        return QUOTA_OK;
    TRY(filter_match(listing->filter, rule, matches, listing->err));
    if (*matches || holder.shape.is_default == rule->shape.is_default)
        return QUOTA_OK;
    return filter_match(listing->filter, &holder, matches, listing->err);
}

static void write_name(struct buffer *out, const char *field, const char *name)
{
    buffer_string_member(out, field, *name != '\0' ? name : NULL);
}

static void write_bucket(struct buffer *out, const struct bucket_view *bucket, const char *key,
                         const char *node)
{
    const struct limit_key *limit = &bucket->key.limit;
    char path[SUBJECT_PATH_SIZE];
    subject_path(&limit->subject, path);

    buffer_put(out, "{");
    write_name(out, "subject", path);
    write_name(out, "holder", bucket->key.holder);
    write_name(out, "server", bucket->key.server);
    write_name(out, "layer", limit_layer_names[limit->layer]);
    write_name(out, "type", type_table[limit->type].name);
    write_name(out, "per", period_name(limit->period).text);
    write_name(out, "scope", limit_scope_names[limit->scope]);
    buffer_integer_member(out, "amount", bucket->amount);
    buffer_integer_member(out, "burst", bucket->burst);
    buffer_integer_member(out, "balance", bucket->balance);
    buffer_integer_member(out, "refusals", bucket->refusals);
    if (bucket->plan != NULL)
        write_name(out, "source", bucket->plan);
    if (bucket->shares > 1)
        buffer_integer_member(out, "shares", bucket->shares);
    if (limit->is_reduction)
        buffer_put(out, ",\"reduction\":true");
    if (bucket->is_dormant)
        buffer_put(out, ",\"dormant\":true");
    if (bucket->key.is_overflow)
        buffer_put(out, ",\"overflow\":true");
    if (*node != '\0') {
        write_name(out, "node", node);
        write_name(out, "key", key);
    }
    buffer_put(out, "}");
}

/* Proposes a key at which the walk could resume. Of those that sort after the bucket, the least is
 * kept in listing->from. */
static void propose_start(struct listing *listing, const struct bucket_view *bucket,
                          const char *candidate)
{
    if (strcmp(candidate, bucket->sort_key) > 0 &&
        (listing->from[0] == '\0' || strcmp(candidate, listing->from) < 0))
        text_copy(listing->from, text_of(candidate));
}

/* Finds where the next run of a name's buckets may start, after a bucket that is not theirs. For
 * alice, the runs are her buckets under each default (`users/ *` and its narrower rules), those of
 * `users/alice`, and those under `users/alice/`. Other names can sort between the last two. */
static void find_next_run(struct listing *listing, const struct bucket_view *bucket,
                          enum level level, struct text name)
{
    const struct subject *rule = &bucket->key.limit.subject;
    struct subject subject = {.shape = {level, level, true}, .name = "*"};
    char path[SUBJECT_PATH_SIZE];
    char key[PAGE_KEY_SIZE];

    subject_path(&subject, path);
    propose_start(listing, bucket, path);
    text_copy(subject.name, name);
    size_t length = subject_path(&subject, key);
    propose_start(listing, bucket, key);
    text_copy(key + length, text_of("/"));
    propose_start(listing, bucket, key);
    if (rule->shape.level == level && rule->shape.is_default) {
        subject_path(rule, path);
        (void)snprintf(key, sizeof key, "%s%c%s", path, SORT_KEY_SEPARATOR, subject.name);
        propose_start(listing, bucket, key);
        (void)snprintf(key, sizeof key, "%s%c", path, SORT_KEY_SEPARATOR + 1);
        propose_start(listing, bucket, key);
    }
}

/* A user's or a group's buckets lie in a few runs of the key order. At someone else's bucket this
 * ends the walk, so that it can resume at the next run and not read the buckets between. */
static enum quota_status pass_over(struct listing *listing, const struct bucket_view *bucket)
{
    for (int level = LEVEL_USER; level <= LEVEL_GROUP; level++) {
        struct text name = filter_name(listing->filter, level);
        if (name.length == 0)
            name = token_scope_common_name(listing->scope, level);
        if (name.length == 0 || name.length >= NAME_SIZE ||
            text_equal(name, text_of(bucket->key.limit.subject.name)) ||
            text_equal(name, text_of(bucket->key.holder)))
            continue;
        find_next_run(listing, bucket, level, name);
        return PAUSED;
    }
    return QUOTA_OK;
}

static enum quota_status consider(void *context, const struct bucket_view *bucket)
{
    struct listing *listing = context;
    struct page *page = &listing->page;
    bool matches = false;
    TRY(match_bucket(listing, &bucket->key, &matches));
    if (!matches)
        return pass_over(listing, bucket);
    if (listing->used_percent > 0 &&
        !limit_is_spent_to(bucket->balance, bucket->burst, listing->used_percent))
        return QUOTA_OK;

    char key[PAGE_KEY_SIZE];
    (void)snprintf(key, sizeof key, "%s%s", bucket->sort_key, listing->node);
    if (strcmp(key, page->count > 0 ? page->last : page->after) <= 0)
        return QUOTA_OK;
    if (!page_add(page, key))
        return PAUSED;
    write_bucket(page->out, bucket, key, listing->node);
    return QUOTA_OK;
}

static enum quota_status list_buckets(const struct request *request, const char *node,
                                      struct reply *reply, size_t *page_size,
                                      struct quota_error *err)
{
    struct listing listing = {.scope = request->scope, .node = node, .err = err};
    TRY(page_begin(&listing.page, request->query, "usage", &reply->body, err));
    *page_size = listing.page.size;
    TRY(query_integer(request->query, "used_percent", 0, 100, &listing.used_percent, err));
    TRY(filter_create(request->query, &listing.filter, err));

    quota_describe(err, "no memory to list buckets");
    enum quota_status status;
    char from[PAGE_KEY_SIZE];
    text_copy(from, text_of(listing.page.after));
    do {
        listing.from[0] = '\0';
        status = inspect_buckets(request->host->engine, from, request->now_ns, consider, &listing);
        text_copy(from, text_of(listing.from));
    } while (from[0] != '\0');
    page_end(&listing.page);
    filter_destroy(listing.filter);
    return status == PAUSED ? QUOTA_OK : status;
}

enum quota_status handle_usage_part(const struct request *request, struct reply *reply,
                                    struct quota_error *err)
{
    return list_buckets(request, request->host->cluster.node_id, reply, &(size_t){0}, err);
}

enum quota_status handle_get_usage(const struct request *request, struct reply *reply,
                                   struct quota_error *err)
{
    size_t page_size = 0;
    bool of_all = false;

    TRY(node_query_is_asked(request->query, &of_all, err));
    TRY(list_buckets(request, of_all ? request->host->cluster.node_id : "", reply, &page_size,
                     err));
    return of_all ? node_query_begin(request, reply, &node_query_of_usage, page_size, err)
                  : QUOTA_OK;
}

static enum quota_status reset_usage(const struct transaction *transaction, struct reply *reply,
                                     struct quota_error *err)
{
    struct subject subject;
    TRY(request_subject(transaction->request, &subject, err));
    if (subject_is_plan(&subject))
        return quota_fail(
            err, QUOTA_INVALID,
            "a plan has no usage; reset its holders, which /v1/quotas?plan=NAME lists");
    reply_no_content(reply);
    return change_reset_usage(transaction->request->store, &subject, err);
}

enum quota_status handle_delete_usage(const struct request *request, struct reply *reply,
                                      struct quota_error *err)
{
    return transaction_write(request, reply, reset_usage, err);
}
