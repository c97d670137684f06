/* Conditional requests. A resource's ETag is the revision that last changed it. */
#ifndef API_CORE_ETAG_H
#define API_CORE_ETAG_H

#include "api/core/request.h"

/* An ETag without its quotes. */
struct etag {
    char text[48];
};

/* Stands for a resource that does not exist. */
#define ETAG_ABSENT ((struct etag){""})

/* The ETag of one quota or of the settings: the bare revision. */
struct etag etag_of(int64_t revision);

/* The ETag of the whole table, as an export has it. A promoted follower reuses the numbers of any
 * revisions that it missed, so after the first epoch this names the epoch too: `3-e2`. */
struct etag etag_of_table(const struct request *request, int64_t revision);

void etag_set(struct reply *reply, struct etag etag);

/* For a GET whose body is written: sets the ETag, and makes the reply a 304 if If-None-Match lists
 * it. An override leaves the body when it ends, but makes its revision only when it is swept away.
 * In between one ETag stands for two bodies, so with hides_override there is no 304. */
void etag_answer(const struct request *request, struct reply *reply, struct etag etag,
                 bool hides_override);

/* For a write: fails with QUOTA_STALE unless If-Match and If-None-Match both allow it. */
enum quota_status etag_require(const struct request *request, struct etag etag,
                               struct quota_error *err);

/* The same for a write to the whole table, whose ETag is that of an export made now. */
enum quota_status etag_require_latest(const struct request *request, struct quota_error *err);

/* The latest revision, up to `most`, that changed anything in the token's scope, or 0. So another
 * tenant's write neither shows in an export's ETag, nor makes it stale. */
enum quota_status etag_latest_revision(const struct request *request, int64_t most, int64_t *out,
                                       struct quota_error *err);

#endif
