/* Balances go from one engine to the next through a list that stands for the file. */
#include "quota/engine/balance.h"
#include "tests/unit/quota/rig.h"

struct file {
    struct balance rows[8];
    size_t count;
    int writes;
};

static bool same_limit(const struct limit_key *a, const struct limit_key *b)
{
    return strcmp(a->subject.name, b->subject.name) == 0 && a->layer == b->layer &&
           a->type == b->type && a->is_reduction == b->is_reduction;
}

static enum quota_status save(void *context, const struct balance *balance)
{
    struct file *file = context;
    size_t i = 0;
    while (i < file->count && !(same_limit(&file->rows[i].key.limit, &balance->key.limit) &&
                                strcmp(file->rows[i].key.holder, balance->key.holder) == 0 &&
                                strcmp(file->rows[i].key.server, balance->key.server) == 0))
        i++;
    assert_true(i < COUNT_OF(file->rows));
    file->rows[i] = *balance;
    file->count += i == file->count;
    file->writes++;
    return QUOTA_OK;
}

static int collect(struct rig *rig, struct file *file, bool everything)
{
    file->writes = 0;
    assert_int_equal(balance_collect(rig->engine, rig->now_ns, everything, save, file), QUOTA_OK);
    return file->writes;
}

/* Starts again with one quota, which may differ from what it was. */
static void restart(struct rig *rig, struct file *file, int64_t away_ms, const char *path,
                    struct limit limit)
{
    (void)collect(rig, file, false);
    int64_t now_ns = rig->now_ns + away_ms * NS_PER_MS;
    rig_close(rig);
    *rig = rig_open(NULL);
    rig->now_ns = now_ns;
    rig_put(rig, path, &limit, 1);
    for (size_t i = 0; i < file->count; i++)
        assert_int_equal(balance_restore(rig->engine, &file->rows[i], now_ns), QUOTA_OK);
}

static struct limit requests(const char *spelling)
{
    return rig_limit(TYPE_REQUEST_NUMBER, spelling);
}

static void a_restart_keeps_debt_fractions_and_owners(void **state)
{
    static const struct {
        const char *why, *path, *after;
        int64_t away_ms, wait_ms;
    } cases[] = {
        {"the time away refills", "users/*", "6/min", 7, 50000 - 10},
        {"a table's bucket", "tables/*", "6/min", 0, 50000 - 3},
        {"a narrower rule's", "users/a/tables/n:t", "6/min", 0, 50000 - 3},
        {"a server's", "servers/*", "6/min", 0, 50000 - 3},
        {"a clock that went back adds nothing", "users/a", "6/min", -9000, 50000 - 3},
        {"an edit made meanwhile follows the old refill", "users/a", "3/min", 9997, 80000},
    };
    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        static struct file file;
        file.count = 0;
        struct rig rig = rig_open(NULL);
        rig_set(&rig, cases[i].path, "6/min");
        ASK(&rig, .user = "a", .table = "n:t", .server = "s", .reads = 10);
        rig_advance(&rig, 3);
        restart(&rig, &file, cases[i].away_ms, cases[i].path, requests(cases[i].after));
        if (ASK(&rig, .user = "a", .table = "n:t", .server = "s").retry_after_ms !=
                cases[i].wait_ms ||
            ADMITTED(&rig, 1, .user = "a", .table = "n:t", .server = "other") != 1)
            test_abort("%s", cases[i].why);
        rig_close(&rig);
    }
}

static void only_slow_buckets_that_changed_are_handed_over(void **state)
{
    static struct file file;
    (void)state;
    struct rig rig = rig_open(NULL);
    rig_set(&rig, "users/*", "60/min");
    ASK(&rig, .user = "quick", .reads = 5);
    ASK(&rig, .user = "slow", .reads = 6);
    assert_int_equal(collect(&rig, &file, false), 1);
    assert_string_equal(file.rows[0].key.holder, "slow");
    assert_int_equal(file.rows[0].full_at_ms, rig.now_ns / NS_PER_MS + 6000);
    assert_int_equal(collect(&rig, &file, false), 0);
    assert_int_equal(collect(&rig, &file, true), 1);
    rig_close(&rig);
}

