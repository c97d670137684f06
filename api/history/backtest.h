/* Holds past use against limits: for each holder, the busiest period and how many went over.
 *
 * It counts only what the history proves. Say a limit is 100 a minute, and only the hour is kept. A
 * total of 9,000 proves one minute of at least 150, and a total of 5,000 proves nothing. */
#ifndef API_HISTORY_BACKTEST_H
#define API_HISTORY_BACKTEST_H

#include "api/core/request.h"
#include "storage/history/series.h"

#define BACKTEST_MAX_DAYS 100
#define BACKTEST_MAX_HOLDERS 200000

/* Why figures may differ from what limits would have done. The first are of one limit or holder. */
/* clang-format off */
#define CAVEATS(X)                                                                                  \
    X(COARSE,   "Some periods are shorter than the history's steps, so only those that its totals " \
                "prove are counted.")                                                               \
    X(SMOOTH,   "A limit that is smooth, or has its own burst or queue, is judged as a plain "      \
                "fixed window.")                                                                    \
    X(CAPACITY, "Capacity units are worked out from total bytes, which is the least they can be.")  \
    X(SERVERS,  "Use on all servers is added up, though machine scope counts each one apart.")      \
    X(SHARED,   "Each server is judged apart, though a default in cluster scope adds them all up.") \
    X(EXEMPT,   "The totals include work in exempt namespaces, which no limit is charged for.")     \
    X(NARROWER, "A user's totals include work that rules for single tables or namespaces govern.")  \
    X(NODES,    "Only this node's traffic is counted.")                                             \
    X(GAPS,     "Part of that time is missing from the history.")                                   \
    X(YOUNG,    "The history is shorter than the time that was asked for.")                         \
    X(REFUSED,  "Some checks were refused in that time, and their work is not counted.")            \
    X(REST,     "Names that are counted together under * cannot be judged.")                        \
    X(TYPES,    "Concurrency, atomic and background limits cannot be judged from the history.")     \
    X(WITHIN,   "A user's use of one table or namespace is not kept, so it cannot be judged.")
/* clang-format on */

#define AS_ENUM(id, text) CAVEAT_##id,
enum caveat { CAVEATS(AS_ENUM) CAVEAT_COUNT };
#undef AS_ENUM

#define CAVEAT_BIT(id) (1U << CAVEAT_##id)

/* One limit, tried on one holder. */
struct trial {
    enum layer layer;
    enum type type;
    enum period period;
    unsigned caveats;
    int64_t amount;
    char *subject; /* where the limit is written; owned, and may be NULL */

    int64_t busiest, periods_over;
    int64_t window, in_window; /* the period that is being added up */
};

struct tried_holder {
    char *name;
    struct trial *trials;
    size_t count;
};

/* Set the first fields, and zero the rest. */
struct backtest {
    const struct request *request;
    const struct settings *settings;
    int64_t window_sec;
    enum level level;
    const char *name; /* the only holder to try; or NULL */
    /* Calls backtest_add_trial for each limit of a holder in the scope that has had use. */
    enum quota_status (*choose)(struct backtest *backtest, struct tried_holder *holder);
    void *context;
    struct quota_error *err;

    struct tried_holder *holders; /* by name; each has a trial */
    size_t count, capacity;
    struct span range;    /* from no earlier than the history's start, until now */
    int64_t minutes_from; /* earlier use was read by the hour */
    unsigned caveats;     /* of the whole, and of every trial */
};

/* Reads a parameter such as `7d`, and leaves *out_sec alone if there is none. */
enum quota_status backtest_read_window(const struct request *request, const char *name,
                                       int64_t *out_sec, struct quota_error *err);

/* Whether the history has what a type costs. */
bool backtest_knows_type(enum type type);

/* The holder comes to own trial.subject, even after a failure. */
enum quota_status backtest_add_trial(struct backtest *backtest, struct tried_holder *holder,
                                     struct trial trial);

/* The caller clears the backtest, even after a failure. */
enum quota_status backtest_run(struct backtest *backtest);

void backtest_clear(struct backtest *backtest);

/* Appends an array with a sentence for each caveat. */
void backtest_write_caveats(struct buffer *out, unsigned caveats);

#endif
