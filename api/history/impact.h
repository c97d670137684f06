/* `?dry_run=true&impact=7d`: who went past the limits that a write proposes. */
#ifndef API_HISTORY_IMPACT_H
#define API_HISTORY_IMPACT_H

#include "api/core/request.h"

#define IMPACT_MAX_SHOWN 1000

/* Reads `impact`, and leaves *out_sec alone if there is none. */
enum quota_status impact_read_window(const struct request *request, bool dry_run, int64_t *out_sec,
                                     struct quota_error *err);

/* Adds the impact of the request's open change to its finished reply. */
enum quota_status impact_add(const struct request *request, int64_t window_sec, struct reply *reply,
                             struct quota_error *err);

#endif
