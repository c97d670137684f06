/* GET /v1/refusals.
 *
 * A token with a scope sees its own users' refusals. It also sees those by its own limits, with
 * other users' added up under no name. So its rows are gathered a minute at a time, and sorted
 * again. */
#include "storage/history/refusals.h"
#include "storage/history/series.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "api/cluster/node_query_history.h"
#include "api/core/handlers.h"
#include "api/history/range.h"

_Static_assert(NAME_MAX_BYTES + SUBJECT_PATH_SIZE + 256 <= PAGE_KEY_SIZE, "a refusal's key fits");

struct listing {
    const struct token_scope *scope;
    bool is_part; /* of a sum over nodes */
    struct page page;
    struct refusal_key after; /* its minute is -1 on the first page */
    char after_texts[PAGE_KEY_SIZE];
    struct buffer gathered; /* of pointers to counted refusals */
    struct quota_error *err;
};

/* A page's key is the fields with tabs between, and numbers padded so that it sorts as they do. */
static void read_after(struct listing *listing)
{
    char *rest = listing->after_texts;
    const char *fields[8];

    text_copy(rest, text_of(listing->page.after));
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        fields[i] = rest != NULL ? strsep(&rest, "\t") : "";
    listing->after = (struct refusal_key){fields[0][0] != '\0' ? strtoll(fields[0], NULL, 10) : -1,
                                          fields[1],
                                          fields[2],
                                          fields[3],
                                          fields[4],
                                          fields[5],
                                          strtoll(fields[6], NULL, 10),
                                          fields[7][0] == '1'};
}

static void write_text(struct buffer *out, const char *name, const char *text)
{
    buffer_string_member(out, name, text[0] != '\0' ? text : NULL);
}

static enum quota_status write_refusal(void *context, const struct refusal_key *key, int64_t count)
{
    struct listing *listing = context;
    struct buffer *out = listing->page.out;
    char page_key[PAGE_KEY_SIZE];

    (void)snprintf(page_key, sizeof page_key,
                   "%012" PRId64 "\t%s\t%s\t%s\t%s\t%s\t%016" PRId64 "\t%d", key->minute, key->user,
                   key->reason, key->subject, key->type, key->per, key->amount, key->is_shadow);
    if (!page_add(&listing->page, page_key))
        return STORE_STOP;
    buffer_put(out, "{\"start\":");
    buffer_instant(out, key->minute * 1000);
    write_text(out, "user", key->user);
    buffer_string_member(out, "reason", key->reason);
    buffer_key(out, "shadow");
    buffer_bool(out, key->is_shadow);
    buffer_integer_member(out, "count", count);
    if (listing->is_part)
        buffer_string_member(out, "key", page_key);
    if (key->subject[0] == '\0') {
        buffer_put(out, ",\"limit\":null}");
        return QUOTA_OK;
    }
    buffer_put(out, ",\"limit\":{");
    write_text(out, "subject", key->subject);
    write_text(out, "type", key->type);
    buffer_integer_member(out, "amount", key->amount);
    write_text(out, "per", key->per);
    buffer_put(out, "}}");
    return QUOTA_OK;
}

static struct counted_refusal **gathered(const struct listing *listing, size_t *count)
{
    *count = listing->gathered.length / sizeof(struct counted_refusal *);
    return (struct counted_refusal **)(void *)listing->gathered.bytes;
}

static void clear_gathered(struct listing *listing)
{
    size_t count = 0;
    struct counted_refusal **refusals = gathered(listing, &count);

    for (size_t i = 0; i < count; i++)
        free(refusals[i]);
    buffer_clear(&listing->gathered);
}

static enum quota_status write_gathered(struct listing *listing)
{
    size_t count = 0;
    struct counted_refusal **refusals = gathered(listing, &count);
    enum quota_status status = QUOTA_OK;

