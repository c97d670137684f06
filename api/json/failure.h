/* Passing a failure up through code that reads one field after another. */
#ifndef API_JSON_FAILURE_H
#define API_JSON_FAILURE_H

#include "quota/base/status.h"

/* Passes a status on, with "PLACE: " put before the message of a failure. */
static inline enum quota_status failure_in(const char *place, enum quota_status status,
                                           struct quota_error *err)
{
    if (status != QUOTA_OK)
        quota_describe(err, "%.400s: %s", place, err->message);
    return status;
}

#endif
