/* GET /v1/history. */
#include <inttypes.h>
#include <stdio.h>

#include "api/cluster/node_query_history.h"
#include "api/core/handlers.h"
#include "api/history/csv.h"
#include "api/history/range.h"

/* A CSV of all nodes is added up so many rows at a time. With the longest names, they still fit in
 * an answer between nodes. */
#define CSV_PAGE_SIZE 20000

#define AS_NAME(id, name, ...) name,
static const char *const level_names[LEVEL_COUNT] = {LEVELS(AS_NAME)};
#undef AS_NAME

struct listing {
    const struct request *request;
    struct series_query query;
    char name[NAME_SIZE], after_name[PAGE_KEY_SIZE];
    bool is_csv;
    bool is_part; /* of a sum over nodes, which is JSON even for a CSV */
    struct page page;
    struct buffer *out;
    struct quota_error *err;
};

static bool is_in_scope(void *context, const char *name)
{
    const struct listing *listing = context;
    return token_scope_covers_name(listing->request->scope, listing->query.level, text_of(name));
}

static enum quota_status read_query(struct listing *listing)
{
    static const char *const formats[] = {"json", "csv"};
    const struct request *request = listing->request;
    struct quota_error *err = listing->err;
    int level = LEVEL_USER;
    int step = STEP_HOUR;
    int format = 0;

    TRY(query_choice(request->query, "by", level_names, LEVEL_COUNT, &level, err));
    TRY(query_choice(request->query, "step", step_names, STEP_COUNT, &step, err));
    TRY(query_choice(request->query, "format", formats, COUNT_OF(formats), &format, err));
    TRY(range_read_name(request, "name", level, listing->name, err));
    listing->is_csv = format == 1;
    listing->query = (struct series_query){.level = level,
                                           .step = step,
                                           .name = listing->name[0] != '\0' ? listing->name : NULL,
                                           .wants_name = is_in_scope,
                                           .context = listing};
    /* Only the primary pages through a CSV, when it asks for a part. */
    if (listing->is_csv && !listing->is_part &&
        (query_get(request->query, "after") != NULL ||
         query_get(request->query, "page_size") != NULL))
        return quota_fail(err, QUOTA_INVALID,
                          "format=csv gives every row, so it takes neither after nor page_size");
    return range_read(request, &listing->query.reading, err);
}

/* A key is the name, a tab and the start in twelve digits, so that keys sort as rows do. */
static void read_after(struct listing *listing)
{
    struct text rest = text_of(listing->page.after);

    if (rest.length == 0)
        return;
    text_copy(listing->after_name, text_take_until(&rest, "\t"));
    listing->query.after_name = listing->after_name;
    listing->query.after_sec = text_digits_value(text_take_digits(&rest), QUOTA_MAX);
}

static enum quota_status write_json_row(void *context, const struct series_row *row)
{
    struct listing *listing = context;
    struct buffer *out = listing->out;
    char key[PAGE_KEY_SIZE];

    (void)snprintf(key, sizeof key, "%s\t%012" PRId64, row->name, row->start_sec);
    if (!page_add(&listing->page, key))
        return STORE_STOP;
    buffer_put(out, "{");
    buffer_string_member(out, "name", row->name);
    buffer_key(out, "start");
    buffer_instant(out, row->start_sec * 1000);
    for (int i = 0; i < FIGURE_COUNT; i++)
        buffer_integer_member(out, figure_names[i], row->figures.of[i]);
    if (listing->is_part)
        buffer_string_member(out, "key", key);
    buffer_put(out, "}");
    return QUOTA_OK;
}

static enum quota_status write_csv_row(void *context, const struct series_row *row)
{
    struct listing *listing = context;

    csv_write_row(listing->out, row);
    return csv_check_size(listing->out, listing->err);
}

static enum quota_status read_rows(const struct listing *listing, struct extent *extent)
{
    const struct series_query *query = &listing->query;

    TRY(series_read(query, extent, listing->err));
    return series_add_folded(&query->reading, query->level, query->name, extent, listing->err);
}

static enum quota_status write_csv(struct listing *listing, struct reply *reply)
{
    struct extent extent;
    struct buffer missing = {0};

    csv_begin(reply);
    listing->query.visit = write_csv_row;
    TRY(read_rows(listing, &extent));
    for (size_t i = 0; i < extent.gap_count; i++)
        csv_add_missing(&missing, listing->request->host->cluster.node_id,
                        gap_reason_names[extent.gaps[i].reason]);
    csv_end(reply, extent.range, &missing);
    return QUOTA_OK;
}

static enum quota_status write_page(struct listing *listing)
{
    struct extent extent;

    TRY(page_begin(&listing->page, listing->request->query, "history", listing->out, listing->err));
    if (listing->is_csv)
        listing->page.size = CSV_PAGE_SIZE;
    read_after(listing);
    listing->query.visit = write_json_row;
    TRY(read_rows(listing, &extent));
    range_end_page(listing->request, &listing->page, &extent, listing->is_part);
    return QUOTA_OK;
}

enum quota_status handle_history_part(const struct request *request, struct reply *reply,
                                      struct quota_error *err)
{
    struct listing listing = {.request = request, .is_part = true, .out = &reply->body, .err = err};

    TRY(read_query(&listing));
    return write_page(&listing);
}

enum quota_status handle_history(const struct request *request, struct reply *reply,
                                 struct quota_error *err)
{
    struct listing listing = {.request = request, .out = &reply->body, .err = err};

    TRY(read_query(&listing));
    TRY(node_query_is_asked(request->query, &listing.is_part, err));
    if (!listing.is_part)
        return listing.is_csv ? write_csv(&listing, reply) : write_page(&listing);
    TRY(write_page(&listing));
    return node_query_begin(request, reply,
                            listing.is_csv ? &node_query_of_history_csv : &node_query_of_history,
                            listing.page.size, err);
}
