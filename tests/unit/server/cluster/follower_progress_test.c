#include "server/cluster/follower_progress.h"

#include "tests/support/test.h"

#define PAUSE_MS 70

static const struct position third = {3, 2, 333};

/* Has a follower confirm `third` at time 0. */
static struct follower_progress level_follower_progress(void)
{
    struct follower_progress progress = {0};
    struct attempt attempt = follower_progress_begin(&progress, false);

    follower_progress_answered(&progress, &attempt,
                               &(struct receipt){.turn = 1, .copy.applied = third}, 0, PAUSE_MS);
    assert_int_equal(progress.standing.confirmed.id, 0);
    attempt = follower_progress_begin(&progress, false);
    follower_progress_choose_start(&progress, &attempt, true, false);
    attempt.is_last = true;
    follower_progress_answered(&progress, &attempt,
                               &(struct receipt){true, 2, .copy.applied = third}, 0, PAUSE_MS);
    assert_int_equal(progress.standing.confirmed.id, 3);
    return progress;
}

static void news_is_sent_at_once_unless_the_node_is_failing(void **state)
{
    struct follower_progress progress = level_follower_progress();
    (void)state;
    assert_int_equal(follower_progress_due_ms(&progress), FOLLOWER_PROGRESS_HEARTBEAT_MS);
    follower_progress_note_news(&progress);
    assert_int_equal(follower_progress_due_ms(&progress), 0);

    struct attempt attempt = follower_progress_begin(&progress, false);
    follower_progress_failed(&progress, &attempt, false, 500, PAUSE_MS);
    follower_progress_note_news(&progress);
    assert_int_equal(follower_progress_due_ms(&progress), 500 + PAUSE_MS);
    assert_int_equal(follower_progress_begin(&progress, false).turn, 0);
}

static void no_number_of_failures_is_a_success(void **state)
{
    struct follower_progress progress = level_follower_progress();
    (void)state;
    assert_int_equal(standing_on_deletion(&progress.standing, 4), DELETION_STARTED);
    for (int i = 0; i < 1000; i++) {
        struct attempt attempt = follower_progress_begin(&progress, false);
        follower_progress_failed(&progress, &attempt, i % 2 == 0, i, PAUSE_MS);
        attempt = follower_progress_begin(&progress, false);
        follower_progress_answered(&progress, &attempt,
                                   &(struct receipt){.turn = 5, .copy.applied = {4, 3, 444}}, i,
                                   PAUSE_MS);
        assert_int_equal(standing_on_deletion(&progress.standing, 4), DELETION_INELIGIBLE);
        assert_int_equal(standing_on_deletion(&progress.standing, 3), DELETION_SUCCESSFUL);
    }
}

static void a_diverged_copy_loses_its_confirmation(void **state)
{
    struct follower_progress progress = level_follower_progress();
    struct attempt attempt = follower_progress_begin(&progress, false);
    (void)state;
    follower_progress_choose_start(&progress, &attempt, false, false);
    assert_int_equal(attempt.after.id, 0);
    assert_int_equal(progress.standing.confirmed.id, 0);
}

static void a_node_of_the_last_release_is_rebuilt_only_if_it_was_on_this_trail(void **state)
{
    const struct receipt diverged = {
        .turn = 5, .copy = {.applied = {4, 3, 444}, .identity = NODE_IDENTITY_UNTOLD}};
    struct follower_progress nodes[] = {{.generation = 0}, level_follower_progress()};
    (void)state;
    for (size_t i = 0; i < COUNT_OF(nodes); i++) {
        struct attempt attempt = follower_progress_begin(&nodes[i], false);
        follower_progress_answered(&nodes[i], &attempt, &diverged, 0, PAUSE_MS);
        attempt = follower_progress_begin(&nodes[i], false);
        assert_int_equal(follower_progress_choose_start(&nodes[i], &attempt, false, false), i == 1);
        attempt = follower_progress_begin(&nodes[i], true);
        assert_false(follower_progress_choose_start(&nodes[i], &attempt, false, false));
    }
}

static void the_pause_is_jittered_around_the_backoff(void **state)
{
    (void)state;
    assert_int_equal(follower_progress_pause_ms(100, 0), 50);
    assert_int_equal(follower_progress_pause_ms(100, 100), 150);
    assert_in_range(follower_progress_pause_ms(100, UINT64_MAX), 50, 150);
    assert_int_equal(follower_progress_pause_ms(1, 0), 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(news_is_sent_at_once_unless_the_node_is_failing),
        cmocka_unit_test(no_number_of_failures_is_a_success),
        cmocka_unit_test(a_diverged_copy_loses_its_confirmation),
        cmocka_unit_test(a_node_of_the_last_release_is_rebuilt_only_if_it_was_on_this_trail),
        cmocka_unit_test(the_pause_is_jittered_around_the_backoff),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
