/* Writes many documents in an open change, with the result that quotas_write would have.
 *
 * A long run of new subjects in path order, as another server's export brings, is added to the
 * table and the trail without the triggers, which would search both for every row. */
#ifndef STORAGE_BULK_H
#define STORAGE_BULK_H

#include "quota/document.h"
#include "storage/store.h"

/* A shorter run would not repay switching the triggers, which makes SQLite prepare its SQL again.
 */
#define BULK_MIN_RUN 256
#define BULK_MAX_RUN 4096

struct bulk;

/* The caller must pass *out to bulk_end, unless this fails. */
enum quota_status bulk_begin(struct store *store, struct bulk **out, struct quota_error *err);

/* Validates a document at once, but may store it only at a later call. Until bulk_end, do not read
 * or write its subject in any other way. */
enum quota_status bulk_write(struct bulk *bulk, const struct document *document,
                             struct quota_error *err);

/* Stores what is left, unless `status` is a failure, and frees the bulk. */
enum quota_status bulk_end(struct bulk *bulk, enum quota_status status, struct quota_error *err);

#endif
