#include "quota/base/breaker.h"
#include "tests/support/test.h"

static void a_breaker_opens_tries_and_closes(void **state)
{
    static const struct {
        const char *why;
        enum { LOOK, TRIP, TRY, PASS } action;
        int64_t until_ns, now_ns;
        enum breaker_state then;
    } steps[] = {
        {"it starts closed", LOOK, 0, 0, BREAKER_CLOSED},
        {"it is open until the end", TRIP, 10, 9, BREAKER_OPEN},
        {"an earlier end does not shorten it", TRIP, 5, 9, BREAKER_OPEN},
        {"a stale success does not close it", PASS, 0, 9, BREAKER_OPEN},
        {"a trial is due at the end", LOOK, 0, 10, BREAKER_TRIAL_DUE},
        {"one trial at a time", TRY, 30, 29, BREAKER_ON_TRIAL},
        {"silence brings another", LOOK, 0, 30, BREAKER_TRIAL_DUE},
        {"the next trial", TRY, 90, 31, BREAKER_ON_TRIAL},
        {"a failed trial opens it for its own time", TRIP, 40, 40, BREAKER_TRIAL_DUE},
        {"and again", TRY, 90, 41, BREAKER_ON_TRIAL},
        {"success closes it for good", PASS, 0, 1000, BREAKER_CLOSED},
    };
    struct breaker breaker = {0};
    (void)state;
    for (size_t i = 0; i < COUNT_OF(steps); i++) {
        if (steps[i].action == TRIP)
            breaker_trip(&breaker, steps[i].until_ns);
        else if (steps[i].action == TRY)
            breaker_start_trial(&breaker, steps[i].until_ns);
        else if (steps[i].action == PASS)
            breaker_pass_trial(&breaker);
        if (breaker_state(&breaker, steps[i].now_ns) != steps[i].then)
            test_abort("%s", steps[i].why);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_breaker_opens_tries_and_closes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
