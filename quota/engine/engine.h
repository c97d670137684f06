/* The decisions: rules, buckets, tickets, estimates, regions and signals behind one lock.
 *
 * Any thread may call any function. The lock is held for at most 64 checks or 256 steps of upkeep,
 * and never while a visitor runs. `now_ns` is running time: nanoseconds since 1970 as of the start,
 * on a clock that does not step. The engine keeps the latest that it was given, so a caller that is
 * late to the lock changes nothing. */
#ifndef QUOTA_ENGINE_ENGINE_H
#define QUOTA_ENGINE_ENGINE_H

#include "quota/engine/engine_options.h"
#include "quota/model/check.h"
#include "quota/model/document.h"
#include "quota/model/settings.h"

struct engine;

/* The defaults, with the C library's random source. */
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

void engine_settle(struct engine *engine, const struct settle *settles, size_t count,
                   int64_t now_ns, struct settlement *settlements);

/* Puts a valid document in force in place of its subject's last; an empty one deletes it. Saving
 * the same again changes nothing. After a failure the last one is still in force. */
enum quota_status engine_put(struct engine *engine, const struct document *document, int64_t now_ns,
                             struct quota_error *err);

/* Makes one change of the puts between these two, whatever their order: a holder who loses a limit
 * by one and gets it by another keeps what they used. To give up, just do not end. */
void engine_change_begin(struct engine *engine);
void engine_change_end(struct engine *engine);

/* A full reload is one change too: begin, put every stored document, then end, which deletes the
 * rules that were not put. To give up, just do not end. One thread at a time may reload. */
void engine_reload_begin(struct engine *engine);
void engine_reload_end(struct engine *engine, int64_t now_ns);

/* The system's clock was set, and now shows running time plus this. It starts at 0. */
void engine_set_wall_offset(struct engine *engine, int64_t offset_ns, int64_t now_ns);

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

/* A usage reset. For a default it refills the buckets that it supplies. For a name it refills that
 * holder's, a user's within tables and namespaces too, and forgets a user's learned sizes. */
void engine_refill(struct engine *engine, const struct subject *subject, int64_t now_ns);

/* Ends lapsed tickets, and drops idle full buckets and stale readings. Decisions are the same
 * without it, but memory is not returned. Call it about ten times a second. */
void engine_upkeep(struct engine *engine, int64_t now_ns);

#endif
