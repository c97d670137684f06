/* What checks and settles have used, buffered by the threads that decided them until it is merged.
 *
 * Each thread adds to a buffer of its own, so counting shares no lock between network threads. A
 * merge hands the events of all buffers to one consumer, in the order in which they were added: a
 * settle comes after its check, whichever threads saw the two. Any thread may call any function. */
#ifndef QUOTA_COUNTING_USE_BUFFERS_H
#define QUOTA_COUNTING_USE_BUFFERS_H

#include "quota/model/check.h"

enum use_kind {
    USE_ADMITTED,
    USE_REFUSED,
    USE_SHADOW_REFUSED, /* it follows the check's USE_ADMITTED */
    /* A settle is these two in a row: the work that was counted before, which has no names, and
     * the work that was really done. */
    USE_ESTIMATED,
    USE_SETTLED,
};

struct use_event {
    uint64_t order;
    int64_t now_ns; /* for USE_ESTIMATED, that of the ticket's check */
    union {
        struct work work;
        struct {
            enum reason reason;
            struct quote limit;
        } refusal;
    };
    union {
        const char *names; /* by level, end to end */
        uint64_t ticket;   /* of USE_ESTIMATED: part of the id, which is random */
    };
    uint8_t lengths[LEVEL_COUNT];
    uint8_t kind;  /* an enum use_kind */
    bool is_final; /* of USE_ESTIMATED: the ticket has ended */
};

/* Gives the names of an event of any kind but USE_ESTIMATED, as its check had them. */
static inline void use_event_names(const struct use_event *event, struct text out[LEVEL_COUNT])
{
    const char *bytes = event->names;

#pragma GCC unroll 8
    for (int level = 0; level < LEVEL_COUNT; level++) {
        out[level] = (struct text){bytes, event->lengths[level]};
        bytes += event->lengths[level];
    }
}

_Static_assert(NAME_MAX_BYTES <= UINT8_MAX, "a name's length fits a byte");

struct use_consumer {
    /* Takes events, on one thread at a time. The two events of a settle come in one call. */
    void (*take)(void *context, const struct use_event *events, size_t count);
    /* Asks for use_buffers_merge to be called soon, by a thread that decides no checks. If that
     * comes too late, the thread whose buffer is full merges, so that nothing is lost. */
    void (*ask_for_merge)(void *context);
    void *context;
};

struct use_buffers;

/* Returns NULL when there is no memory. */
struct use_buffers *use_buffers_create(struct use_consumer consumer);

/* Accepts NULL. */
void use_buffers_destroy(struct use_buffers *buffers);

/* A peek counts for nothing, and a client's lease for nothing until it is settled. */
void use_buffers_add_checks(struct use_buffers *buffers, const struct check *checks,
                            const struct decision *decisions, size_t count, int64_t now_ns);

void use_buffers_add_settlements(struct use_buffers *buffers, const struct settlement *settlements,
                                 size_t count, int64_t now_ns);

/* When it returns, the consumer has taken all that was added before the call. */
void use_buffers_merge(struct use_buffers *buffers);

#endif
