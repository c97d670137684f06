#include "server/cluster/feed.h"

#include "tests/support/test.h"

#define PAUSE_MS 70

static const struct position third = {3, 2, 333};

/* Has a feed confirm `third` at time 0. */
static struct feed level_feed(void)
{
    struct feed feed = {0};
    struct attempt attempt = feed_begin(&feed, false);

    feed_answered(&feed, &attempt, &(struct receipt){.turn = 1, .copy.applied = third}, 0,
                  PAUSE_MS);
    assert_int_equal(feed.standing.confirmed.id, 0);
    attempt = feed_begin(&feed, false);
    feed_aim(&feed, &attempt, true, false);
    attempt.is_last = true;
    feed_answered(&feed, &attempt, &(struct receipt){true, 2, {.applied = third}}, 0, PAUSE_MS);
    assert_int_equal(feed.standing.confirmed.id, 3);
    return feed;
}

static void news_is_sent_at_once_unless_the_node_is_failing(void **state)
{
    struct feed feed = level_feed();
    (void)state;
    assert_int_equal(feed_due_ms(&feed), FEED_HEARTBEAT_MS);
    feed_note_news(&feed);
    assert_int_equal(feed_due_ms(&feed), 0);

    struct attempt attempt = feed_begin(&feed, false);
    feed_failed(&feed, &attempt, false, 500, PAUSE_MS);
    feed_note_news(&feed);
    assert_int_equal(feed_due_ms(&feed), 500 + PAUSE_MS);
    assert_int_equal(feed_begin(&feed, false).turn, 0);
}

static void no_number_of_failures_is_a_success(void **state)
{
    struct feed feed = level_feed();
    (void)state;
    assert_int_equal(standing_on_deletion(&feed.standing, 4), DELETION_STARTED);
    for (int i = 0; i < 1000; i++) {
        struct attempt attempt = feed_begin(&feed, false);
        feed_failed(&feed, &attempt, i % 2 == 0, i, PAUSE_MS);
        attempt = feed_begin(&feed, false);
        feed_answered(&feed, &attempt, &(struct receipt){.turn = 5, .copy.applied = {4, 3, 444}}, i,
                      PAUSE_MS);
        assert_int_equal(standing_on_deletion(&feed.standing, 4), DELETION_INELIGIBLE);
        assert_int_equal(standing_on_deletion(&feed.standing, 3), DELETION_SUCCESSFUL);
    }
}

static void a_diverged_copy_loses_its_confirmation(void **state)
{
    struct feed feed = level_feed();
    struct attempt attempt = feed_begin(&feed, false);
    (void)state;
    feed_aim(&feed, &attempt, false, false);
    assert_int_equal(attempt.after.id, 0);
    assert_int_equal(feed.standing.confirmed.id, 0);
}

static void a_node_of_the_last_release_is_rebuilt_only_if_it_was_on_this_trail(void **state)
{
    const struct receipt diverged = {
        .turn = 5, .copy = {.applied = {4, 3, 444}, .identity = NODE_IDENTITY_UNTOLD}};
    struct feed feeds[] = {{.era = 0}, level_feed()};
    (void)state;
    for (size_t i = 0; i < COUNT_OF(feeds); i++) {
        struct attempt attempt = feed_begin(&feeds[i], false);
        feed_answered(&feeds[i], &attempt, &diverged, 0, PAUSE_MS);
        attempt = feed_begin(&feeds[i], false);
        assert_int_equal(feed_aim(&feeds[i], &attempt, false, false), i == 1);
        attempt = feed_begin(&feeds[i], true);
        assert_false(feed_aim(&feeds[i], &attempt, false, false));
    }
}

static void the_pause_is_jittered_around_the_backoff(void **state)
{
    (void)state;
    assert_int_equal(feed_pause_ms(100, 0), 50);
    assert_int_equal(feed_pause_ms(100, 100), 150);
    assert_in_range(feed_pause_ms(100, UINT64_MAX), 50, 150);
    assert_int_equal(feed_pause_ms(1, 0), 1);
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
