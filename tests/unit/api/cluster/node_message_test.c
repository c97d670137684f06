#include "api/cluster/node_message.h"

#include "tests/support/test.h"

#define ENTRY(id) \
    "[" #id ",2,77,5,\"al\",null,\"users/a\",\"limits\",\"bypass\",\"\",null,\"true\"]"
#define PUSH(entries, rest) \
    "{\"entries\":[" entries "],\"last\":true,\"epoch\":1,\"key\":9,\"turn\":4," rest "}"

static struct quota_error err;

static void a_push_is_read_as_it_was_written(void **state)
{
    const struct audit_entry entry = {
        8,         3,        NODE_MAX_NUMBER, 1234,  "al", "a \"note\"\t\xC3\xA9",
        "users/a", "limits", "read_size",     "sec", NULL, "{\"amount\":1}"};
    const char *followers[] = {"a", "b:1"};
    const struct push sent = {.epoch = 2,
                              .key = 5,
                              .turn = 6,
                              .batch = {.after = {7, 2, 99}, .is_last = true},
                              .followers = followers,
                              .tenures = (struct tenure[]){{0}, {true, true, 9}},
                              .follower_count = 2};
    struct buffer out = {0};
    struct push got;
    (void)state;

    push_write_begin(&out);
    push_write_entry(&out, &entry);
    push_write_end(&out, &sent);
    assert_int_equal(push_read(buffer_text(&out), &got, &err), QUOTA_OK);
    assert_true(got.epoch == 2 && got.key == 5 && got.turn == 6 && got.batch.is_last);
    assert_true(position_equal(got.batch.after, sent.batch.after));
    assert_int_equal(got.batch.count, 1);
    assert_int_equal(got.batch.entries[0].stamp, entry.stamp);
    assert_int_equal(got.batch.entries[0].time_ms, entry.time_ms);
    assert_string_equal(got.batch.entries[0].comment, entry.comment);
    assert_null(got.batch.entries[0].before);
    assert_string_equal(got.batch.entries[0].after, entry.after);
    assert_string_equal(got.followers[1], "b:1");
    assert_true(!got.tenures[0].is_ephemeral && !got.tenures[0].has_stopped);
    assert_true(tenure_has_ended(got.tenures[1]) && got.tenures[1].counts_until_ms == 9);
    push_clear(&got);
    buffer_clear(&out);
}

static void a_bad_push_is_refused_with_its_cause(void **state)
{
    static const char *const rows[][2] = {
        {PUSH(ENTRY(4) "," ENTRY(5), "\"after\":[3,1,6],\"from_a_later_release\":1"), NULL},
        {PUSH(ENTRY(3), "\"after\":[3,1,6]"), "entry 3 cannot follow entry 3"},
        {PUSH(ENTRY(5) "," ENTRY(4), "\"after\":[3,1,6]"), "entry 4 cannot follow entry 5"},
        {PUSH("[4,2,77,5,\"al\"]", "\"after\":[3,1,6]"), "comment"},
        {PUSH("7", "\"after\":[3,1,6]"), "an entry"},
        {PUSH("", "\"after\":[0,1,6]"), "[0,0,0]"},
        {PUSH("", "\"after\":[-1,1,6]"), "after"},
        {PUSH("", "\"after\":[0,0,0],\"followers\":[\"a\\\"\"]"), "no node id"},
        {PUSH("", "\"after\":[0,0,0],\"followers\":[]"), "followers"},
        {"[]", "epoch"},
    };
    (void)state;
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        struct push push;
        assert_int_equal(push_read(text_of(rows[i][0]), &push, &err),
                         rows[i][1] == NULL ? QUOTA_OK : QUOTA_INVALID);
        if (rows[i][1] != NULL)
            assert_contains(err.message, rows[i][1]);
        push_clear(&push);
    }
}

static void joins_and_receipts_are_written_as_they_were_read(void **state)
{
    struct text join_text =
        text_of("{\"id\":\"a\",\"url\":\"https://[::1]:7\",\"epoch\":2,\"key\":3}");
    struct text receipt_text =
        text_of("{\"taken\":true,\"turn\":4,\"applied\":[3,2,1],\"staged\":[6,5,4]}");
    struct buffer out = {0};
    struct receipt receipt;
    struct join join;
    (void)state;

    assert_int_equal(join_read(join_text, &join, &err), QUOTA_OK);
    join_write(&out, &join);
    assert_true(text_equal(buffer_text(&out), join_text));
    buffer_reset(&out);
    assert_int_equal(receipt_read(receipt_text, &receipt, &err), QUOTA_OK);
    receipt_write(&out, &receipt);
    assert_true(text_equal(buffer_text(&out), receipt_text));
    buffer_clear(&out);

    assert_int_equal(receipt_read(text_of("{\"status\":\"ok\"}"), &receipt, &err), QUOTA_INVALID);
    assert_int_equal(join_read(receipt_text, &join, &err), QUOTA_INVALID);
}

/* The bodies without an identity are as release 0.1 writes them. */
static void a_refusal_tells_of_a_rival(void **state)
{
    static const struct {
        const char *body;
        struct rival rival;
    } rows[] = {
        {"{\"detail\":\"this node is the primary of epoch 2, and refuses changes from epoch 1\"}",
         {2, NODE_IDENTITY_UNTOLD, true, ""}},
        {"{\"detail\":\"this node follows epoch 3 and refuses epoch 1\",\"identity\":77}",
         {3, 77, false, ""}},
        {"{\"detail\":\"this node follows epoch 1 as node rs2:8420, and takes\",\"identity\":77}",
         {1, 77, false, "rs2:8420"}},
        {"{\"detail\":\"this node follows http://rs1:8420\"}",
         {0, NODE_IDENTITY_UNTOLD, false, ""}},
        {"{\"detail\":\"this node follows epoch 99999999999999999999\"}",
         {0, NODE_IDENTITY_UNTOLD, false, ""}},
        {"<html>", {0, 0, false, ""}},
    };
    (void)state;
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        struct rival rival = rival_read(text_of(rows[i].body));
        assert_int_equal(rival.epoch, rows[i].rival.epoch);
        assert_int_equal(rival.identity, rows[i].rival.identity);
        assert_int_equal(rival.is_primary, rows[i].rival.is_primary);
        assert_string_equal(rival.follower_id, rows[i].rival.follower_id);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_refusal_tells_of_a_rival),
        cmocka_unit_test(a_push_is_read_as_it_was_written),
        cmocka_unit_test(a_bad_push_is_refused_with_its_cause),
        cmocka_unit_test(joins_and_receipts_are_written_as_they_were_read),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
