#include "quota/base/breaker.h"

enum breaker_state breaker_state(const struct breaker *breaker, int64_t now_ns)
{
    if (breaker->phase != BREAKER_CLOSED && now_ns >= breaker->until_ns)
        return BREAKER_TRIAL_DUE;
    return breaker->phase;
}

void breaker_trip(struct breaker *breaker, int64_t until_ns)
{
    if (breaker->phase != BREAKER_OPEN || until_ns > breaker->until_ns)
        *breaker = (struct breaker){BREAKER_OPEN, until_ns};
}

void breaker_start_trial(struct breaker *breaker, int64_t until_ns)
{
    *breaker = (struct breaker){BREAKER_ON_TRIAL, until_ns};
}

void breaker_pass_trial(struct breaker *breaker)
{
    if (breaker->phase == BREAKER_ON_TRIAL)
        *breaker = (struct breaker){0};
}
