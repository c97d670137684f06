#include "api/transfer/hbase/listing.h"

/* How far QUOTAS is from OWNER, or 0 if the trimmed line is not the header. */
static size_t header_width(struct text line)
{
    struct text rest = line;
    bool is_header = text_take(&rest, "OWNER ") && text_is_word(text_trim(rest), "QUOTAS");
    return is_header ? line.length - strlen("QUOTAS") : 0;
}

/* Reads `15 row(s)`, which old releases follow with ` in 0.03 seconds`. */
static bool parse_footer(struct text line, uint32_t *count)
{
    struct text digits = text_take_until(&line, " ");
    struct text rest = text_trim(line);
    return text_to_number(digits, 10, count) &&
           (text_is_word(rest, "row(s)") ||
            (text_starts_with(rest, "row(s) in ") && text_ends_with(rest, " seconds")));
}

static enum quota_status finish_record(struct listing *listing, struct findings *findings,
                                       struct quota_error *err)
{
    if (!listing->has_record)
        return QUOTA_OK;
    listing->has_record = false;
    return record_deliver(&listing->record, findings, err);
}

static void end_listing(struct listing *listing)
{
    listing->first_line = 0;
    listing->header_width = 0;
    listing->records = 0;
}

static enum quota_status read_footer(struct listing *listing, size_t count, size_t number,
                                     struct findings *findings, struct quota_error *err)
{
    TRY(finish_record(listing, findings, err));
    findings->line = number;
    if (count != listing->records)
        return quota_fail(err, QUOTA_INVALID,
                          "the footer says %zu row(s), but the listing has %zu; copy all of it "
                          "again, or delete the footer if you edited it",
                          count, listing->records);
    end_listing(listing);
    return QUOTA_OK;
}

static enum quota_status read_record(struct listing *listing, struct text line, size_t number,
                                     struct findings *findings, struct quota_error *err)
{
    TRY(finish_record(listing, findings, err));
    findings->line = number;
    if (listing->first_line == 0)
        listing->first_line = number;
    listing->records++;
    listing->has_record = true;
    return record_begin(&listing->record, line, number, listing->header_width, err);
}

enum quota_status listing_read(struct listing *listing, struct text line, size_t number,
                               struct findings *findings, bool *taken, struct quota_error *err)
{
    uint32_t count = 0;

    *taken = true;
    if (record_starts(line))
        return read_record(listing, line, number, findings, err);
    if (parse_footer(text_trim(line), &count))
        return read_footer(listing, count, number, findings, err);

    size_t width = header_width(text_trim(line));
    if (width > 0) {
        TRY(listing_interrupt(listing, findings, err));
        listing->first_line = number;
        listing->header_width = width;
        return QUOTA_OK;
    }
    *taken = listing->has_record && record_claims(&listing->record, line) &&
             record_extend(&listing->record, line);
    return QUOTA_OK;
}

bool listing_extend(struct listing *listing, struct text line)
{
    return listing->has_record && record_extend(&listing->record, line);
}

enum quota_status listing_interrupt(struct listing *listing, struct findings *findings,
                                    struct quota_error *err)
{
    if (listing->first_line == 0)
        return QUOTA_OK;
    findings_warn(findings, WARNING_NO_FOOTER, listing->first_line);
    end_listing(listing);
    return finish_record(listing, findings, err);
}
