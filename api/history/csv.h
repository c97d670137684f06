/* History as CSV (RFC 4180), for a spreadsheet. */
#ifndef API_HISTORY_CSV_H
#define API_HISTORY_CSV_H

#include "api/core/reply.h"
#include "storage/history/series.h"

/* Sets the reply's type, and writes the line of column names. */
void csv_begin(struct reply *reply);

/* A name that a spreadsheet would take for a formula, a number or a date gets a ' in front, and so
 * does one that starts with a '. So a program gets any name back by dropping one leading '. */
void csv_write_row(struct buffer *out, const struct series_row *row);

#endif