static void a_refill_outlives_the_sweeper_and_a_restart(void **state)
{
    static struct file file;
    struct subject subject;
    struct quota_error err;
    (void)state;
    struct rig rig = rig_open(NULL);
    rig_set(&rig, "users/*", "2/day");
    ASK(&rig, .user = "a", .reads = 2);
    assert_int_equal(collect(&rig, &file, false), 1);

    assert_int_equal(subject_parse(text_of("users/a"), &subject, &err), QUOTA_OK);
    engine_refill(rig.engine, &subject, rig.now_ns);
    for (int turn = 0; turn < 3; turn++) {
        rig_advance(&rig, 60000);
        engine_upkeep(rig.engine, rig.now_ns);
    }
    restart(&rig, &file, 0, "users/*", requests("2/day"));
    assert_int_equal(ADMITTED(&rig, 3, .user = "a"), 2);
    rig_close(&rig);
}

static void a_limit_added_again_does_not_inherit_saved_balances(void **state)
{
    static struct file file;
    (void)state;
    struct rig rig = rig_open(NULL);
    rig_set(&rig, "users/*", "3/day");
    ASK(&rig, .user = "a", .reads = 3);
    assert_int_equal(collect(&rig, &file, false), 1);
    rig_set(&rig, "users/*", NULL);
    rig_set(&rig, "users/*", "3/day");
    ASK(&rig, .user = "b");

    restart(&rig, &file, 0, "users/*", requests("3/day"));
    assert_int_equal(ADMITTED(&rig, 4, .user = "a"), 3);
    assert_int_equal(ADMITTED(&rig, 4, .user = "b"), 2);
    rig_close(&rig);
}

static void a_reduction_keeps_its_own_balance(void **state)
{
    static struct file file;
    int64_t value = 0;
    (void)state;
    struct limit limit = requests("100/day");
    limit.reduce = (struct reduce){"lag", 1, 3, 1};
    struct rig rig = rig_open(NULL);
    rig_put(&rig, "users/a", &limit, 1);
    assert_int_equal(rig_signal(&rig, "lag", "", 1, &value), QUOTA_OK);
    ASK(&rig, .user = "a", .reads = 2);

    restart(&rig, &file, 0, "users/a", limit);
    assert_int_equal(ASK(&rig, .user = "a").limit.remaining, 97);
    assert_int_equal(rig_signal(&rig, "lag", "", 1, &value), QUOTA_OK);
    assert_int_equal(ADMITTED(&rig, 3, .user = "a"), 1);
    rig_close(&rig);
}

static void nonsense_and_orphans_are_told_apart(void **state)
{
    static struct file file;
    (void)state;
    struct rig rig = rig_open(NULL);
    rig_set(&rig, "users/a", "3/day");
    ASK(&rig, .user = "a");
    assert_int_equal(collect(&rig, &file, false), 1);

    struct balance balance = file.rows[0];
    balance.tokens.whole = 4;
    assert_int_equal(balance_restore(rig.engine, &balance, rig.now_ns), QUOTA_INVALID);
    balance = file.rows[0];
    balance.tokens.fraction = -1;
    assert_int_equal(balance_restore(rig.engine, &balance, rig.now_ns), QUOTA_INVALID);
    balance.tokens.fraction = 86400 * NS_PER_SEC;
    assert_int_equal(balance_restore(rig.engine, &balance, rig.now_ns), QUOTA_INVALID);
    balance.tokens.fraction--;
    assert_int_equal(balance_restore(rig.engine, &balance, rig.now_ns), QUOTA_OK);
    balance = file.rows[0];
    balance.key.limit.period = PERIOD_HOUR;
    assert_int_equal(balance_restore(rig.engine, &balance, rig.now_ns), QUOTA_NOT_FOUND);
    rig_close(&rig);
}

static void a_record_is_kept_until_its_bucket_is_quite_full(void **state)
{
    static struct file file;
    (void)state;
    struct rig rig = rig_open(NULL);
    rig_set(&rig, "users/a", "1/min");
    rig.now_ns++;
    ASK(&rig, .user = "a");
    assert_int_equal(collect(&rig, &file, false), 1);
    assert_int_equal(file.rows[0].full_at_ms, RIG_START_NS / NS_PER_MS + 60001);
    rig_close(&rig);
}

