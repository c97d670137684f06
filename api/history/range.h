/* What the routes of history share: the range that they are asked, and what they say of it. */
#ifndef API_HISTORY_RANGE_H
#define API_HISTORY_RANGE_H

#include "api/core/page.h"
#include "api/core/request.h"
#include "storage/history/reading.h"

/* Readies a read of all that is kept, with all that has been decided so far. It fails if history is
 * off. */
enum quota_status range_begin(const struct request *request, struct reading *out,
                              struct quota_error *err);

/* The same, for the request's `from` and `to`. */
enum quota_status range_read(const struct request *request, struct reading *out,
                             struct quota_error *err);

/* Reads a parameter that names one holder at a level, or `*` for the rest, into its long form. It
 * gives "" if there is none, and refuses a name outside the token's scope. */
enum quota_status range_read_name(const struct request *request, const char *parameter,
                                  enum level level, char out[NAME_SIZE], struct quota_error *err);

/* Appends `from`, `to`, `since`, `whole` and `missing` to an object that is open. */
void range_write_extent(struct buffer *out, const struct extent *extent, const char *node_id);

/* Ends a page's object with those, and for one node's part of a sum with what nodes.h adds. */
void range_end_page(const struct request *request, const struct page *page,
                    const struct extent *extent, bool is_part);

#endif
