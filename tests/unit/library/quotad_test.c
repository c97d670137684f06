#include "quota/library/quotad.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "tests/support/test.h"

#define MS INT64_C(1000000)

static struct quotad *quotad;
static struct quotad_error error;
static int64_t time_ns;

static int64_t read_time(void *context)
{
    return *(int64_t *)context;
}

static int open_handle(void **state)
{
    struct quotad_options options = QUOTAD_OPTIONS_INIT;
    (void)state;
    time_ns = INT64_C(1893456000000) * MS;
    options.clock = read_time;
    options.clock_context = &time_ns;
    options.max_signals = 1;
    options.max_buckets = 3;
    return quotad_create(&options, &quotad, NULL);
}

static int close_handle(void **state)
{
    (void)state;
    quotad_destroy(quotad);
    return 0;
}

static void set(const char *subject, struct quotad_limit limit)
{
    if (quotad_set_quota(quotad, subject, &limit, 1, &error) != QUOTAD_OK)
        test_abort("%s", error.message);
}

#define LIMIT(type, rate) ((struct quotad_limit)QUOTAD_LIMIT(type, rate))

static struct quotad_request request_of(const char *user)
{
    struct quotad_request request = QUOTAD_REQUEST_INIT;
    request.user = user;
    return request;
}

static struct quotad_answer ask(struct quotad_request request)
{
    struct quotad_answer answer = QUOTAD_ANSWER_INIT;
    if (quotad_check(quotad, &request, &answer, &error) != QUOTAD_OK)
        test_abort("%s", error.message);
    return answer;
}

static void assert_invalid(enum quotad_status status, const char *cause)
{
    assert_int_equal(status, QUOTAD_INVALID);
    assert_contains(error.message, cause);
}

static void a_limit_refuses_until_the_callers_clock_moves(void **state)
{
    struct quotad_request request = request_of("a/b");
    char subject[64];
    (void)state;
    request.table = "shop:orders";
    set("users/a%2Fb/namespaces/shop", LIMIT("request_number", "2req/sec"));
    assert_int_equal(ask(request).limit.remaining, 1);
    assert_null(ask(request).reason);

    struct quotad_answer answer = ask(request);
    assert_false(answer.allowed);
    assert_string_equal(answer.reason, "quota_exceeded");
    assert_int_equal(answer.retry_after_ms, 500);
    assert_string_equal(answer.limit.per, "sec");
    assert_int_equal(quotad_subject(&request, &answer.limit, subject, sizeof subject), 27);
    assert_string_equal(subject, "users/a%2Fb/namespaces/shop");
    assert_int_equal(quotad_subject(&request, &answer.limit, subject, 6), 27);
    assert_string_equal(subject, "users");
    assert_int_equal(quotad_subject(&request, &answer.shadow, NULL, 0), 0);

    time_ns += 499 * MS;
    assert_false(ask(request).allowed);
    time_ns += MS;
    assert_true(ask(request).allowed);
    time_ns = INT64_MIN;
    assert_false(ask(request).allowed);
    time_ns = INT64_MAX;
    assert_true(ask(request).allowed);

    assert_int_equal(quotad_set_quota(quotad, subject, NULL, 0, &error), QUOTAD_INVALID);
    assert_int_equal(quotad_set_quota(quotad, "users/a%2Fb/namespaces/shop", NULL, 0, NULL), 0);
    assert_null(ask(request).limit.type);
}

static void a_bad_limit_names_its_cause_and_changes_nothing(void **state)
{
    static const char *const rows[][3] = {
        {"request_number", "1/year", "limits[1]: unknown period"},
        {"reqs", "1/sec", "reqs"},
        {"read_size", "2M/sec", "repeated"},
        {"read_number", NULL, "rate is NULL"},
        {NULL, "1/sec", "type is NULL"},
        {"bypass", "1/sec", "no rate"},
        {"bypass", NULL, "bypass"},
        {"weight", "0", "from \"1\" to \"1000\""},
        {"plan", NULL, "named in rate"},
    };
    (void)state;
    set("users/*", LIMIT("request_number", "0/sec"));
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        const struct quotad_limit limits[] = {QUOTAD_LIMIT("read_size", "1M/sec"),
                                              QUOTAD_LIMIT(rows[i][0], rows[i][1])};
        assert_invalid(quotad_set_quota(quotad, "users/*", limits, 2, &error), rows[i][2]);
    }
    assert_string_equal(ask(request_of("a")).reason, "blocked");
    set("users/a", LIMIT("bypass", NULL));
    assert_true(ask(request_of("a")).allowed);
}

