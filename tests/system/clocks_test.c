/* A system clock that is wrong, or is stepped while the server runs. libfaketime gives the server a
 * clock of its own, so the machine's is not touched. */
#include <glob.h>
#include <stdio.h>
#include <time.h>

#include "quota/base/instant.h"
#include "tests/support/folder.h"
#include "tests/support/instance.h"
#include "tests/support/wait.h"

#define HOUR_S INT64_C(3600)
#define DAY_S (24 * HOUR_S)
#define FIXED_DAY "{\"request_number\":{\"amount\":100,\"per\":\"day\",\"window\":\"fixed\"}}"
#define SMOOTH_DAY "{\"request_number\":\"100/day\"}"
#define BLOCK "{\"override\":{\"limits\":{\"request_number\":\"0/sec\"},\"for\":\"15m\"}}"

static const char *folder;
static struct instance *server;
static int64_t noon_s; /* the offset that makes it noon, far from any daily boundary */

static void set_offset(int64_t seconds)
{
    char *text = test_format("%+lld\n", (long long)seconds);
    assert_int_equal(rename(folder_write(folder, "next", text), folder_path(folder, "offset")), 0);
    free(text);
}

static void start(void)
{
    glob_t found;
    if (glob("/usr/lib/*/faketime/libfaketimeMT.so.1", 0, NULL, &found) != 0)
        test_abort("install faketime");
    char *preload = test_format("LD_PRELOAD=%s", found.gl_pathv[0]);
    char *file = test_format("FAKETIME_TIMESTAMP_FILE=%s/offset", folder);
    server = instance_start(&(struct instance_options){
        .data = folder_path(folder, "data"),
        .environment = WORDS(preload, file, "FAKETIME_NO_CACHE=1", "FAKETIME_DONT_FAKE_MONOTONIC=1",
                             "ASAN_OPTIONS=verify_asan_link_order=0")});
    free(file);
    free(preload);
    globfree(&found);
}

static void stop(void)
{
    struct instance *stopping = server;
    server = NULL;
    instance_stop(stopping);
}

static int prepare(void **state)
{
    (void)state;
    folder = folder_create();
    noon_s = 12 * HOUR_S - time(NULL) % DAY_S;
    set_offset(noon_s);
    return 0;
}

static int clean_up(void **state)
{
    (void)state;
    if (server != NULL)
        stop();
    return 0;
}

static int64_t instant_s(const json_t *reply, const char *field)
{
    int64_t ms = 0;
    struct quota_error err;
    assert_int_equal(instant_parse(text_of(field_string(reply, field)), &ms, &err), QUOTA_OK);
    return ms / 1000;
}

/* The server's time, as the end of a new override shows it. */
static bool keeps_offset(int64_t seconds)
{
    const json_t *reply =
        client_expect(server->client, 200, "PATCH", "/v1/quotas/users/probe", BLOCK)->json;
    return llabs(instant_s(reply, "override.until") - 15 * 60 - time(NULL) - seconds) < 30;
}

static void step_to(int64_t seconds)
{
    set_offset(seconds);
    WAIT_UNTIL(keeps_offset(seconds));
}

static int64_t admitted(void)
{
    const struct client_reply *reply =
        instance_check(server, "{\"user\":\"alice\",\"reads\":200,\"mode\":\"partial\"}");
    return reply->status == 200 ? field_integer(reply->json, "granted") : 0;
}

static int64_t wait_s(const char *check)
{
    return field_integer(instance_check(server, check)->json, "retry_after_ms") / 1000;
}

static void instants_follow_a_clock_that_is_corrected_after_the_start(void **state)
{
    (void)state;
    set_offset(noon_s - HOUR_S);
    start();
    instance_set(server, "users/alice", FIXED_DAY);
    assert_int_equal(admitted(), 100);
    client_expect(server->client, 200, "PATCH", "/v1/quotas/users/early", BLOCK);

    step_to(noon_s);
    client_expect(server->client, 200, "PATCH", "/v1/quotas/users/late", BLOCK);
    int64_t audited_s =
        instant_s(instance_get(server, "/v1/audit?order=desc")->json, "entries.0.time");
    assert_true(llabs(audited_s - time(NULL) - noon_s) < 60);
    assert_in_range(wait_s("{\"user\":\"late\"}"), 14 * 60, 15 * 60);
    assert_int_equal(instance_check(server, "{\"user\":\"early\"}")->status, 200);
    assert_in_range(wait_s("{\"user\":\"alice\"}"), 12 * HOUR_S - 120, 12 * HOUR_S);
}

