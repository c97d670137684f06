#include "quota/counting/top.h"

#include <math.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>

#include "quota/base/instant.h"
#include "tests/support/rng.h"
#include "tests/support/test.h"

/* 2030-01-01T00:00:00Z */
#define START_NS (INT64_C(1893456000) * NS_PER_SEC)
#define MILLION 1000000

struct use {
    const char *user, *namespace, *table;
    struct work work;
    enum mode mode;
    enum reason reason;
    bool has_ticket;
    int64_t at_ms;
};

/* Every test counts through these, as the server does. */
static struct use_buffers *buffers;
static atomic_int merges_asked;

static void take(void *top, const struct use_event *events, size_t count)
{
    top_count(top, events, count);
}

static void ask_for_merge(void *top)
{
    (void)top;
    merges_asked++;
}

static int set_up(void **state)
{
    struct quota_error err;

    if (top_create(7, (struct top **)state, &err) != QUOTA_OK)
        return 1;
    merges_asked = 0;
    buffers = use_buffers_create((struct use_consumer){take, ask_for_merge, *state});
    return buffers == NULL;
}

static int tear_down(void **state)
{
    use_buffers_destroy(buffers);
    top_destroy(*state);
    return 0;
}

static struct work reads(int64_t count, int64_t bytes)
{
    return (struct work){.amounts = {[WORK_READS] = count, [WORK_READ_BYTES] = bytes}};
}

static void count(struct use use)
{
    struct check check = {.names[LEVEL_USER] = text_of(use.user), .mode = use.mode};
    struct decision decision = {0};

    decision.reason = use.reason;
    decision.work = use.work;
    decision.has_ticket = use.has_ticket;
    decision.issued_ns = START_NS + use.at_ms * NS_PER_MS;
    if (use.table != NULL) {
        check.names[LEVEL_NAMESPACE] = text_of(use.namespace);
        check.names[LEVEL_TABLE] = text_of(use.table);
    }
    use_buffers_add_checks(buffers, &check, &decision, 1, START_NS + use.at_ms * NS_PER_MS);
}

static struct top_report report(struct top *top, struct top_query query, int64_t at_ms)
{
    struct top_report out;
    struct quota_error err;

    query.limit = query.limit > 0 ? query.limit : 2000;
    use_buffers_merge(buffers);
    assert_int_equal(top_report(top, &query, START_NS + at_ms * NS_PER_MS, &out, &err), QUOTA_OK);
    return out;
}

/* Each row is spelled `name total peak refused;`. */
static void assert_rows(struct top *top, struct top_query query, int64_t at_ms, const char *wanted)
{
    struct top_report got = report(top, query, at_ms);
    char rows[1024] = "";

    for (size_t i = 0; i < got.count; i++) {
        const struct top_row *row = &got.rows[i];

        snprintf(rows + strlen(rows), sizeof rows - strlen(rows), "%s %lld %lld %lld;", row->name,
                 (long long)row->total, (long long)row->peak_per_sec, (long long)row->refused);
    }
    free(got.rows);
    assert_string_equal(rows, wanted);
    assert_int_equal(got.max_error, 0);
}

static const struct top_query by_number = {.type = TYPE_REQUEST_NUMBER};
static const struct top_query by_size = {.type = TYPE_READ_SIZE};

static void totals_and_peaks_are_by_type(void **state)
{
    count((struct use){"a", .work = reads(3, 10)});
    count((struct use){"a", .work = reads(4, 10), .at_ms = 999});
    count((struct use){"b", .work = reads(1, 5000), .at_ms = 999});
    count((struct use){"a", .work = reads(5, 30), .at_ms = 1000});

    assert_rows(*state, by_number, 1000, "a 12 7 0;b 1 1 0;");
    assert_rows(*state, by_size, 9000, "b 5000 5000 0;a 50 30 0;");
    assert_rows(*state, (struct top_query){.type = TYPE_READ_CAPACITY}, 9000, "b 5 5 0;a 3 2 0;");
    assert_rows(*state, (struct top_query){.type = TYPE_WRITE_NUMBER}, 9000, "");
    assert_rows(*state, (struct top_query){.type = TYPE_BACKGROUND_NUMBER}, 9000, "");
    assert_rows(*state, (struct top_query){.limit = 1}, 9000, "a 12 7 0;");
}

