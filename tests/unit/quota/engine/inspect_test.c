#include <stdio.h>

#include "tests/unit/quota/rig.h"

struct notes {
    char text[1024];
};

PRINTF_LIKE(2) static enum quota_status note(struct notes *notes, const char *format, ...)
{
    size_t length = strlen(notes->text);
    va_list values;
    va_start(values, format);
    (void)vsnprintf(notes->text + length, sizeof notes->text - length, format, values);
    va_end(values);
    return QUOTA_OK;
}

static enum quota_status note_explained(void *context, const struct explained *limit)
{
#define AS_SLUG(id, slug, sentence) slug,
    static const char *const omissions[] = {OMISSIONS(AS_SLUG)};
    char path[SUBJECT_PATH_SIZE];
    (void)subject_path(&limit->key.subject, path);
    return note(context, "%s %s %ld %ld %s|", path, limit_layer_names[limit->key.layer],
                limit->remaining, limit->wait_ms, omissions[limit->omission]);
}

static void explain_says_what_is_in_force_and_why_not(void **state)
{
    struct notes notes = {0};
    int64_t value = 0;
    (void)state;
    struct rig rig = rig_open(NULL);
    struct limit limits[] = {rig_limit(TYPE_READ_NUMBER, "9/min"),
                             rig_limit(TYPE_WRITE_NUMBER, "0/sec")};
    limits[0].reduce = (struct reduce){"lag", 1, 1, 1};
    rig_put(&rig, "users/a", limits, 2);
    rig_set(&rig, "users/*", "5/min");
    assert_int_equal(rig_signal(&rig, "lag", "", 1, &value), QUOTA_OK);
    ASK(&rig, .user = "a");

    struct check check = rig_check((struct ask){.user = "a"});
    assert_int_equal(inspect_explain(rig.engine, &check, false, rig.now_ns, note_explained, &notes),
                     QUOTA_OK);
    assert_string_equal(notes.text, "users/a limits 8 0 |users/a limits 0 60000 |"
                                    "users/a limits 0 -1 not_applicable|"
                                    "users/* limits 5 0 displaced|");
    rig_close(&rig);
}

static enum quota_status note_signal(void *context, const struct signal_view *signal)
{
    note(context, "%s=%ld", signal->name, signal->value);
    for (size_t i = 0; i < signal->reading_count; i++)
        note(context, " %s@%ld", signal->readings[i].source, signal->readings[i].age_ms);
    for (size_t i = 0; i < signal->reduced_count; i++)
        note(context, " reduces %s", signal->reduced[i].subject.name);
    return note(context, " (%ld)|", signal->reduced_total);
}

static void a_limit_added_in_a_fading_episode_is_not_reduced(void **state)
{
    struct notes notes = {0};
    int64_t value = 0;
    (void)state;
    struct rig rig = rig_open(NULL);
    struct limit limit = rig_limit(TYPE_READ_NUMBER, "9/min");
    limit.reduce = (struct reduce){"lag", 10, 1, 2};
    rig_put(&rig, "users/early", &limit, 1);
    assert_int_equal(rig_signal(&rig, "lag", "z", 10, &value), QUOTA_OK);
    assert_int_equal(rig_signal(&rig, "lag", "z", 5, &value), QUOTA_OK);
    rig_put(&rig, "users/late", &limit, 1);
    rig_advance(&rig, 7);
    assert_int_equal(rig_signal(&rig, "lag", "b", 1, &value), QUOTA_OK);
    assert_int_equal(rig_signal(&rig, "disk", "", 3, &value), QUOTA_OK);

    assert_int_equal(inspect_signals(rig.engine, rig.now_ns, note_signal, &notes), QUOTA_OK);
    assert_string_equal(notes.text, "disk=3 @0 (0)|lag=5 b@0 z@7 reduces early (1)|");
    assert_int_equal(rig_metrics(&rig).reduced_limits, 1);
    assert_int_equal(rig_metrics(&rig).reductions_total, 1);
    rig_close(&rig);
}

static enum quota_status note_balance(void *context, const struct bucket_view *bucket)
{
    return note(context, "%s@%s %ld|", bucket->key.holder, bucket->key.server, bucket->balance);
}

static void the_first_list_after_an_edit_of_a_default_has_the_merged_buckets(void **state)
{
    struct notes notes = {0};
    (void)state;
    struct rig rig = rig_open(NULL);
    struct limit limit = rig_limit(TYPE_REQUEST_NUMBER, "9/day");
    limit.scope = SCOPE_MACHINE;
    rig_put(&rig, "users/*", &limit, 1);
    ASK(&rig, .user = "a", .server = "rs1");
    ASK(&rig, .user = "a", .server = "rs2");
    ASK(&rig, .user = "b", .server = "rs1");
    limit.scope = SCOPE_CLUSTER;
    rig_put(&rig, "users/*", &limit, 1);

    assert_int_equal(inspect_buckets(rig.engine, "", rig.now_ns, note_balance, &notes), QUOTA_OK);
    assert_string_equal(notes.text, "a@ 7|b@ 8|");
    rig_close(&rig);
}

struct totals {
    int64_t listed, refusals, rest;
};

static void add_tally(void *context, const struct tally_view *tally)
{
    struct totals *totals = context;
    totals->listed += tally->limit != NULL;
    *(tally->limit != NULL ? &totals->refusals : &totals->rest) += tally->refusals;
}

