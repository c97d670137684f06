/* The decisions: rules, buckets, tickets, estimates, regions and signals behind one lock.
 *
 * Any thread may call any function. The lock is held for at most 64 checks or 256 steps of upkeep,
 * and never while a visitor runs. Time is nanoseconds since 1970; the engine keeps the latest that
 * it was given, so a caller that is late to the lock, or a clock that steps back, changes nothing.
 */
#ifndef QUOTA_ENGINE_H
#define QUOTA_ENGINE_H

#include "quota/check.h"
#include "quota/document.h"
#include "quota/settings.h"

struct engine;

struct engine_options {
    int64_t max_buckets, max_tickets, max_estimates, max_regions;
    int64_t max_servers; /* names that have machine-scope buckets */
    int64_t max_signals; /* those that no limit names */
    int64_t max_sources; /* of one signal */
    int64_t quarantine_ms, signal_ttl_ms;
    /* Fills out with unguessable bytes, for tickets and the hash seed. It must not fail. */
    void (*random)(void *out, size_t size);
    /* Called without the lock before each slice of long work. It may be NULL. */
    void (*give_way)(void);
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

/* The defaults above, with the C library's random source. */
struct engine_options engine_default_options(void);

/* The caller owns *out, which is NULL after a failure. */
enum quota_status engine_create(const struct engine_options *options, struct engine **out,
                                struct quota_error *err);

/* Accepts NULL. */
void engine_destroy(struct engine *engine);

/* Decides prepared checks one by one, in order. It cannot fail: a bucket that there is no memory
 * for goes uncharged, and the decision says `overflow`. */
void engine_check(struct engine *engine, const struct check *checks, size_t count, int64_t now_ns,
                  struct decision *decisions);

/* now_ns is given this struct. To give it more, make this the first member of a larger one. */
struct engine_clock {
    int64_t (*now_ns)(const struct engine_clock *clock);
};

/* The same, for a caller that has not read its clock yet. The engine asks for the time while it
 * waits for memory, once for each 64 checks, and never under its lock. */
void engine_check_by_clock(struct engine *engine, const struct check *checks, size_t count,
                           const struct engine_clock *clock, struct decision *decisions);

void engine_settle(struct engine *engine, const struct settle *settles, size_t count,
                   int64_t now_ns, struct settlement *settlements);

/* Puts a valid document in force in place of its subject's last; an empty one deletes it. Saving
 * the same again changes nothing. After a failure the last one is still in force. */
enum quota_status engine_put(struct engine *engine, const struct document *document, int64_t now_ns,
                             struct quota_error *err);

/* The same for each in turn, with less waiting for memory. It stops at a failure. */
enum quota_status engine_put_many(struct engine *engine, const struct document *documents,
                                  size_t count, int64_t now_ns, struct quota_error *err);

/* For a full reload: begin, put every stored document, then end, which deletes the rules that were
 * not put. To give up, just do not end. One thread at a time may reload. */
void engine_reload_begin(struct engine *engine);
void engine_reload_end(struct engine *engine, int64_t now_ns);

void engine_put_settings(struct engine *engine, const struct settings *settings);
void engine_get_settings(struct engine *engine, struct settings *out);

/* Records a source's reading, 0 to QUOTA_MAX, and gives the signal's value. The source may be
 * empty. Fails with QUOTA_INVALID for a bad name, and QUOTA_FULL past max_signals. */
enum quota_status engine_signal(struct engine *engine, struct text name, struct text source,
                                int64_t reading, int64_t now_ns, int64_t *value,
                                struct quota_error *err);

/* The same for a reading that another node took some time ago. One that fails is dropped. */
void engine_hear_signal(struct engine *engine, struct text name, struct text source,
                        int64_t reading, int64_t age_ms, int64_t now_ns);

/* Refills the subject's buckets, and those that its holder has under defaults. */
void engine_refill(struct engine *engine, const struct subject *subject, int64_t now_ns);

/* Ends lapsed tickets, and drops idle full buckets and stale readings. Decisions are the same
 * without it, but memory is not returned. Call it about ten times a second. */
void engine_upkeep(struct engine *engine, int64_t now_ns);

#endif
