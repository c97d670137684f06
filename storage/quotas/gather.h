/* Gathering rows into documents. Only storage/ includes this. */
#ifndef STORAGE_QUOTAS_GATHER_H
#define STORAGE_QUOTAS_GATHER_H

#include "storage/quotas/row.h"

/* One subject's rows. */
struct gathered {
    char path[SUBJECT_PATH_SIZE]; /* as stored, made valid UTF-8 and cut to fit */
    struct subject subject;
    struct document document; /* without its revision; zeroed if the path is unusable */
    int64_t skipped_rows;
    struct quota_error reason; /* for the first of those */
};

/* It may take the document, if it leaves a zeroed one. */
typedef enum quota_status gather_fn(void *context, struct gathered *gathered);

/* Shows each subject of a cursor that selects rows in subject order, and ends the cursor. A subject
 * is shown only once all of its rows have been read. */
enum quota_status gather_all(struct cursor *cursor, gather_fn *visit, void *context,
                             struct quota_error *err);

/* Gathers the rows under one path, of which there may be none. The caller clears the document,
 * which is zeroed after a failure. */
enum quota_status gather_one(struct db *db, struct text path, struct gathered *out,
                             struct quota_error *err);

/* Shows the subject of each path that a cursor selects, with or without rows, and ends the cursor.
 * A path that comes again at once may be passed over. Neighbours in the table are found fastest. */
enum quota_status gather_each(struct cursor *paths, gather_fn *visit, void *context,
                              struct quota_error *err);

/* Starts a cursor of the rows under one path. */
struct cursor gather_rows_of(struct db *db, struct text path);

/* Hands documents to a visitor of the public interface. */
struct document_visitor {
    struct db *db;
    int64_t last_id; /* the audit entry at which revisions are read */
    enum quota_status (*visit)(void *context, struct document *document);
    void *context;
    struct quota_error *err;
};

/* A gather_fn on a struct document_visitor. It skips empty documents, and gives the others a
 * revision. */
enum quota_status gather_visit(void *context, struct gathered *gathered);

#endif