static void tables_are_told_apart_by_namespace(void **state)
{
    count((struct use){"a", "x", "t", .work = reads(2, 0)});
    count((struct use){"a", "y", "t", .work = reads(1, 0)});
    count((struct use){"a", .work = reads(9, 0)});

    assert_rows(*state, (struct top_query){.level = LEVEL_TABLE}, 0, "x:t 2 2 0;y:t 1 1 0;");
    assert_rows(*state, (struct top_query){.level = LEVEL_NAMESPACE}, 1000, "x 2 2 0;y 1 1 0;");
    assert_rows(*state, (struct top_query){.level = LEVEL_GROUP}, 1000, "");
}

static void each_window_forgets_at_its_end(void **state)
{
    static const int64_t lengths_ms[] = {60000, 3600000, 86400000};

    count((struct use){"a", .work = reads(1, 0)});
    for (int window = 0; window < TOP_WINDOW_COUNT; window++) {
        struct top_query query = {.window = window};

        assert_rows(*state, query, lengths_ms[window] - 1, "a 1 1 0;");
        assert_rows(*state, query, lengths_ms[window], "");
    }
    /* This lands in the very slices that held the first, and its late clock changes nothing. */
    count((struct use){"b", .work = reads(1, 0)});
    assert_rows(*state, (struct top_query){.window = TOP_DAY}, 86402000, "b 1 1 0;");
}

static void refusals_are_apart_and_peeks_are_nothing(void **state)
{
    count((struct use){"fine", .work = reads(2, 0)});
    count((struct use){"blocked", .work = reads(50, 0), .reason = REASON_BLOCKED});
    count((struct use){"shy", .work = reads(50, 0), .mode = MODE_PEEK});
    count((struct use){"shy", .mode = MODE_PEEK, .reason = REASON_BLOCKED});

    assert_rows(*state, by_number, 0, "fine 2 2 0;blocked 0 0 1;");
    assert_rows(*state, (struct top_query){.by_refusals = true}, 0, "blocked 0 0 1;");
}

static void totals_saturate(void **state)
{
    for (int i = 0; i < 5000; i++)
        count((struct use){"a", .work = reads(QUOTA_MAX, 0), .at_ms = i * 2});
    assert_rows(*state, by_number, 10000, "a 9007199254740991 9007199254740991 0;");
}

static void settle(struct settlement settlement, int64_t at_ms)
{
    text_copy(settlement.names[LEVEL_USER], text_of("a"));
    settlement.settled = true;
    use_buffers_add_settlements(buffers, &settlement, 1, START_NS + at_ms * NS_PER_MS);
}

static void a_lease_counts_what_was_used(void **state)
{
    struct settlement lease = {.is_lease = true, .first = true};

    count((struct use){"a", .work = reads(1000, 0), .mode = MODE_PARTIAL, .has_ticket = true});
    assert_rows(*state, by_number, 0, "");
    lease.before = reads(1000, 0);
    lease.after = reads(10, 0);
    settle(lease, 0);
    assert_rows(*state, by_number, 0, "a 10 10 0;");
    settle((struct settlement){.is_lease = true, .before = reads(10, 0), reads(15, 0)}, 1000);
    assert_rows(*state, by_number, 1000, "a 15 10 0;");
}

static void a_settle_corrects_the_count(void **state)
{
    count((struct use){"a", .work = reads(5, 100), .has_ticket = true});
    settle((struct settlement){.before = reads(5, 100), reads(2, 9000)}, 5);
    assert_rows(*state, by_number, 5, "a 2 2 0;");
    assert_rows(*state, by_size, 5, "a 9000 9000 0;");

    count((struct use){"a", .work = reads(1, 10), .at_ms = 1000});
    settle((struct settlement){.before = reads(2, 9000), reads(2, 0)}, 1000);
    assert_rows(*state, by_size, 1000, "a 9000 9000 0;");
}

