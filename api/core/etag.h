/* Conditional requests. A resource's ETag is the revision that last changed it. */
#ifndef API_CORE_ETAG_H
#define API_CORE_ETAG_H

#include "api/core/request.h"

/* Stands for the revision of a resource that does not exist. */
#define ETAG_ABSENT INT64_C(-1)

void etag_set(struct reply *reply, int64_t revision);

/* For a GET whose body is written: sets the ETag, and makes the reply a 304 if If-None-Match lists
 * it. An override leaves the body when it ends, but makes its revision only when it is swept away.
 * In between one ETag stands for two bodies, so with hides_override there is no 304. */
void etag_answer(const struct request *request, struct reply *reply, int64_t revision,
                 bool hides_override);

/* For a write: fails with QUOTA_STALE unless If-Match and If-None-Match both allow it. */
enum quota_status etag_require(const struct request *request, int64_t revision,
                               struct quota_error *err);

/* The same for a write to the whole table, whose ETag is the latest revision, as an export's is. */
enum quota_status etag_require_latest(const struct request *request, struct quota_error *err);

#endif
