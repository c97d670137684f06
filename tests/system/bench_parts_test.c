/* The benchmark's arithmetic and its reading of replies, on which its figures rest. */
#include <signal.h>

#include "quota/base/instant.h"
#include "tests/bench/load.h"
#include "tests/support/instance.h"
#include "tests/support/wait.h"

#define ADMITTED "{\"allowed\":true,\"limit\":{}}"
#define REFUSED "{\"allowed\":false,\"reason\":\"quota_exceeded\",\"limit\":{}}"

static void percentiles_are_close_and_never_low(void **state)
{
    (void)state;
    for (int64_t unit = 1; unit < INT64_MAX / 1000; unit *= 7) {
        struct histogram histogram = {0};
        struct histogram odd = {0};
        for (int64_t i = 1; i <= 100; i++)
            histogram_add(i % 2 == 0 ? &histogram : &odd, i * unit);
        histogram_merge(&histogram, &odd);
        assert_int_equal(histogram.total, 100);
        assert_in_range(histogram_percentile(&histogram, 50), 50 * unit,
                        50 * unit + 50 * unit / 64);
        assert_in_range(histogram_percentile(&histogram, 99), 99 * unit,
                        99 * unit + 99 * unit / 64);
    }
}

static void a_spread_is_the_quartiles(void **state)
{
    (void)state;
    struct spread odd = spread_of((double[]){500, 1, 4, 2, 3}, 5);
    assert_true(odd.low == 2 && odd.median == 3 && odd.high == 4);
    assert_true(spread_of((double[]){2, 1}, 2).median == 1.5);
    assert_true(spread_of((double[]){7}, 1).high == 7);
}

static void only_whole_replies_and_real_verdicts_count(void **state)
{
    static const struct {
        const struct protocol *protocol;
        int status; /* 0 if it is not HTTP */
        const char *body;
        struct verdicts wanted;
    } replies[] = {
        {&protocol_quotad, 200, ADMITTED, {1, 0}},
        {&protocol_quotad, 429, REFUSED, {0, 1}},
        {&protocol_quotad, 200, "[" ADMITTED "," REFUSED "," ADMITTED "]", {2, 1}},
        {&protocol_quotad, 200, "[{\"allowed\":true},{\"error\":\"no user\"}]", {0, 0}},
        {&protocol_query, 200, "", {1, 0}},
        {&protocol_query, 429, "too many", {0, 1}},
        {&protocol_redis, 0, ":1\r\n", {1, 0}},
        {&protocol_redis, 0, ":0\r\n", {0, 1}},
        {&protocol_resp, 0, "*7\r\n:1\r\n:0\r\n:4\r\n:5\r\n_\r\n_\r\n_\r\n", {1, 0}},
        {&protocol_resp, 0, "*7\r\n:1\r\n:0\r\n_\r\n_\r\n_\r\n_\r\n_\r\n", {0, 0}},
        {&protocol_resp, 0, "*7\r\n:0\r\n:9\r\n:0\r\n:5\r\n$1\r\nq\r\n_\r\n_\r\n", {0, 1}},
    };

    (void)state;
    for (size_t i = 0; i < COUNT_OF(replies); i++) {
        const char *body = replies[i].body;
        char *reply = replies[i].status == 0
                          ? test_format("%s", body)
                          : test_format("HTTP/1.1 %d X\r\nContent-Length: %zu\r\n\r\n%s",
                                        replies[i].status, strlen(body), body);
        struct verdicts got = {0};
        for (size_t length = 1; length < strlen(reply); length++)
            assert_false(replies[i].protocol->read((struct text){reply, length}, &got));
        assert_true(replies[i].protocol->read(text_of(reply), &got));
        assert_int_equal(got.admitted, replies[i].wanted.admitted);
        assert_int_equal(got.refused, replies[i].wanted.refused);
        free(reply);
    }
}

/* With one connection, a load that timed requests from their sending would count one slow reply. */
static void a_paced_load_counts_every_request_that_a_stall_held_up(void **state)
{
    static const struct workload one_user = {{1, 1, 1}, .check_count = 1};
    static struct histogram latencies;
    (void)state;
    struct instance *server = instance_start(NULL);
    instance_set(server, "users/*", "{\"request_number\":\"1000000/sec\"}");
    struct load *load = load_create(&one_user, &protocol_quotad, 1, "");

    process_signal(server->process, SIGSTOP);
    struct pacer *pacer = pacer_start(load, server->url, 1, 100);
    wait_ms(400);
    process_signal(server->process, SIGCONT);
    pacer_turn(pacer, &latencies);
    struct verdicts verdicts = pacer_stop(pacer);
    assert_int_equal(verdicts.admitted, latencies.total);
    assert_true(latencies.total >= 40);
    assert_true(histogram_percentile(&latencies, 99) >= 300000000);
    load_destroy(load);
    instance_stop(server);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(percentiles_are_close_and_never_low),
        cmocka_unit_test(a_spread_is_the_quartiles),
        cmocka_unit_test(only_whole_replies_and_real_verdicts_count),
        cmocka_unit_test(a_paced_load_counts_every_request_that_a_stall_held_up),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