static void ten_thousand_names_are_exact(void **state)
{
    char name[16];

    for (int round = 0; round < 4; round++) {
        for (int i = 1; i <= 10000; i++) {
            snprintf(name, sizeof name, "%d", i);
            count((struct use){name, .work = reads(i, 0), .at_ms = round * 4000});
        }
    }

    struct top_report got = report(*state, (struct top_query){.limit = MILLION}, 12000);
    assert_int_equal(got.count, 10000);
    assert_int_equal(got.max_error, 0);
    for (size_t i = 0; i < got.count; i++) {
        assert_int_equal(got.rows[i].total, 4 * strtol(got.rows[i].name, NULL, 10));
        assert_int_equal(got.rows[i].peak_per_sec, got.rows[i].total / 4);
    }
    free(got.rows);
}

/* Names are numbers that index the truth. Holds every row, and every absence, to its stated error.
 */
static void assert_within_error(const struct top_report *got, const int64_t *truth, size_t names,
                                bool by_refusals)
{
    bool *listed = test_allocated(calloc(names, sizeof *listed));

    for (size_t i = 0; i < got->count; i++) {
        const struct top_row *row = &got->rows[i];
        int64_t value = by_refusals ? row->refused : row->total;
        long user = strtol(row->name, NULL, 10);

        assert_in_range(truth[user], value, value + row->max_error);
        assert_true(row->max_error <= got->max_error);
        listed[user] = true;
    }
    for (size_t user = 0; user < names; user++)
        assert_true(listed[user] || truth[user] <= got->max_error);
    free(listed);
}

static void assert_top_ten(struct top *top, struct top_query query, int64_t at_ms,
                           const int64_t *truth)
{
    query.limit = MILLION;
    struct top_report got = report(top, query, at_ms);
    double worst = 0;
    double worst_stated = 0;

    assert_within_error(&got, truth, MILLION, false);
    for (size_t i = 0; i < 10; i++) {
        int64_t real = truth[strtol(got.rows[i].name, NULL, 10)];
        size_t heavier = 0;

        for (size_t user = 0; user < MILLION; user++)
            heavier += truth[user] > real;
        assert_true(heavier < 10);
        worst = fmax(worst, (double)(real - got.rows[i].total) / (double)real);
        worst_stated = fmax(worst_stated, (double)got.rows[i].max_error / (double)real);
    }
    print_message("%s: short by at most %.2f%%, stated %.2f%%\n", type_table[query.type].name,
                  100 * worst, 100 * worst_stated);
    assert_true(worst <= 0.05);
    free(got.rows);
}

static void finds_the_top_ten_of_a_million(void **state)
{
    struct rng rng = rng_seeded(1);
    int64_t *numbers = test_allocated(calloc(MILLION, sizeof *numbers));
    int64_t *sizes = test_allocated(calloc(MILLION, sizeof *sizes));
    char name[16];

    for (int i = 0; i < MILLION; i++) {
        /* Zipf with exponent 1. Users differ in size, so the two rankings differ. */
        int user = (int)pow(MILLION, rng_fraction(&rng));
        int64_t bytes = rng_between(&rng, 1, INT64_C(64) << user % 11);

        snprintf(name, sizeof name, "%d", user);
        count((struct use){name, .work = reads(1, bytes), .at_ms = i / 20});
        numbers[user]++;
        sizes[user] += bytes;
    }
    assert_top_ten(*state, by_number, 50000, numbers);
    assert_top_ten(*state, (struct top_query){.type = TYPE_READ_SIZE, .window = TOP_DAY}, 50000,
                   sizes);
    free(numbers);
    free(sizes);
}

