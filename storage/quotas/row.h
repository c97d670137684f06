/* Rows of the quota table, and the documents that they add up to. Only storage/ includes this. */
#ifndef STORAGE_QUOTAS_ROW_H
#define STORAGE_QUOTAS_ROW_H

#include "quota/base/instant.h"
#include "quota/model/document.h"
#include "storage/audit/trail.h"

/* What a cursor must select first to be read as rows: from the table, or from an audit entry with
 * one of its JSON values, which must be valid or NULL. */
/* clang-format off */
#define ROW_COLUMNS                                                                              \
    "subject, layer, type, per, amount, coalesce(burst, amount), coalesce(queue_ms, 0), scope, " \
    "window, reduce_signal, reduce_at, reduce_to, coalesce(reduce_clear, reduce_at), "           \
    SQL_MS_OF("until") ", replace, fair, CASE type WHEN 'plan' THEN plan ELSE amount END"

#define ROW_FIELD(json, path) "json_extract(" json ", '$." path "')"
#define ROW_FIELD_OR(json, path, otherwise) "coalesce(" ROW_FIELD(json, path) ", " otherwise ")"
#define ROW_COLUMNS_OF(json)                                                                     \
    "subject, layer, type, per, " ROW_FIELD(json, "amount") ", "                                 \
    ROW_FIELD_OR(json, "burst", ROW_FIELD(json, "amount")) ", "                                  \
    ROW_FIELD_OR(json, "queue_ms", "0") ", " ROW_FIELD_OR(json, "scope", "'machine'") ", "       \
    ROW_FIELD_OR(json, "window", "'smooth'") ", " ROW_FIELD(json, "reduce.signal") ", "          \
    ROW_FIELD(json, "reduce.at") ", " ROW_FIELD(json, "reduce.to") ", "                          \
    ROW_FIELD_OR(json, "reduce.clear", ROW_FIELD(json, "reduce.at")) ", "                        \
    SQL_MS_OF(ROW_FIELD(json, "until")) ", " ROW_FIELD(json, "replace") ", "                     \
    ROW_FIELD(json, "fair") ", CASE layer WHEN 'tier' THEN json_extract(" json ", '$') END"
/* clang-format on */

/* Selects the rows of plans by the start of the table's key, which goes on with `plan`. */
#define ROW_IS_OF_PLAN "(user, user_group, namespace, table_name, server) = ('', '', '', '', '')"

enum row_column {
    COLUMN_SUBJECT,
    COLUMN_LAYER,
    COLUMN_TYPE,
    COLUMN_PER,
    COLUMN_AMOUNT,
    COLUMN_BURST,
    COLUMN_QUEUE_MS,
    COLUMN_SCOPE,
    COLUMN_WINDOW,
    COLUMN_REDUCE_SIGNAL,
    COLUMN_REDUCE_AT,
    COLUMN_REDUCE_TO,
    COLUMN_REDUCE_CLEAR,
    COLUMN_UNTIL_MS,
    COLUMN_REPLACE,
    COLUMN_FAIR,
    COLUMN_TIER, /* the value of a row in that layer */
    COLUMN_COUNT
};

/* A row holds a limit, or one of the other fields of a document. */
enum row_kind { ROW_LIMIT, ROW_BYPASS, ROW_WEIGHT, ROW_PLAN, ROW_KIND_COUNT };

struct row {
    enum row_kind kind;
    int weight;
    const char *plan; /* borrowed */
    struct limit limit;
    int64_t until_ms; /* this and `replaces` only in LAYER_OVERRIDE */
    bool replaces;
};

/* Reads the cursor's current row, and fails with QUOTA_INVALID if it cannot be used. The row
 * borrows its signal's or plan's name from the cursor. */
enum quota_status row_read(struct cursor *cursor, const struct subject *subject, struct row *out,
                           struct quota_error *err);

/* Reads the current row and its subject, for a caller that does not need to know what is wrong. */
bool row_is_usable(struct cursor *cursor, struct subject *subject, struct row *out);

/* The row that holds one of a document's limits. */
struct row row_for(const struct document *document, const struct limit *limit);

/* The row that holds another of its fields. False if the document does not have that field. */
bool row_for_field(const struct document *document, enum row_kind kind, struct row *out);

/* Sets the field, or adds the limit, that the row holds. */
enum quota_status row_add_to(const struct row *row, struct document *document,
                             struct quota_error *err);

/* Stores a row in place of any with its key. */
enum quota_status row_write(struct db *db, const struct subject *subject, const struct row *row,
                            struct quota_error *err);

/* Deletes the stored row that has the key of the cursor's current row. */
enum quota_status row_delete(struct cursor *cursor, struct quota_error *err);

#endif