static void tallies_are_bounded_and_end_with_their_limits(void **state)
{
    struct totals totals = {0};
    (void)state;
    struct rig rig = rig_open(NULL);
    for (int i = 0; i < METRICS_MAX_TALLIES + 3; i++) {
        char path[32];
        (void)snprintf(path, sizeof path, "users/%d", i);
        rig_set(&rig, path, "0/sec");
        assert_int_equal(ADMITTED(&rig, 2, .user = path + strlen("users/")), 0);
    }
    rig_set(&rig, "users/0", NULL);
    ASK(&rig, .user = "499");
    ASK(&rig, .user = "502");
    ASK(&rig, .user = "7", .mode = MODE_PEEK);

    inspect_tallies(rig.engine, add_tally, &totals);
    assert_int_equal(totals.listed, METRICS_MAX_TALLIES);
    assert_int_equal(totals.refusals, 2 * METRICS_MAX_TALLIES);
    assert_int_equal(totals.rest, 6);
    rig_close(&rig);
}

static void block_and_ask(struct rig *rig, int user)
{
    char path[32];
    (void)snprintf(path, sizeof path, "users/%d", user);
    rig_set(rig, path, NULL);
    rig_set(rig, path, "0/sec");
    assert_int_equal(ADMITTED(rig, 1, .user = path + strlen("users/")), 0);
}

#define SIGHTED_USERS 100

struct sightings {
    struct rig *rig;
    int times[SIGHTED_USERS];
};

/* On the first sight of user 0, deletes it and lists it anew, in a place that is yet to come. */
static void sight_and_edit(void *context, const struct tally_view *tally)
{
    struct sightings *sightings = context;
    long user = tally->limit != NULL ? strtol(tally->limit->subject.name, NULL, 10) : -1;
    if (user >= 0 && user < SIGHTED_USERS && sightings->times[user]++ == 0 && user == 0) {
        rig_set(sightings->rig, "users/0", NULL);
        block_and_ask(sightings->rig, SIGHTED_USERS);
        block_and_ask(sightings->rig, 0);
    }
}

static void edits_during_a_walk_of_tallies_neither_hide_nor_repeat_one(void **state)
{
    (void)state;
    struct rig rig = rig_open(NULL);
    struct sightings sightings = {.rig = &rig};
    for (int user = 0; user < SIGHTED_USERS; user++)
        block_and_ask(&rig, user);

    inspect_tallies(rig.engine, sight_and_edit, &sightings);
    for (int user = 0; user < SIGHTED_USERS; user++)
        assert_int_equal(sightings.times[user], 1);
    rig_close(&rig);
}

static enum quota_status note_bucket(void *context, const struct bucket_view *bucket)
{
    return note(context, "%s %s on %s: %ld, %ld refused", bucket->key.limit.subject.name,
                bucket->key.holder, bucket->key.server, bucket->balance, bucket->refusals);
}

static void only_live_buckets_are_shown(void **state)
{
    struct notes notes = {0};
    (void)state;
    struct rig rig = rig_open(NULL);
    rig_set(&rig, "tables/*", "2/min");
    rig_set(&rig, "users/a", "9/min");
    assert_int_equal(ADMITTED(&rig, 5, .user = "a", .table = "t", .server = "s"), 2);
    ASK(&rig, .user = "a", .table = "peeked", .mode = MODE_PEEK);
    rig_set(&rig, "users/a", NULL);
    rig_advance(&rig, 30000);

    assert_int_equal(inspect_buckets(rig.engine, "", rig.now_ns, note_bucket, &notes), QUOTA_OK);
    assert_string_equal(notes.text, "* default:t on s: 1, 3 refused");
    rig_close(&rig);
}

static void a_shadow_limits_slots_are_not_in_use(void **state)
{
    (void)state;
    struct rig rig = rig_open(NULL);
    struct limit slots[] = {rig_limit(TYPE_CONCURRENCY, "4"), rig_limit(TYPE_CONCURRENCY, "2")};
    slots[1].layer = LAYER_SHADOW;
    rig_put(&rig, "users/a", slots, COUNT_OF(slots));

    struct decision held = ASK(&rig, .user = "a", .hold = true);
    assert_int_equal(rig_metrics(&rig).slots_in_use, 1);
    assert_true(rig_settle(&rig, rig_settle_for(&held)).settled);
    assert_int_equal(rig_metrics(&rig).slots_in_use, 0);
    rig_close(&rig);
}

static void an_episode_counts_as_one_reduction(void **state)
{
    static const struct {
        const char *why;
        int64_t reading, reductions;
    } steps[] = {
        {"it starts", 10, 1}, {"a higher reading", 11, 1},
        {"it fades", 5, 1},   {"and returns before it has cleared", 10, 1},
        {"it clears", 1, 1},  {"the next episode", 10, 2},
    };
    (void)state;
    struct rig rig = rig_open(NULL);
    struct limit limit = rig_limit(TYPE_READ_NUMBER, "9/min");
    limit.reduce = (struct reduce){"lag", 10, 1, 2};
    rig_put(&rig, "users/a", &limit, 1);
    for (size_t i = 0; i < COUNT_OF(steps); i++) {
        int64_t value = 0;
        if (rig_signal(&rig, "lag", "", steps[i].reading, &value) != QUOTA_OK ||
            rig_metrics(&rig).reductions_total != steps[i].reductions)
            test_abort("%s", steps[i].why);
    }
    rig_close(&rig);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(explain_says_what_is_in_force_and_why_not),
        cmocka_unit_test(a_limit_added_in_a_fading_episode_is_not_reduced),
        cmocka_unit_test(the_first_list_after_an_edit_of_a_default_has_the_merged_buckets),
        cmocka_unit_test(tallies_are_bounded_and_end_with_their_limits),
        cmocka_unit_test(edits_during_a_walk_of_tallies_neither_hide_nor_repeat_one),
        cmocka_unit_test(only_live_buckets_are_shown),
        cmocka_unit_test(a_shadow_limits_slots_are_not_in_use),
        cmocka_unit_test(an_episode_counts_as_one_reduction),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
