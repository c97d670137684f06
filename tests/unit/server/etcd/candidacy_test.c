#include "server/etcd/candidacy.h"

#include "tests/support/test.h"

#define LEVEL .holding = {{7, 7, 70}, 1, true}
#define AHEAD .holding = {{9, 9, 90}, 1, true}
#define BEHIND .holding = {{5, 5, 50}, 1, false}
#define EMPTY(passes) .holding.has_acknowledged = (passes)

static const struct acknowledged nothing = {0};
static const struct acknowledged no_trail = {.epoch = 1, .modified = 3};
static const struct acknowledged seventh = {4, 1, {7, 7, 70}, "p", .modified = 3};

static void only_a_node_that_loses_nothing_stands(void **state)
{
    static const struct {
        const char *why;
        const struct acknowledged *acknowledged;
        struct candidate candidate;
        int64_t epoch, entry; /* an epoch of 0 means that it may not stand */
    } rows[] = {
        {"a new node founds a cluster", &nothing, {EMPTY(true)}, 1, 0},
        {"the last primary founds it on its trail", &nothing, {AHEAD, .epoch = 2}, 3, 9},
        {"a follower may lack its writes", &nothing, {LEVEL, .has_followed = true}, 0, 0},
        {"so may a primary that was replaced", &nothing, {LEVEL, 1, .rival_epoch = 2}, 0, 0},
        {"--primary may still write", &no_trail, {LEVEL, .has_fixed_primary = true}, 0, 0},
        {"an empty node met a trail", &no_trail, {EMPTY(true), .has_met_trail = true}, 0, 0},
        {"a first write is recorded", &no_trail, {AHEAD, .has_followed = true}, 2, 9},
        {"the position is enough", &seventh, {LEVEL, .has_fixed_primary = true}, 5, 7},
        {"more does not raise it", &seventh, {AHEAD}, 5, 7},
        {"less is not enough", &seventh, {BEHIND}, 0, 0},
        {"etcd knows of the rival", &seventh, {LEVEL, 3, .rival_epoch = 4}, 5, 7},
        {"etcd does not know of it", &seventh, {LEVEL, 4, .rival_epoch = 6}, 0, 0},
        {"that rival stands above itself", &seventh, {AHEAD, .epoch = 6}, 7, 7},
        {"--promote lowers the position", &seventh, {BEHIND, .accepts_loss = true}, 5, 5},
        {"--promote passes a rival", &seventh, {LEVEL, 4, 6, .accepts_loss = true}, 7, 7},
        {"--promote erases nothing", &seventh, {EMPTY(false), .accepts_loss = true}, 0, 0},
    };
    (void)state;

    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        struct acknowledged next = {0};
        struct quota_error err;
        bool stands =
            candidacy_judge(&rows[i].candidate, rows[i].acknowledged, &next, &err) == QUOTA_OK;
        if (stands != (rows[i].epoch != 0) || next.epoch != rows[i].epoch ||
            next.position.id != rows[i].entry)
            fail_msg("%s", rows[i].why);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(only_a_node_that_loses_nothing_stands)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
