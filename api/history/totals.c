/* GET /v1/history. */
#include <inttypes.h>
#include <stdio.h>

#include "api/core/handlers.h"
#include "api/history/csv.h"
#include "api/history/range.h"

#define CSV_MAX_MIB 200

#define AS_NAME(id, name, ...) name,
static const char *const level_names[LEVEL_COUNT] = {LEVELS(AS_NAME)};
#undef AS_NAME

struct listing {
    const struct request *request;
    struct series_query query;
    char name[NAME_SIZE], after_name[PAGE_KEY_SIZE];
    bool is_csv;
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
    if (listing->is_csv && (query_get(request->query, "after") != NULL ||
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
    buffer_put(out, "}");
    return QUOTA_OK;
}

static enum quota_status write_csv_row(void *context, const struct series_row *row)
{
    struct listing *listing = context;

    csv_write_row(listing->out, row);
    if (listing->out->length <= (size_t)CSV_MAX_MIB << 20)
        return QUOTA_OK;
    return quota_fail(listing->err, QUOTA_INVALID,
                      "the CSV would be over %d MiB; ask for a shorter range or a longer step",
                      CSV_MAX_MIB);
}

enum quota_status handle_history(const struct request *request, struct reply *reply,
                                 struct quota_error *err)
{
    struct listing listing = {.request = request, .out = &reply->body, .err = err};
    struct extent extent;

    TRY(read_query(&listing));
    if (listing.is_csv) {
        csv_begin(reply);
        listing.query.visit = write_csv_row;
        TRY(series_read(&listing.query, &extent, err));
        reply_header(reply, "Quotad-Whole", "%s", extent.gap_count == 0 ? "true" : "false");
        return QUOTA_OK;
    }
    TRY(page_begin(&listing.page, request->query, "history", &reply->body, err));
    read_after(&listing);
    listing.query.visit = write_json_row;
    TRY(series_read(&listing.query, &extent, err));
    range_end_page(&listing.page, &extent, request->host->cluster.node_id);
    return QUOTA_OK;
}
