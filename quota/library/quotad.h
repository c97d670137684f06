/* libquotad: quotad's decisions inside your own process. Build with `pkg-config quotad`.
 *
 * Any thread may call any function. The library starts no thread, opens no file or socket, and
 * keeps no pointer that it is given, but for the clock and its context. Names and limits are
 * spelled, and mean the same, as in quotad's HTTP API.
 *
 * Start each struct from its macro, which sets `size`; the first of an array gives the size of all.
 * Releases only add fields at the end, with 0 for their default, so old programs keep working.
 * A function that fails says why in `error`, which may be NULL. */
#ifndef QUOTAD_H
#define QUOTAD_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

struct quotad;

/* Releases may add failures. */
enum quotad_status { QUOTAD_OK, QUOTAD_INVALID, QUOTAD_FULL, QUOTAD_NO_MEMORY };

struct quotad_error {
    char message[1024];
};

/* The release that is running, such as "0.2.0". */
const char *quotad_version(void);

/* Setting up */

/* Each number is quotad's flag of that name, and 0 takes its default. */
struct quotad_options {
    size_t size;
    /* Nanoseconds since 1970, asked on the caller's thread. NULL reads the system's clock. */
    int64_t (*clock)(void *context);
    void *clock_context;
    int64_t max_buckets, max_tickets, max_estimates, max_regions;
    int64_t max_servers, max_signals, max_sources;
    int64_t quarantine_ms, signal_ttl_ms;
    /* 1 starts fixed days, weeks and months by the process's time zone (TZ), and not by UTC. */
    int64_t local_time;
};

/* options may be NULL. The caller owns *out, which is NULL after a failure. */
enum quotad_status quotad_create(const struct quotad_options *options, struct quotad **out,
                                 struct quotad_error *error);

/* Accepts NULL. No other call may be under way. */
void quotad_destroy(struct quotad *quotad);

/* Frees what idle tenants and lapsed tickets hold. Call it about ten times a second. Decisions do
 * not depend on it until a cap is reached. */
void quotad_upkeep(struct quotad *quotad);

/* NULL or 0 takes a field's default. */
struct quotad_limit {
    size_t size;
    const char *type;   /* "request_number", "read_size", ..., "bypass", "weight" or "plan" */
    const char *rate;   /* "100/sec", "10M/min", "unlimited"; "4" slots or weight; a plan's name */
    const char *burst;  /* "200", "1G" */
    const char *scope;  /* "machine" or "cluster" */
    const char *window; /* "smooth" or "fixed" */
    int64_t queue_ms;
    const char *reduce_signal, *reduce_to;
    int64_t reduce_at, reduce_clear;
    int64_t shadow;   /* 1 for a limit on trial, which never refuses */
    const char *fair; /* "user", "group", "table" or "namespace" */
};

/* Replaces all the limits of a subject, a path such as "users/alice"; none deletes its quota.
 * One that holds a plan has the limits of "plans/NAME" whenever that is set.
 * What was used stays used. A failure changes nothing. */
enum quotad_status quotad_set_quota(struct quotad *quotad, const char *subject,
                                    const struct quotad_limit *limits, size_t count,
                                    struct quotad_error *error);

struct quotad_settings {
    size_t size;
    const char *enforcement;              /* "on", "observe" or "off"; NULL is "on" */
    const char *const *exempt_namespaces; /* ends with NULL; NULL itself is {"hbase"} */
    int32_t exceed, exceed_reserve_percent;
};

/* Replaces all the settings. */
enum quotad_status quotad_set_settings(struct quotad *quotad,
                                       const struct quotad_settings *settings,
                                       struct quotad_error *error);

/* Reports a backend's strain, for the limits that name the signal. source may be NULL. */
enum quotad_status quotad_signal(struct quotad *quotad, const char *name, const char *source,
                                 int64_t value, struct quotad_error *error);

/* Deciding */

/* An amount that is left out: a request's is worked out, and a report's stays as charged. */
#define QUOTAD_UNSTATED (-1)

enum quotad_mode { QUOTAD_CHARGE, QUOTAD_PEEK, QUOTAD_FORCE, QUOTAD_PARTIAL };

struct quotad_request {
    size_t size;
    const char *user; /* the only one that is required */
    const char *group, *table, *name_space, *server, *region;
    int64_t reads, writes, scans, read_bytes, write_bytes, handler_ms;
    int64_t ttl_ms; /* of the ticket; 0 takes the default */
    int32_t mode;   /* an enum quotad_mode */
    int32_t is_atomic, is_background, hold;
};

