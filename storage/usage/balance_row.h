/* A balance as a row of usage.db. Only storage/ includes this. */
#ifndef STORAGE_USAGE_BALANCE_ROW_H
#define STORAGE_USAGE_BALANCE_ROW_H

#include "quota/engine/balance.h"
#include "storage/sqlite/db.h"

/* Starts a cursor of the rows that still matter at now_ms, newest first. */
struct cursor balance_rows_at(struct db *db, int64_t now_ms);

/* Reads the cursor's current row. Returns false if it makes no sense. */
bool balance_row_read(struct cursor *cursor, struct balance *out);

/* Deletes the cursor's current row. */
enum quota_status balance_row_delete(struct cursor *cursor, struct quota_error *err);

enum quota_status balance_row_append(struct db *db, const struct balance *balance,
                                     struct quota_error *err);

#endif
