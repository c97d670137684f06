/* The caps and times that an engine is made with. */
#ifndef QUOTA_ENGINE_ENGINE_OPTIONS_H
#define QUOTA_ENGINE_ENGINE_OPTIONS_H

#include <stddef.h>
#include <stdint.h>

#include "quota/base/calendar.h"

struct engine_options {
    int64_t max_buckets, max_tickets, max_estimates, max_regions;
    int64_t max_servers; /* names that have machine-scope buckets */
    int64_t max_signals; /* those that no limit names */
    int64_t max_sources; /* of one signal */
    int64_t quarantine_ms, signal_ttl_ms;
    /* Fills out with unguessable bytes, for tickets and the hash seed. It must not fail. */
    void (*random)(void *out, size_t size);
    time_zone_fn *time_zone; /* places fixed days, weeks and months */
};

/* clang-format off */
#define ENGINE_DEFAULT_MAX_BUCKETS   2000000
#define ENGINE_DEFAULT_MAX_TICKETS   1000000
#define ENGINE_DEFAULT_MAX_ESTIMATES 100000
#define ENGINE_DEFAULT_MAX_REGIONS   100000
#define ENGINE_DEFAULT_MAX_SERVERS   10000
#define ENGINE_DEFAULT_MAX_SIGNALS   1000
#define ENGINE_DEFAULT_MAX_SOURCES   256
#define ENGINE_DEFAULT_QUARANTINE_MS 2000
#define ENGINE_DEFAULT_SIGNAL_TTL_MS 60000
/* clang-format on */

#endif