    if (count > 0)
        qsort(refusals, count, sizeof(struct counted_refusal *), refusal_by_key);
    for (size_t i = 0; status == QUOTA_OK && i < count;) {
        const struct refusal_key *key = &refusals[i]->key;
        int64_t sum = 0;

        for (; i < count && refusal_compare(&refusals[i]->key, key) == 0; i++)
            sum = bounded_sum(sum, refusals[i]->count);
        if (refusal_compare(key, &listing->after) > 0)
            status = write_refusal(listing, key, sum);
    }
    clear_gathered(listing);
    return status;
}

/* Whether the scope sees a refusal. If so, it takes out a user that the scope may not see. */
static bool narrow(const struct token_scope *scope, struct refusal_key *key)
{
    struct subject subject;
    struct quota_error ignored;

    if (token_scope_covers_name(scope, LEVEL_USER, text_of(key->user)))
        return true;
    if (key->subject[0] == '\0' ||
        subject_parse(text_of(key->subject), &subject, &ignored) != QUOTA_OK ||
        !token_scope_covers(scope, &subject))
        return false;
    if (!text_equal(subject_name(&subject, LEVEL_USER), text_of(key->user)))
        key->user = "";
    return true;
}

static enum quota_status gather(void *context, const struct refusal_key *key, int64_t count)
{
    struct listing *listing = context;
    struct refusal_key seen = *key;
    size_t gathered_count = 0;
    struct counted_refusal **refusals = gathered(listing, &gathered_count);

    if (gathered_count > 0 && refusals[0]->key.minute != key->minute)
        TRY(write_gathered(listing));
    if (!narrow(listing->scope, &seen))
        return QUOTA_OK;
    struct counted_refusal *copy =
        buffer_reserve(&listing->gathered, sizeof(void *)) ? refusal_create(&seen) : NULL;
    if (copy == NULL)
        return quota_fail(listing->err, QUOTA_NOMEM, "no memory to list refusals");
    copy->count = count;
    buffer_append(&listing->gathered, (const char *)&copy, sizeof(void *));
    return QUOTA_OK;
}

static enum quota_status write_page(const struct request *request, bool is_part,
                                    struct reply *reply, size_t *page_size, struct quota_error *err)
{
    struct listing listing = {.scope = request->scope, .is_part = is_part, .err = err};
    struct refusals_query query = {.context = &listing};
    struct extent extent;
    char user[NAME_SIZE];

    TRY(range_read_name(request, "user", LEVEL_USER, user, err));
    TRY(range_read(request, &query.reading, err));
    TRY(page_begin(&listing.page, request->query, "refusals", &reply->body, err));
    *page_size = listing.page.size;
    read_after(&listing);

    struct refusal_key start_of_minute = {listing.after.minute, "", "", "", "", "", .amount = -1};
    query.user = user[0] != '\0' ? user : NULL;
    query.after = request->scope == NULL ? &listing.after : &start_of_minute;
    query.visit = request->scope == NULL ? write_refusal : gather;
    enum quota_status status = refusals_read(&query, &extent, err);
    if (status == QUOTA_OK)
        (void)write_gathered(&listing);
    clear_gathered(&listing);
    TRY(status);
    TRY(series_add_folded(&query.reading, LEVEL_USER, query.user, &extent, err));
    range_end_page(request, &listing.page, &extent, is_part);
    return QUOTA_OK;
}

enum quota_status handle_refusals_part(const struct request *request, struct reply *reply,
                                       struct quota_error *err)
{
    return write_page(request, true, reply, &(size_t){0}, err);
}

enum quota_status handle_refusals(const struct request *request, struct reply *reply,
                                  struct quota_error *err)
{
    size_t page_size = 0;
    bool of_all = false;

    TRY(node_query_is_asked(request->query, &of_all, err));
    TRY(write_page(request, of_all, reply, &page_size, err));
    return of_all ? node_query_begin(request, reply, &node_query_of_refusals, page_size, err)
                  : QUOTA_OK;
}
