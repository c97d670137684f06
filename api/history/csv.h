/* History as CSV (RFC 4180), for a spreadsheet. */
#ifndef API_HISTORY_CSV_H
#define API_HISTORY_CSV_H

#include "api/core/reply.h"
#include "storage/history/series.h"

/* Proxies refuse long headers, so no more gaps are named past this. */
#define CSV_MAX_HEADER_BYTES 2000

/* A reply is whole in memory before it is sent, so a CSV must not grow past this. */
#define CSV_MAX_MIB 200

enum quota_status csv_check_size(const struct buffer *out, struct quota_error *err);

/* Sets the reply's type, and writes the line of column names. */
void csv_begin(struct reply *reply);

/* A name that a spreadsheet would take for a formula, a number or a date gets a ' in front, and so
 * does one that starts with a '. So a program gets any name back by dropping one leading '. */
void csv_write_row(struct buffer *out, const struct series_row *row);

/* Adds a gap to the value of the header Quotad-Missing, as `node=reason`. */
void csv_add_missing(struct buffer *missing, const char *node, const char *reason);

/* Adds the headers that say what the rows cover and whether they are whole, and frees `missing`. */
void csv_end(struct reply *reply, struct span range, struct buffer *missing);

#endif
