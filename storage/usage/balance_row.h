/* A balance as a row of usage.db. Only storage/ includes this. */
#ifndef STORAGE_USAGE_BALANCE_ROW_H
#define STORAGE_USAGE_BALANCE_ROW_H

#include "quota/engine/balance.h"
#include "storage/sqlite/db.h"

/* The rows that still say something, newest first. */
struct cursor balance_rows_at(struct db *db, int64_t now_ms);

/* Reads the current one. A removal has only its limit's key. */
/* False if the row makes no sense. */
bool balance_row_read(struct cursor *cursor, struct balance *out);

/* Deletes that same row. */
enum quota_status balance_row_delete(struct cursor *cursor, struct quota_error *err);

enum quota_status balance_row_append(struct db *db, const struct balance *balance,
                                     struct quota_error *err);

#endif
