/* Reads `list_quotas` output a line at a time: a header, records, and a footer that counts them. */
#ifndef API_TRANSFER_HBASE_LISTING_H
#define API_TRANSFER_HBASE_LISTING_H

#include "api/transfer/hbase/record.h"

/* Starts zeroed. */
struct listing {
    size_t first_line; /* 0 outside a listing */
    size_t header_width;
    size_t records;
    bool has_record; /* one that more lines may belong to */
    struct record record;
};

/* Reads the line if it is plainly part of a listing, and says so in *taken. */
enum quota_status listing_read(struct listing *listing, struct text line, size_t number,
                               struct findings *findings, bool *taken, struct quota_error *err);

/* Offers a line that is nothing else as the rest of the last record, and says if it was. */
bool listing_extend(struct listing *listing, struct text line);

/* Ends a listing that has had no footer, if there is one. */
enum quota_status listing_interrupt(struct listing *listing, struct findings *findings,
                                    struct quota_error *err);

#endif
