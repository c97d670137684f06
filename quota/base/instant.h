/* Instants and durations as text. Instants count from 1970 in UTC. */
#ifndef QUOTA_BASE_INSTANT_H
#define QUOTA_BASE_INSTANT_H

#include "quota/base/status.h"
#include "quota/base/text.h"

#define NS_PER_US INT64_C(1000)
#define NS_PER_MS INT64_C(1000000)
#define NS_PER_SEC INT64_C(1000000000)
/* 9999-12-31T23:59:59.999Z, the last that RFC 3339 can spell. */
#define INSTANT_MAX_MS INT64_C(253402300799999)
#define INSTANT_SIZE 32

/* What people call each unit of time, in a duration or a period. For text_is_among. */
#define INSTANT_SECOND_WORDS "s sec secs second seconds"
#define INSTANT_MINUTE_WORDS "m min mins minute minutes"
#define INSTANT_HOUR_WORDS "h hr hrs hour hours"
#define INSTANT_DAY_WORDS "d day days"

/* Reads RFC 3339 with any offset, from 1970 to INSTANT_MAX_MS. Drops digits past a millisecond. */
enum quota_status instant_parse(struct text text, int64_t *out_ms, struct quota_error *err);

/* Writes `2030-01-01T12:00:00Z`, with milliseconds only if there are any. */
void instant_format(int64_t ms, char out[INSTANT_SIZE]);

/* Reads `250ms`, `2s`, `15m`, `1h` or `7d`, up to INSTANT_MAX_MS. */
enum quota_status instant_parse_duration(struct text text, int64_t *out_ms,
                                         struct quota_error *err);

#endif