static void no_step_refills_a_smooth_bucket_even_after_a_restart(void **state)
{
    static const int64_t offsets_s[] = {DAY_S, -DAY_S, 0, 3 * DAY_S};
    (void)state;
    start();
    instance_set(server, "users/alice", SMOOTH_DAY);
    assert_int_equal(admitted(), 100);
    stop();
    start();
    for (size_t i = 0; i < COUNT_OF(offsets_s); i++) {
        step_to(noon_s + offsets_s[i]);
        assert_int_equal(admitted(), 0);
        assert_in_range(wait_s("{\"user\":\"alice\"}"), 864 - 120, 864);
    }
    stop();
    start();
    assert_int_equal(admitted(), 0);
}

static void a_step_back_does_not_stop_refill(void **state)
{
    (void)state;
    start();
    instance_set(server, "users/alice",
                 "{\"request_number\":{\"amount\":100,\"per\":\"sec\",\"window\":\"fixed\"},"
                 "\"read_number\":\"100/sec\"}");
    assert_int_equal(admitted(), 100);
    step_to(noon_s - DAY_S);
    for (int window = 0; window < 2; window++)
        WAIT_UNTIL(admitted() > 0);
}

static void after_a_step_back_a_window_opens_at_its_boundary_or_within_a_period(void **state)
{
    (void)state;
    start();
    instance_set(server, "users/alice", FIXED_DAY);
    assert_int_equal(admitted(), 100);

    step_to(noon_s - HOUR_S);
    assert_in_range(wait_s("{\"user\":\"alice\"}"), 13 * HOUR_S - 120, 13 * HOUR_S);
    step_to(noon_s - 3 * DAY_S);
    assert_in_range(wait_s("{\"user\":\"alice\"}"), DAY_S - 120, DAY_S);
    assert_int_equal(admitted(), 0);
}

static void a_step_back_that_is_put_right_opens_no_window(void **state)
{
    (void)state;
    start();
    instance_set(server, "users/alice", FIXED_DAY);
    assert_int_equal(admitted(), 100);
    step_to(noon_s - 3 * DAY_S);
    step_to(noon_s);
    assert_int_equal(admitted(), 0);
    assert_in_range(wait_s("{\"user\":\"alice\"}"), 12 * HOUR_S - 120, 12 * HOUR_S);
}

static void a_clock_that_was_behind_at_one_start_gives_nothing_at_the_next(void **state)
{
    static const char *const limits[] = {FIXED_DAY, SMOOTH_DAY};
    static const int64_t offsets_s[] = {-DAY_S, 600};

    for (size_t i = 0; i < COUNT_OF(limits); i++) {
        prepare(state);
        start();
        instance_set(server, "users/alice", limits[i]);
        assert_int_equal(admitted(), 100);
        stop();
        for (size_t j = 0; j < COUNT_OF(offsets_s); j++) {
            set_offset(noon_s + offsets_s[j]);
            start();
            assert_int_equal(admitted(), 0);
            stop();
        }
    }
}

#define CLOCK_TEST(test) cmocka_unit_test_setup_teardown(test, prepare, clean_up)

int main(void)
{
    const struct CMUnitTest tests[] = {
        CLOCK_TEST(instants_follow_a_clock_that_is_corrected_after_the_start),
        CLOCK_TEST(no_step_refills_a_smooth_bucket_even_after_a_restart),
        CLOCK_TEST(a_step_back_does_not_stop_refill),
        CLOCK_TEST(after_a_step_back_a_window_opens_at_its_boundary_or_within_a_period),
        CLOCK_TEST(a_step_back_that_is_put_right_opens_no_window),
        CLOCK_TEST(a_clock_that_was_behind_at_one_start_gives_nothing_at_the_next),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
