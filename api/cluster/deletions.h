/* Deletions that some follower has yet to confirm. */
#ifndef API_CLUSTER_DELETIONS_H
#define API_CLUSTER_DELETIONS_H

#include "api/core/request.h"

#define DELETIONS_MAX_COUNTED 10000

/* Counts them, up to DELETIONS_MAX_COUNTED. With no followers it does not touch the store. */
enum quota_status deletions_count(struct store *store, const struct cluster_view *view,
                                  int64_t *out, struct quota_error *err);

#endif
