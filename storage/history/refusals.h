/* Reading the refusals of each minute. Any thread may. */
#ifndef STORAGE_HISTORY_REFUSALS_H
#define STORAGE_HISTORY_REFUSALS_H

#include "storage/history/reading.h"

struct refusals_query {
    struct reading reading;
    const char *user;                /* NULL for everyone */
    const struct refusal_key *after; /* only later keys are shown; or NULL */
    /* See STORE_STOP. */
    enum quota_status (*visit)(void *context, const struct refusal_key *key, int64_t count);
    void *context;
};

/* Shows refusals in the order of their keys. */
enum quota_status refusals_read(const struct refusals_query *query, struct extent *extent,
                                struct quota_error *err);

#endif
