/* One record of `list_quotas`: an owner and a quota, in two columns that a terminal cuts anywhere.
 *
 *      USER => etl, TABLE = TYPE => THROTTLE, THROTTLE_TYPE => READ_SIZE, LIMIT => 5.0
 *      > billing:invoices   0K/min, SCOPE => MACHINE
 *
 * The first line shows where the columns are. Spaces mean nothing in the quota, so its pieces are
 * joined without them; an owner's pieces are padded to the column, since a name may have some. */
#ifndef API_TRANSFER_HBASE_RECORD_H
#define API_TRANSFER_HBASE_RECORD_H

#include "api/transfer/hbase/arguments.h"

struct record_text {
    char bytes[2 * NAME_SIZE];
    size_t length;
};

/* Columns count characters, from 0. */
struct record {
    size_t line;
    size_t owner_column, quota_column;
    size_t owner_room; /* what the owner's last piece left of its column */
    bool is_wrapped;   /* known to be laid out for a terminal */
    bool is_piped;     /* known to have one record a line */
    struct record_text owner, quota;
};

/* Whether the line is the first of a record. */
bool record_starts(struct text line);

/* header_width is from OWNER to QUOTAS in the listing's header, or 0 with no header. */
enum quota_status record_begin(struct record *record, struct text line, size_t number,
                               size_t header_width, struct quota_error *err);

/* Whether the line stands inside columns that are known to wrap, whatever it looks like. */
bool record_claims(const struct record *record, struct text line);

/* Adds the line if it can be the record's next, and says whether it did. */
bool record_extend(struct record *record, struct text line);

enum quota_status record_deliver(struct record *record, struct findings *findings,
                                 struct quota_error *err);

#endif
