/* Verifying the large table's audit trail, and what sealing adds to one write. */
#include <stdio.h>

#include "storage/audit/seal.h"
#include "storage/audit/sealing.h"
#include "storage/quotas/change.h"
#include "storage/quotas/connection.h"
#include "tests/bench/scale.h"
#include "tests/support/field.h"
#include "tests/support/folder.h"
#include "tests/support/wait.h"

#define VERIFY_ROUNDS 3
#define MOST_SECONDS 15
#define SEALING_ROUNDS 15
#define WRITES_A_ROUND 20
#define MOST_TIMES 1.2

void scale_verify(const struct scale *scale)
{
    struct instance *server = scale_serve(scale, scale_copy_table(scale, SIZE_LARGE), NULL);
    struct samples seconds = {0};

    for (int round = 0; round < scale_rounds(scale, VERIFY_ROUNDS); round++) {
        int64_t began_ms = wait_now_ms();
        const json_t *answer = instance_get(server, "/v1/audit/verify")->json;
        samples_add(&seconds, (double)(wait_now_ms() - began_ms) / 1e3);
        assert_true(field_boolean(answer, "ok"));
        assert_true(field_integer(answer, "entries") >= scale_quotas(scale, SIZE_LARGE));
    }
    double median = samples_median(seconds);
    printf("%-6s  verifying %d entries and as many quotas took %.1f s; at most %d\n",
           verdict_word(median <= MOST_SECONDS), scale_quotas(scale, SIZE_LARGE), median,
           MOST_SECONDS);
    scale_discard(server);
}

static int64_t time_write(struct instance *server, int amount)
{
    char *limits = test_format("{\"request_number\":\"%d/min\"}", amount);
    int64_t began_ns = wait_now_ns();
    instance_set(server, "users/sealed", limits);
    int64_t spent_ns = wait_now_ns() - began_ns;
    free(limits);
    return spent_ns;
}

/* Sealing cannot be turned off. So this makes a like write on a store of its own, and times each
 * step that the server takes for the seal. It leaves out one more page in the commit. */
static int64_t time_sealing(struct store *store, int amount)
{
    char *sql = test_format("REPLACE INTO quota (user, type, amount, per) "
                            "VALUES ('sealed', 'request_number', %d, 'min')",
                            amount);
    struct quota_error err;
    struct seal_sight sight;
    bool answer = false;

    assert_int_equal(change_begin(store, &(struct author){.actor = "local"}, &err), QUOTA_OK);
    assert_int_equal(db_script(&store->db, sql, &err), QUOTA_OK);
    int64_t spent_ns = -wait_now_ns();
    assert_int_equal(sealing_is_done(&store->db, &answer, &err), QUOTA_OK);
    assert_int_equal(sealing_extend(&store->db, &err), QUOTA_OK);
    spent_ns += wait_now_ns();
    assert_int_equal(change_commit(store, NULL, &err), QUOTA_OK);
    spent_ns -= wait_now_ns();
    assert_int_equal(seal_catch_up(store, &sight, &err), QUOTA_OK);
    assert_int_equal(seal_passes(store, &sight.head, &answer, &err), QUOTA_OK);
    spent_ns += wait_now_ns();
    assert_true(answer);
    free(sql);
    return spent_ns;
}

void scale_sealing(const struct scale *scale)
{
    struct instance *server = scale_serve(scale, scale_copy_table(scale, SIZE_SMALL), NULL);
    const char *file = folder_path(scale_copy_table(scale, SIZE_SMALL), "quota.db");
    struct samples with_us = {0}, without_us = {0};
    struct quota_error err;
    struct store *store = NULL;
    int amount = 0;

    assert_int_equal(store_open(file, STORE_DEFAULT_BUSY_MS, &store, &err), QUOTA_OK);
    for (int round = 0; round < scale_rounds(scale, SEALING_ROUNDS); round++) {
        int64_t write_ns = 0, sealing_ns = 0;
        for (int i = 0; i < WRITES_A_ROUND; i++) {
            write_ns += time_write(server, ++amount);
            sealing_ns += time_sealing(store, amount);
        }
        assert_true(sealing_ns < write_ns);
        samples_add(&with_us, (double)write_ns / 1e3 / WRITES_A_ROUND);
        samples_add(&without_us, (double)(write_ns - sealing_ns) / 1e3 / WRITES_A_ROUND);
    }
    samples_compare("a write, with and without", "us", &with_us, &without_us, MOST_TIMES);
    store_close(store);
    scale_discard(server);
}
