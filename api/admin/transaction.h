/* Running a handler's work against the store: in one snapshot, or as one change. */
#ifndef API_ADMIN_TRANSACTION_H
#define API_ADMIN_TRANSACTION_H

#include <jansson.h>

#include "api/core/request.h"
#include "api/core/warnings.h"
#include "quota/model/settings.h"

#define TRANSACTION_MAX_COMMENT_BYTES 1024

/* Runs work in a snapshot. */
enum quota_status transaction_read(const struct request *request, struct reply *reply,
                                   handler_fn *work, struct quota_error *err);

struct transaction {
    const struct request *request;
    json_t *body; /* NULL unless from transaction_write_json */
    bool dry_run;
    struct warnings *warnings;           /* empty at first, and cleared after the work */
    const struct settings *old_settings; /* as they were when the change began */
};

/* Makes the changes and writes the whole reply, so that nothing is left to fail after a commit. */
typedef enum quota_status transaction_fn(const struct transaction *transaction, struct reply *reply,
                                         struct quota_error *err);

/* Runs work in a change by the request's actor, with its X-Comment. Then makes that durable and
 * puts it in force, or rolls it back after a failure or for `?dry_run=true`. */
enum quota_status transaction_write(const struct request *request, struct reply *reply,
                                    transaction_fn *work, struct quota_error *err);

/* The same, with the request's body parsed first. */
enum quota_status transaction_write_json(const struct request *request, struct reply *reply,
                                         transaction_fn *work, struct quota_error *err);

#endif