static void a_ticket_holds_a_slot_and_settles_its_real_cost(void **state)
{
    const struct quotad_limit limits[] = {QUOTAD_LIMIT("concurrency", "1"),
                                          QUOTAD_LIMIT("read_size", "1K/sec")};
    struct quotad_request request = request_of("a");
    struct quotad_report report = QUOTAD_REPORT_INIT;
    struct quotad_receipt receipt = QUOTAD_RECEIPT_INIT;
    (void)state;
    assert_int_equal(quotad_set_quota(quotad, "users/a", limits, 2, NULL), QUOTAD_OK);
    request.hold = 1;
    struct quotad_answer answer = ask(request);
    assert_true(answer.has_ticket);
    assert_int_equal(answer.read_bytes, 100);
    assert_string_equal(ask(request).reason, "no_slot");
    assert_null(ask(request).limit.per);

    report.ticket = answer.ticket;
    report.read_bytes = -2;
    assert_invalid(quotad_settle(quotad, &report, &receipt, &error), "read_bytes");
    report.read_bytes = 2048;
    report.unfinished = 1;
    assert_int_equal(quotad_settle(quotad, &report, &receipt, NULL), QUOTAD_OK);
    assert_true(receipt.settled);
    assert_int_equal(receipt.retry_after_ms, 1000);

    report.read_bytes = 0;
    report.unfinished = 0;
    assert_int_equal(quotad_settle(quotad, &report, NULL, NULL), QUOTAD_OK);
    assert_int_equal(ask(request).limit.remaining, 1024);
    assert_int_equal(quotad_settle(quotad, &report, &receipt, NULL), QUOTAD_OK);
    assert_false(receipt.settled);
}

static void a_signal_reduces_a_limit(void **state)
{
    struct quotad_limit limit = QUOTAD_LIMIT("background_number", "100/sec");
    struct quotad_request request = request_of("a");
    (void)state;
    limit.reduce_signal = "lag";
    limit.reduce_at = 50;
    assert_invalid(quotad_set_quota(quotad, "users/a", &limit, 1, &error), "reduce_to");
    limit.reduce_to = "7";
    set("users/a", limit);
    request.is_background = 1;
    request.mode = QUOTAD_PARTIAL;
    request.writes = 20;
    assert_int_equal(ask(request).granted, 20);

    assert_int_equal(quotad_signal(quotad, "lag", "node1", 60, NULL), QUOTAD_OK);
    struct quotad_answer answer = ask(request);
    assert_int_equal(answer.granted, 7);
    assert_int_equal(answer.reduced, 60);
    assert_invalid(quotad_signal(quotad, "lag", NULL, -1, &error), "value");
    assert_int_equal(quotad_signal(quotad, "one", NULL, 1, NULL), QUOTAD_OK);
    assert_int_equal(quotad_signal(quotad, "two", NULL, 1, NULL), QUOTAD_FULL);
}

