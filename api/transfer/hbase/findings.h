/* Where the readers of HBase text put what they find: statements go to the sink at once, and
 * warnings are tallied by kind, so that a huge file gives no more of them than a small one. */
#ifndef API_TRANSFER_HBASE_FINDINGS_H
#define API_TRANSFER_HBASE_FINDINGS_H

#include "api/transfer/hbase/statement.h"

/* Receives what is read. A callback's arguments last only for the call. */
struct transcript_sink {
    /* Statements come in the order written. A failure ends the reading, and is returned with the
     * line number put before its message. */
    enum quota_status (*statement)(void *context, const struct statement *statement,
                                   struct quota_error *err);
    /* Warnings come last, one for each kind however many lines it concerns. */
    void (*warning)(void *context, const char *message);
    void *context;
};

/* clang-format off */
#define WARNINGS(X)                                                                                \
    X(SPACE,     "skipped a SPACE quota; quotad limits requests, not stored data")                 \
    X(ROUNDED,   "list_quotas rounds sizes, so a listed size may be inexact; the set_quota "       \
                 "script has the exact ones")                                                      \
    X(NO_FOOTER, "the listing has no \"N row(s)\" footer, so it may have been cut short")          \
    X(SERVER,    "HBase applies a REGIONSERVER quota to every server, so it became servers/*")     \
    X(CAPPED,    "a limit past 2^53-1, which is the most that quotad counts, was capped at that")  \
    X(DROP,      "passed over a drop; HBase also deletes the quotas of what it drops, but here "   \
                 "they stay")                                                                      \
    X(INVISIBLE, "between quotes, an invisible character was dropped or an odd space was read as " \
                 "a plain one")
/* clang-format on */

#define AS_ENUM(id, message) WARNING_##id,
enum warning { WARNINGS(AS_ENUM) WARNING_COUNT };
#undef AS_ENUM

#define FINDINGS_LINES_NAMED 10

struct warning_tally {
    size_t count;
    size_t lines[FINDINGS_LINES_NAMED];
};

/* Starts zeroed, but for the sink. */
struct findings {
    const struct transcript_sink *sink;
    size_t statements;
    size_t line; /* the one that a failure is blamed on */
    struct warning_tally warnings[WARNING_COUNT];
};

enum quota_status findings_deliver(struct findings *findings, const struct statement *statement,
                                   struct quota_error *err);

/* Counts a statement about a SPACE quota, and warns that it was skipped. */
void findings_skip_space(struct findings *findings, size_t line);

void findings_warn(struct findings *findings, enum warning warning, size_t line);

/* Gives the sink one message for each kind of warning that came up. */
void findings_report(const struct findings *findings);

#endif
