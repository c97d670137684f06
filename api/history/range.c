#include "api/history/range.h"

#include <stdio.h>

#include "api/check/service.h"
#include "api/history/nodes.h"

#define DATE_LENGTH strlen("2030-01-01")

enum quota_status range_begin(const struct request *request, struct reading *out,
                              struct quota_error *err)
{
    struct archive *archive = request->host->archive;
    int64_t now_sec = request->instant_ms / 1000;

    if (archive == NULL)
        return quota_fail(err, QUOTA_CONFLICT,
                          "history is off; start quotad without `--history off`");
    check_service_merge(request->host->checks);
    *out = (struct reading){archive, request->store, now_sec, .range.start = READING_FROM_OLDEST};
    out->range.end = totals_day_at(archive_totals(archive), now_sec).end;
    return QUOTA_OK;
}

/* A plain date stands for its start in the time zone. */
static enum quota_status read_time(const struct request *request, const char *name, int64_t *out_ms,
                                   struct quota_error *err)
{
    const char *value = query_get(request->query, name);
    char midnight[INSTANT_SIZE];

    if (value == NULL)
        return QUOTA_OK;
    if (strlen(value) > DATE_LENGTH)
        return query_instant(request->query, name, out_ms, err);
    (void)snprintf(midnight, sizeof midnight, "%sT00:00:00Z", value);
    if (instant_parse(text_of(midnight), out_ms, err) != QUOTA_OK)
        return quota_fail(err, QUOTA_INVALID,
                          "%s must be a date from 1970 on, such as 2030-01-31, or a time such as "
                          "2030-01-31T12:00:00Z, not '%s'",
                          name, value);
    time_zone_fn *zone = totals_zone(archive_totals(request->host->archive));
    *out_ms = greater(calendar_day_start(zone, *out_ms / 1000 / SEC_PER_DAY), 0) * 1000;
    return QUOTA_OK;
}

enum quota_status range_read(const struct request *request, struct reading *out,
                             struct quota_error *err)
{
    int64_t from_ms = -1;
    int64_t to_ms = -1;

    TRY(range_begin(request, out, err));
    TRY(read_time(request, "from", &from_ms, err));
    TRY(read_time(request, "to", &to_ms, err));
    if (to_ms >= 0 && to_ms <= greater(from_ms, 0))
        return quota_fail(err, QUOTA_INVALID,
                          "to must be later than from, and is not itself included: for one day, "
                          "give that date and the next");
    if (from_ms >= 0)
        out->range.start = from_ms / 1000;
    out->range.end =
        to_ms >= 0 ? (to_ms + 999) / 1000 : greater(out->range.end, from_ms / 1000 + 1);
    return QUOTA_OK;
}

enum quota_status range_read_name(const struct request *request, const char *parameter,
                                  enum level level, char out[NAME_SIZE], struct quota_error *err)
{
    const char *name = query_get(request->query, parameter);
    struct text names[LEVEL_COUNT] = {0};
    struct subject subject;
    char path[SUBJECT_PATH_SIZE];

    out[0] = '\0';
    if (name == NULL)
        return QUOTA_OK;
    /* A script's unset variable must not put everyone's use on one tenant's bill. */
    if (name[0] == '\0')
        return quota_fail(err, QUOTA_INVALID, "%s is empty; give one, or leave it out for everyone",
                          parameter);
    names[level] = text_of(name);
    TRY(subject_from_names(names, &subject, err));
    text_copy(out, text_of(subject.name));
    if (token_scope_covers_name(request->scope, level, text_of(out)))
        return QUOTA_OK;
    subject_path(&subject, path);
    return token_scope_refuse(request->scope, path, err);
}

static void write_time(struct buffer *out, const char *name, int64_t sec)
{
    buffer_key(out, name);
    buffer_instant(out, greater(lesser(sec, INSTANT_MAX_MS / 1000), 0) * 1000);
}

void range_write_extent(struct buffer *out, const struct extent *extent, const char *node_id)
{
    write_time(out, "from", extent->range.start);
    write_time(out, "to", extent->range.end);
    write_time(out, "since", extent->since_sec);
    buffer_key(out, "whole");
    buffer_bool(out, extent->gap_count == 0);
    buffer_put(out, ",\"missing\":[");
    for (const struct gap *gap = extent->gaps; gap < extent->gaps + extent->gap_count; gap++) {
        buffer_item(out);
        buffer_put(out, "{");
        buffer_string_member(out, "node", node_id);
        buffer_string_member(out, "reason", gap_reason_names[gap->reason]);
        write_time(out, "from", gap->span.start);
        write_time(out, "to", gap->span.end);
        buffer_put(out, "}");
    }
    buffer_put(out, "]");
}

void range_end_page(const struct request *request, const struct page *page,
                    const struct extent *extent, bool is_part)
{
    page_end(page);
    page->out->length -= !page->out->failed; /* This opens the object again. */
    range_write_extent(page->out, extent, request->host->cluster.node_id);
    if (is_part) {
        nodes_note_followers(request->host, request->instant_ms / 1000);
        nodes_write_members(request->host, extent->range, request->instant_ms / 1000, page->out);
    }
    buffer_put(page->out, "}");
}