/* A limit as an answer names it. Its strings last for ever. This struct never grows. */
struct quotad_quote {
    const char *type; /* NULL when there is no limit to name */
    const char *per;  /* NULL for concurrency; it lasts until quotad_destroy */
    int64_t amount, remaining;
    uint64_t rule; /* opaque: quotad_subject spells it, until quotad_destroy */
};

struct quotad_ticket {
    unsigned char bytes[16];
};

struct quotad_answer {
    size_t size;
    int32_t allowed, has_ticket;
    /* NULL when allowed. Else "quota_exceeded", "blocked", "no_slot", "region_unavailable",
     * "invalid", or one that a later release adds. It lasts for ever. */
    const char *reason;
    int64_t retry_after_ms; /* 0 when allowed, or when waiting cannot help */
    int64_t delay_ms;       /* allowed from a limit's queue: wait this long first */
    int64_t granted;        /* operations, under QUOTAD_PARTIAL */
    struct quotad_quote limit;
    const char *shadow_reason; /* why a shadow limit, or "observe", would have refused */
    struct quotad_quote shadow;
    struct quotad_ticket ticket;
    int64_t read_bytes, write_bytes; /* as charged, or as they would have been */
    int64_t reduced;                 /* the value of a signal that reduces a limit now, or 0 */
    int32_t exceeded, overflow;
    int64_t share, shadow_share; /* of those limits' amounts, if they are fair; otherwise 0 */
};

/* A refusal is no failure: the result is QUOTAD_OK, and `allowed` is 0. */
enum quotad_status quotad_check(struct quotad *quotad, const struct quotad_request *request,
                                struct quotad_answer *answer, struct quotad_error *error);

/* Decides them in order, for less than a call each. An invalid request gets the reason "invalid"
 * and makes the result QUOTAD_INVALID, and the others are decided all the same. */
enum quotad_status quotad_check_many(struct quotad *quotad, const struct quotad_request *requests,
                                     struct quotad_answer *answers, size_t count,
                                     struct quotad_error *error);

/* Writes the subject of a limit in the answer to this request. Like snprintf, it cuts the text to
 * fit and returns its whole length. That is 0 if there is no such limit. */
size_t quotad_subject(const struct quotad_request *request, const struct quotad_quote *quote,
                      char *out, size_t size);

/* What the work of a ticket really cost, in total. */
struct quotad_report {
    size_t size;
    struct quotad_ticket ticket;
    int64_t reads, writes, scans, read_bytes, write_bytes, handler_ms;
    int32_t unfinished; /* these are the totals so far, and the ticket lives on */
    int32_t timed_out;  /* the region did not answer */
};

struct quotad_receipt {
    size_t size;
    int64_t settled;        /* 0 if the ticket is unknown, lapsed or settled already */
    int64_t retry_after_ms; /* for unfinished work: until its buckets are out of debt */
};

/* receipt may be NULL. */
enum quotad_status quotad_settle(struct quotad *quotad, const struct quotad_report *report,
                                 struct quotad_receipt *receipt, struct quotad_error *error);

/* Starting values. They spell out every field, so that no C or C++ compiler warns. */

/* clang-format off */
#define QUOTAD_OPTIONS_INIT {sizeof(struct quotad_options), NULL, NULL, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0}
#define QUOTAD_LIMIT(type, rate) \
    {sizeof(struct quotad_limit), (type), (rate), NULL, NULL, NULL, 0, NULL, NULL, 0, 0, 0, NULL}
#define QUOTAD_SETTINGS_INIT {sizeof(struct quotad_settings), NULL, NULL, 0, 10}
#define QUOTAD_REQUEST_INIT \
    {sizeof(struct quotad_request), NULL, NULL, NULL, NULL, NULL, NULL, -1, -1, -1, -1, -1, -1, \
     0, QUOTAD_CHARGE, 0, 0, 0}
#define QUOTAD_ANSWER_INIT \
    {sizeof(struct quotad_answer), 0, 0, NULL, 0, 0, 0, {NULL, NULL, 0, 0, 0}, NULL, \
     {NULL, NULL, 0, 0, 0}, {{0}}, 0, 0, 0, 0, 0, 0, 0}
#define QUOTAD_REPORT_INIT {sizeof(struct quotad_report), {{0}}, -1, -1, -1, -1, -1, -1, 0, 0}
#define QUOTAD_RECEIPT_INIT {sizeof(struct quotad_receipt), 0, 0}
/* clang-format on */

#ifdef __cplusplus
}
#endif

#endif