static void a_limits_terms_and_the_settings_apply(void **state)
{
    struct quotad_limit limit = QUOTAD_LIMIT("request_number", "10/sec");
    struct quotad_settings settings = QUOTAD_SETTINGS_INIT;
    struct quotad_request request = request_of("a");
    (void)state;
    limit.burst = "1";
    limit.queue_ms = 100;
    limit.scope = "cluster";
    set("users/a", limit);
    assert_int_equal(ask(request).delay_ms, 0);
    request.server = "another";
    assert_int_equal(ask(request).delay_ms, 100);
    assert_false(ask(request).allowed);

    settings.enforcement = "observe";
    settings.exempt_namespaces = WORDS("free");
    assert_int_equal(quotad_set_settings(quotad, &settings, NULL), QUOTAD_OK);
    assert_string_equal(ask(request).shadow_reason, "quota_exceeded");
    request.name_space = "free";
    assert_null(ask(request).shadow_reason);
    settings.enforcement = "maybe";
    assert_invalid(quotad_set_settings(quotad, &settings, &error), "observe");

    limit = LIMIT("request_number", "0/sec");
    limit.shadow = 1;
    set("users/b", limit);
    assert_string_equal(ask(request_of("b")).shadow.type, "request_number");
}

static void upkeep_drops_idle_buckets_and_keeps_used_ones(void **state)
{
    (void)state;
    set("users/*", LIMIT("request_number", "1/min"));
    assert_false(ask(request_of("a")).overflow);
    assert_false(ask(request_of("b")).overflow);
    assert_false(ask(request_of("c")).overflow);
    time_ns += 30000 * MS;
    quotad_upkeep(quotad);
    assert_true(ask(request_of("d")).overflow);
    assert_false(ask(request_of("a")).allowed);
    time_ns += 600000 * MS;
    quotad_upkeep(quotad);
    assert_false(ask(request_of("d")).overflow);
}

static void a_batch_decides_in_order_around_an_invalid_request(void **state)
{
    struct quotad_request requests[100];
    struct quotad_answer answers[100] = {QUOTAD_ANSWER_INIT};
    (void)state;
    set("users/*", LIMIT("request_number", "70/sec"));
    for (size_t i = 0; i < COUNT_OF(requests); i++)
        requests[i] = request_of("a");
    requests[40].user = NULL;
    requests[99].mode = 4;
    assert_invalid(quotad_check_many(quotad, requests, answers, 100, &error), "requests[40]: user");
    for (size_t i = 0; i < COUNT_OF(answers); i++)
        assert_int_equal(answers[i].allowed, i != 40 && i <= 70);
    assert_string_equal(answers[40].reason, "invalid");
    assert_string_equal(answers[98].reason, "quota_exceeded");
    assert_int_equal(quotad_check_many(quotad, NULL, NULL, 0, NULL), QUOTAD_OK);
}

static void a_program_with_a_later_header_works_until_it_sets_a_new_field(void **state)
{
    struct {
        struct quotad_request known;
        int64_t added;
    } requests[2] = {{request_of("a"), 0}, {request_of("a"), 1}};
    struct {
        struct quotad_answer known;
        int64_t added;
    } answers[2] = {{QUOTAD_ANSWER_INIT, 5}, {QUOTAD_ANSWER_INIT, 5}};
    (void)state;
    requests[0].known.size = sizeof *requests;
    answers[0].known.size = sizeof *answers;
    assert_invalid(quotad_check_many(quotad, &requests->known, &answers->known, 2, &error),
                   "upgrade the library");
    assert_true(answers[0].known.allowed);
    assert_int_equal(answers[0].added, 0);
    assert_string_equal(answers[1].known.reason, "invalid");

    assert_invalid(
        quotad_check(quotad, &(struct quotad_request){.user = "a"}, &answers->known, &error),
        "start it from QUOTAD_REQUEST_INIT");
    assert_false(answers[0].known.allowed);
}

/* Programs have these compiled in. A new field gets a row, and no row ever changes. */
static void released_fields_stay_where_they_are(void **state)
{
    (void)state;
    assert_int_equal(offsetof(struct quotad_options, signal_ttl_ms), 88);
    assert_int_equal(offsetof(struct quotad_limit, shadow), 88);
    assert_int_equal(offsetof(struct quotad_settings, exceed_reserve_percent), 28);
    assert_int_equal(offsetof(struct quotad_request, hold), 124);
    assert_int_equal(offsetof(struct quotad_answer, overflow), 180);
    assert_int_equal(offsetof(struct quotad_report, timed_out), 76);
    assert_int_equal(offsetof(struct quotad_receipt, retry_after_ms), 16);
    assert_int_equal(sizeof(struct quotad_quote), 40);
    assert_int_equal(sizeof(struct quotad_error), 1024);
}

