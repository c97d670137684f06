/* What every read of history is asked, and what it says of its own completeness. */
#ifndef STORAGE_HISTORY_READING_H
#define STORAGE_HISTORY_READING_H

#include "storage/history/archive.h"
#include "storage/quotas/store.h"

/* As a range's start, it stands for all that is kept. */
#define READING_FROM_OLDEST INT64_C(-1)
#define READING_MAX_GAPS 16

struct reading {
    struct archive *archive;
    const struct store *lane; /* the read stops when this store's would; it may be NULL */
    int64_t now_sec;
    struct span range;
};

/* clang-format off */
#define GAP_REASONS(X)      \
    X(EXPIRED, "expired")   \
    X(FOLDED,  "folded")    \
    X(LOST,    "lost")
/* clang-format on */

#define AS_ENUM(id, name) GAP_##id,
enum gap_reason { GAP_REASONS(AS_ENUM) GAP_REASON_COUNT };
#undef AS_ENUM

extern const char *const gap_reason_names[GAP_REASON_COUNT];

struct extent {
    struct span range; /* as asked, widened to the finest periods that are kept at its ends */
    int64_t since_sec; /* when this node's history began */
    size_t gap_count;
    struct gap {
        struct span span;
        enum gap_reason reason;
    } gaps[READING_MAX_GAPS]; /* the last covers any more that there are */
};

#endif
