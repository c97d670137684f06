/* What callers ask of the engine, and what it answers. Plain values with no cleanup. */
#ifndef QUOTA_MODEL_CHECK_H
#define QUOTA_MODEL_CHECK_H

#include "quota/model/limit.h"
#include "quota/model/subject.h"

#define CHECK_TTL_MS 60000
#define CHECK_REGION_TTL_MS 2000
#define CHECK_MAX_TTL_MS 600000
/* Quoted when what must happen first is somebody else's settle. */
#define UNKNOWN_WAIT_MS 100
#define TICKET_ID_BYTES 16
/* Reads, writes and scans: the first fields of a work. */
#define WORK_KINDS (WORK_SCANS + 1)

enum mode { MODE_CHARGE, MODE_PEEK, MODE_FORCE, MODE_PARTIAL, MODE_COUNT };

extern const char *const check_mode_names[MODE_COUNT];

struct check {
    /* Borrowed. `bytes` is NULL for a name that was not given. After check_prepare the table is
     * without its namespace, which stands in names[LEVEL_NAMESPACE]. */
    struct text names[LEVEL_COUNT];
    struct text region;
    struct work work;
    enum mode mode;
    bool hold;
    bool times_refill; /* asks for the decision's full_in_ms, which takes a long division */
    int64_t ttl_ms;    /* or WORK_UNSTATED */
};

/* Starts a check with nothing stated. */
void check_init(struct check *check);

/* Validates a check and fills in its defaults, all but the bytes that the engine estimates.
 * Call it once. The engine takes only checks that passed. */
enum quota_status check_prepare(struct check *check, struct quota_error *err);

/* Refusals are in order of precedence. */
/* clang-format off */
#define REASONS(X)                                  \
    X(NONE,               "")                       \
    X(BLOCKED,            "blocked")                \
    X(REGION_UNAVAILABLE, "region_unavailable")     \
    X(QUOTA_EXCEEDED,     "quota_exceeded")         \
    X(NO_SLOT,            "no_slot")
/* clang-format on */

#define AS_ENUM(id, name) REASON_##id,
enum reason { REASONS(AS_ENUM) REASON_COUNT };
#undef AS_ENUM

extern const char *const check_reason_names[REASON_COUNT];

/* A limit as an answer quotes it.  */
struct quote {
    bool present;
    struct shape shape; /* of the subject that has the limit, or holds the plan that has it */
    const char *plan;   /* that plan's path, which lasts as long as the engine; or NULL */
    enum type type;
    enum period period;
    int64_t amount, remaining;
    int64_t share; /* of the amount, that is the tenant's at present; 0 unless the limit is fair */
};

/* Writes the path of the subject where the limit is written, and returns its length. */
size_t quote_path(const struct quote *quote, const struct text names[LEVEL_COUNT],
                  char out[SUBJECT_PATH_SIZE]);

struct ticket_id {
    unsigned char bytes[TICKET_ID_BYTES];
};

struct decision {
    enum reason reason;     /* REASON_NONE when admitted */
    int64_t retry_after_ms; /* 0 when admitted, or blocked with no end in sight */
    int64_t delay_ms;
    int64_t granted; /* 0 unless a partial check was admitted */
    struct quote limit;
    int64_t full_in_ms; /* until the limit's bucket is full; only if admitted, with times_refill */
    /* Why a shadow limit, or enforcement under `observe`, would have refused an admitted check.
     * A quarantine or the cap on tickets has no limit to quote. */
    enum reason shadow_reason;
    struct quote shadow;
    bool exceeded, overflow, has_ticket, reduced;
    bool degraded;         /* a cluster-scope limit was held to this node's share */
    bool is_outside_scope; /* of the caller's token, so it was not decided. It is also `blocked`. */
    struct work work;      /* with estimates filled in, and cut down to what was granted */
    struct ticket_id ticket;
    int64_t issued_ns; /* only with a ticket: the engine's time, which its settlements repeat */
    int64_t
        leasable; /* only with a ticket: such operations that a lease may take; -1 with a slot */
    int64_t signal_value;            /* only if reduced */
    char signal[NAME_MAX_BYTES + 1]; /* only if reduced */
};

struct token_scope;

struct settle {
    struct ticket_id ticket;
    int64_t amounts[WORK_FIELD_COUNT]; /* totals so far, or WORK_UNSTATED */
    bool final, timed_out;
    const struct token_scope *scope; /* a ticket outside it counts as unknown; may be NULL */
};

struct settlement {
    bool settled;
    int64_t retry_after_ms; /* 0 unless the ticket lives on and one of its buckets is in debt */
    /* The rest is set only if settled, for those who account for the work. */
    bool first;    /* no settle of this ticket came before */
    bool is_lease; /* its check was partial */
    bool is_final;
    struct ticket_id ticket;
    int64_t issued_ns;
    struct work before, after;
    char names[LEVEL_COUNT][NAME_MAX_BYTES + 1]; /* as in its check; "" if not given */
};

#endif