/* Long names fill a summary's bytes before its entries, and each measure has its own favourites. */
static void bounds_hold_for_unlike_measures_and_long_names(void **state)
{
    enum { NAMES = 40000, KINDS = 4 };
    static const enum work_field fields[] = {WORK_READS, WORK_WRITE_BYTES, WORK_HANDLER_MS};
    static const struct top_query queries[KINDS] = {{.type = TYPE_READ_NUMBER},
                                                    {.type = TYPE_WRITE_SIZE},
                                                    {.type = TYPE_HANDLER_USAGE},
                                                    {.by_refusals = true}};
    static int64_t truth[KINDS][NAMES];
    int64_t sums[KINDS] = {0};
    struct rng rng = rng_seeded(2);
    char name[NAME_MAX_BYTES + 1];

    for (int i = 0; i < 150000; i++) {
        int user = (int)rng_below(&rng, 1 + rng_below(&rng, NAMES));
        int kind = user % KINDS;
        int64_t amount = kind < 3 ? rng_between(&rng, 1, 1000) : 1;
        struct use use = {name, .at_ms = i / 10, .reason = kind < 3 ? REASON_NONE : REASON_NO_SLOT};

        snprintf(name, sizeof name, "%0*d", user % NAME_MAX_BYTES + 1, user);
        use.work.amounts[fields[kind % 3]] = amount;
        count(use);
        truth[kind][user] += amount;
        sums[kind] += amount;
    }
    for (int kind = 0; kind < KINDS; kind++) {
        struct top_query query = queries[kind];

        query.limit = NAMES;
        struct top_report got = report(*state, query, 15000);
        assert_in_range(got.max_error, 1, sums[kind] / 32);
        assert_within_error(&got, truth[kind], NAMES, query.by_refusals);
        free(got.rows);
    }
}

static void *count_many(void *unused)
{
    (void)unused;
    for (int i = 0; i < 10000; i++)
        count((struct use){"a", .work = reads(1, 0), .at_ms = i});
    return NULL;
}

static void threads_lose_nothing(void **state)
{
    pthread_t threads[3];

    for (size_t i = 0; i < COUNT_OF(threads); i++)
        assert_int_equal(pthread_create(&threads[i], NULL, count_many, *state), 0);
    for (size_t i = 0; i < COUNT_OF(threads); i++) {
        free(report(*state, by_number, 0).rows);
        pthread_join(threads[i], NULL);
    }

    struct top_report got = report(*state, by_number, 10000);
    assert_int_equal(got.rows[0].total, 30000);
    free(got.rows);
}

static void *check_once(void *unused)
{
    count((struct use){"a", .work = reads(1, 1000)});
    return unused;
}

static void a_settle_follows_its_check_from_another_thread(void **state)
{
    struct settlement refund = {
        .settled = true, .before = reads(1, 1000), .after = reads(1, 10), .names[LEVEL_USER] = "a"};
    pthread_t thread;

    count((struct use){"b", .work = reads(1, 5)});
    assert_int_equal(pthread_create(&thread, NULL, check_once, NULL), 0);
    pthread_join(thread, NULL);
    settle(refund, 0);
    count((struct use){"b", .work = reads(1, 1), .at_ms = 1000});
    assert_rows(*state, by_size, 1000, "a 10 10 0;b 6 5 0;");
}

static void a_merge_is_asked_for_once_and_may_never_come(void **state)
{
    for (int i = 0; i < 2000; i++)
        count((struct use){"a", .work = reads(1, 0)});
    assert_int_equal(merges_asked, 1);
    for (int i = 0; i < 20000; i++)
        count((struct use){"a", .work = reads(1, 0)});
    assert_rows(*state, by_number, 0, "a 22000 22000 0;");
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(totals_and_peaks_are_by_type),
        TEST(tables_are_told_apart_by_namespace),
        TEST(each_window_forgets_at_its_end),
        TEST(refusals_are_apart_and_peeks_are_nothing),
        TEST(totals_saturate),
        TEST(a_lease_counts_what_was_used),
        TEST(a_settle_corrects_the_count),
        TEST(ten_thousand_names_are_exact),
        TEST(finds_the_top_ten_of_a_million),
        TEST(bounds_hold_for_unlike_measures_and_long_names),
        TEST(threads_lose_nothing),
        TEST(a_settle_follows_its_check_from_another_thread),
        TEST(a_merge_is_asked_for_once_and_may_never_come),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