static void *ask_often(void *admitted)
{
    struct quotad_request request = request_of("a");
    for (int i = 0; i < 1000; i++) {
        struct quotad_answer answer = QUOTAD_ANSWER_INIT;
        (void)quotad_check(quotad, &request, &answer, NULL);
        *(int *)admitted += answer.allowed;
        quotad_upkeep(quotad);
    }
    return NULL;
}

static void threads_share_a_limit_exactly_on_the_systems_clock(void **state)
{
    struct quotad_options options = QUOTAD_OPTIONS_INIT;
    struct quotad_limit limit = QUOTAD_LIMIT("request_number", "1/day");
    pthread_t threads[2];
    int admitted[2] = {0};
    (void)state;
    quotad_destroy(quotad);
    options.max_tickets = -1;
    assert_invalid(quotad_create(&options, &quotad, &error), "max_tickets");
    assert_null(quotad);
    assert_int_equal(quotad_create(NULL, &quotad, NULL), QUOTAD_OK);

    limit.burst = "1500";
    set("users/a", limit);
    for (int i = 0; i < 2; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, ask_often, &admitted[i]), 0);
    for (int i = 0; i < 2; i++)
        pthread_join(threads[i], NULL);
    assert_int_equal(admitted[0] + admitted[1], 1500);
}

static void a_plan_reaches_its_holders_and_is_quoted(void **state)
{
    struct quotad_request request = request_of("a");
    char subject[32];
    (void)state;
    set("users/*", LIMIT("plan", "gold tier"));
    assert_null(ask(request).limit.type);
    set("plans/gold%20tier", LIMIT("request_number", "1/300s"));
    assert_true(ask(request).allowed);
    struct quotad_answer refusal = ask(request);
    assert_int_equal(refusal.retry_after_ms, 300000);

    /* The answer outlives the limit that it quotes. */
    assert_int_equal(quotad_set_quota(quotad, "plans/gold%20tier", NULL, 0, &error), QUOTAD_OK);
    quotad_subject(&request, &refusal.limit, subject, sizeof subject);
    assert_string_equal(subject, "plans/gold%20tier");
    assert_string_equal(refusal.limit.per, "5min");
    assert_true(ask(request).allowed);
}

static void a_month_ends_by_the_processs_zone_if_asked(void **state)
{
    struct quotad_options options = QUOTAD_OPTIONS_INIT;
    options.clock = read_time;
    options.clock_context = &time_ns;
    options.local_time = 1;
    assert_int_equal(setenv("TZ", "Asia/Tokyo", 1), 0); // NOLINT(concurrency-mt-unsafe)
    close_handle(state);
    assert_int_equal(quotad_create(&options, &quotad, &error), QUOTAD_OK);

    set("users/a", LIMIT("request_number", "1/month"));
    assert_true(ask(request_of("a")).allowed);
    assert_int_equal(ask(request_of("a")).retry_after_ms, (31 * 24 - 9) * INT64_C(3600000));
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, open_handle, close_handle)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_limit_refuses_until_the_callers_clock_moves),
        TEST(a_bad_limit_names_its_cause_and_changes_nothing),
        TEST(a_ticket_holds_a_slot_and_settles_its_real_cost),
        TEST(a_signal_reduces_a_limit),
        TEST(a_limits_terms_and_the_settings_apply),
        TEST(a_plan_reaches_its_holders_and_is_quoted),
        TEST(a_month_ends_by_the_processs_zone_if_asked),
        TEST(upkeep_drops_idle_buckets_and_keeps_used_ones),
        TEST(a_batch_decides_in_order_around_an_invalid_request),
        TEST(a_program_with_a_later_header_works_until_it_sets_a_new_field),
        TEST(released_fields_stay_where_they_are),
        TEST(threads_share_a_limit_exactly_on_the_systems_clock),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
