/* A circuit breaker: closed, open for a time, then one trial at a time. Its owner locks it. */
#ifndef QUOTA_BASE_BREAKER_H
#define QUOTA_BASE_BREAKER_H

#include <stdbool.h>
#include <stdint.h>

enum breaker_state {
    BREAKER_CLOSED,    /* go ahead */
    BREAKER_OPEN,      /* fail fast */
    BREAKER_TRIAL_DUE, /* the next to go ahead is the trial */
    BREAKER_ON_TRIAL,  /* fail fast until the trial ends or has been silent too long */
};

/* Zeroed, it is closed. */
struct breaker {
    enum breaker_state phase; /* never TRIAL_DUE, which is only a matter of time */
    int64_t until_ns;
};

enum breaker_state breaker_state(const struct breaker *breaker, int64_t now_ns);

/* Opens it until then. An open breaker's time is never shortened. */
void breaker_trip(struct breaker *breaker, int64_t until_ns);

/* Starts a trial. With no news by until_ns, another is due. */
void breaker_start_trial(struct breaker *breaker, int64_t until_ns);

/* Closes it, unless it has tripped again since the trial began. */
void breaker_pass_trial(struct breaker *breaker);

#endif