static void a_fresh_store_keeps_a_saved_balance_to_its_last_moment(void **state)
{
    static struct file file;
    (void)state;
    struct rig rig = rig_open(NULL);
    rig_set(&rig, "users/a", "1/min");
    ASK(&rig, .user = "a");
    assert_int_equal(collect(&rig, &file, false), 1);
    rig_advance(&rig, 59999);
    assert_int_equal(collect(&rig, &file, true), 1);
    rig_advance(&rig, 1);
    assert_int_equal(collect(&rig, &file, true), 0);
    rig_close(&rig);
}

/* Gives a's record after it has spent all of 2 a day, and then its record after a reset. */
static void spend_and_reset(struct balance *spent, struct balance *reset)
{
    struct file file = {0};
    struct rig rig = rig_open(NULL);
    rig_set(&rig, "users/a", "2/day");
    ASK(&rig, .user = "a", .reads = 2);
    assert_int_equal(collect(&rig, &file, false), 1);
    *spent = file.rows[0];
    engine_refill(rig.engine, &spent->key.limit.subject, rig.now_ns);
    assert_int_equal(collect(&rig, &file, false), 1);
    *reset = file.rows[0];
    rig_close(&rig);
}

static void the_newest_record_holds_though_the_sweeper_runs_meanwhile(void **state)
{
    struct balance spent;
    struct balance reset;
    (void)state;
    spend_and_reset(&spent, &reset);
    assert_true(!spent.is_correction && reset.is_correction);

    struct rig rig = rig_open(NULL);
    rig_set(&rig, "users/a", "2/day");
    assert_int_equal(balance_restore(rig.engine, &reset, rig.now_ns), QUOTA_OK);
    for (int turn = 0; turn < 3; turn++) {
        rig_advance(&rig, 60000);
        engine_upkeep(rig.engine, rig.now_ns);
    }
    assert_int_equal(balance_restore(rig.engine, &spent, rig.now_ns), QUOTA_OK);
    assert_int_equal(ADMITTED(&rig, 3, .user = "a"), 2);
    rig_close(&rig);
}

static void a_removal_voids_the_records_before_it(void **state)
{
    struct balance spent;
    struct balance reset;
    (void)state;
    spend_and_reset(&spent, &reset);

    struct rig rig = rig_open(NULL);
    rig_set(&rig, "users/a", "2/day");
    reset.kind = BALANCE_VOID;
    assert_int_equal(balance_restore(rig.engine, &reset, rig.now_ns), QUOTA_OK);
    assert_int_equal(balance_restore(rig.engine, &spent, rig.now_ns), QUOTA_OK);
    assert_int_equal(ADMITTED(&rig, 3, .user = "a"), 2);
    rig_close(&rig);
}

static void a_late_restore_reaches_a_bucket_that_is_in_use(void **state)
{
    static struct file file;
    (void)state;
    struct rig rig = rig_open(NULL);
    rig_set(&rig, "users/a", "20/day");
    ASK(&rig, .user = "a", .reads = 19);
    assert_int_equal(collect(&rig, &file, false), 1);
    rig_close(&rig);

    rig = rig_open(NULL);
    rig_set(&rig, "users/a", "20/day");
    assert_int_equal(ADMITTED(&rig, 5, .user = "a"), 5);
    assert_int_equal(balance_restore(rig.engine, &file.rows[0], rig.now_ns), QUOTA_OK);
    assert_int_equal(ADMITTED(&rig, 5, .user = "a"), 1);
    rig_close(&rig);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_restart_keeps_debt_fractions_and_owners),
        cmocka_unit_test(only_slow_buckets_that_changed_are_handed_over),
        cmocka_unit_test(a_refill_outlives_the_sweeper_and_a_restart),
        cmocka_unit_test(a_limit_added_again_does_not_inherit_saved_balances),
        cmocka_unit_test(a_reduction_keeps_its_own_balance),
        cmocka_unit_test(nonsense_and_orphans_are_told_apart),
        cmocka_unit_test(a_record_is_kept_until_its_bucket_is_quite_full),
        cmocka_unit_test(a_fresh_store_keeps_a_saved_balance_to_its_last_moment),
        cmocka_unit_test(the_newest_record_holds_though_the_sweeper_runs_meanwhile),
        cmocka_unit_test(a_removal_voids_the_records_before_it),
        cmocka_unit_test(a_late_restore_reaches_a_bucket_that_is_in_use),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
