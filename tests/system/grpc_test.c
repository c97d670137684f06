/* Envoy's rate limit service, frame by frame. tests/clients/ has a real Envoy. */
#include <signal.h>

#include "tests/support/endpoint.h"
#include "tests/support/folder.h"
#include "tests/support/grpc_client.h"
#include "tests/support/instance.h"
#include "tests/support/redis_server.h"
#include "tests/support/wait.h"

#define LISTEN "--listen", "grpc://127.0.0.1:0"

enum { OK = GRPC_CODE_OK, OVER = GRPC_CODE_OVER_LIMIT, SERVING = 1, NOT_SERVING = 2, MINUTE = 2 };
enum { INVALID = 3, NOT_FOUND = 5, DENIED = 7, EXHAUSTED = 8, UNIMPLEMENTED = 12 };
enum { UNAVAILABLE = 14, UNAUTHENTICATED = 16 };

static struct instance *start(const char *const *flags)
{
    return instance_start(&(struct instance_options){.flags = flags, .token = "root"});
}

static struct grpc_client *connect_to(struct instance *server, const char *token)
{
    return grpc_open(instance_endpoint(server, "grpc://"), token);
}

static struct grpc_outcome call(struct grpc_client *client, const char *path, const char *message)
{
    (void)grpc_send(client, path, text_of(message));
    return grpc_receive(client);
}

static void the_entries_of_all_descriptors_make_one_check(void **state)
{
    static const struct {
        const char *why, *descriptors;
        uint32_t hits;
        int code, statuses;
        int64_t amount, remaining, retry_after;
    } steps[] = {
        {"0 hits are 1", "user=a", 0, OK, 1, 10, 9, 0},
        {"other keys are ignored", "path=/x,user=a;reads=5", 2, OK, 2, 10, 7, 0},
        {"the first of two counts", "user=a;user=b", 1, OK, 2, 10, 6, 0},
        {"the tightest limit is quoted", "user=a;table=shop:t", 2, OK, 2, 2, 0, 0},
        {"one limit refuses for all", "user=a;table=shop:t", 1, OVER, 2, 2, 0, 30},
        {"and then none is charged", "user=a", 1, OK, 1, 10, 3, 0},
        {"a descriptor's own 0 charges nothing", "user=a,#=0", 5, OK, 1, 10, 2, 0},
        {"its own count replaces the request's", "user=a,#=2;x=y", 1, OK, 2, 10, 1, 0},
        {"the address stands in", "remote_address=::1", 1, OK, 1, 10, 9, 0},
        {"but a user comes first", "remote_address=::1;user=c", 3, OK, 2, 10, 7, 0},
        {"with neither it is anonymous", "path=/x", 1, OVER, 1, 0, 0, 0},
        {"as it is with no descriptor", "", 1, OVER, 0, 0, 0, 0},
        {"debt shows as nothing left", "user=d", 50, OK, 1, 10, 0, 0},
        {"an amount past 32 bits is cut down", "user=big", 1, OK, 1, UINT32_MAX, UINT32_MAX, 0},
        {"a wildcard is no name", "user=*", 1, OVER, 1, 0, 0, 0},
        {"nor is an empty one", "user=,remote_address=::1", 1, OVER, 1, 0, 0, 0},
        {"nor one that is not UTF-8", "user=\xff", 1, OVER, 1, 0, 0, 0},
        {"nor a table in another namespace", "user=e,table=a:t,namespace=b", 1, OVER, 1, 0, 0, 0},
    };
    struct instance *server = start(WORDS(LISTEN, "--manual-clock", INSTANCE_EPOCH));
    struct grpc_client *client = connect_to(server, NULL);

    (void)state;
    instance_set(server, "users/*", "{\"request_number\":\"10/min\"}");
    instance_set(server, "users/big", "{\"request_number\":\"9000000000/min\"}");
    instance_set(server, "users/anonymous", "{\"request_number\":\"0/min\"}");
    instance_set(server, "tables/shop:t", "{\"request_number\":\"2/min\"}");
    for (size_t i = 0; i < COUNT_OF(steps); i++) {
        struct grpc_outcome got = grpc_check(client, steps[i].descriptors, steps[i].hits);
        if (got.status != 0 || got.code != steps[i].code || got.statuses != steps[i].statuses ||
            got.amount != steps[i].amount || got.remaining != steps[i].remaining ||
            got.retry_after != steps[i].retry_after || (got.amount > 0 && got.unit != MINUTE))
            test_abort("%s: status %d, code %d, %d of %d left", steps[i].why, got.status, got.code,
                       (int)got.remaining, (int)got.amount);
    }
    assert_int_equal(instance_metric(server, "quotad_invalid_checks_total"), 4);
    grpc_close(client);
    instance_stop(server);
}

static void a_wrong_call_leaves_the_connection_usable_and_a_large_one_is_refused(void **state)
{
    static const char with_nul[] = "\x12\x0d\x0a\x0b\x0a\x04user\x12\x03"
                                   "a\0b";
    struct instance *server = start(WORDS(LISTEN));
    struct grpc_client *client = connect_to(server, NULL);
    char *long_name = test_format("user=%065536d", 0), many[2 * 65 + 1] = "";

    (void)state;
    assert_int_equal(call(client, GRPC_HEALTH_PATH, "").code, SERVING);
    assert_int_equal(call(client, GRPC_HEALTH_PATH, "\n\1x").status, NOT_FOUND);
    assert_int_equal(call(client, GRPC_HEALTH_PATH, long_name).status, EXHAUSTED);
    assert_int_equal(call(client, "/grpc.health.v1.Health/Watch", "").status, UNIMPLEMENTED);
    assert_int_equal(call(client, GRPC_RATE_LIMIT_PATH, "\x12\x7f").status, INVALID);
    (void)grpc_send(client, GRPC_RATE_LIMIT_PATH, (struct text){with_nul, sizeof with_nul - 1});
    assert_int_equal(grpc_receive(client).code, OVER);
    assert_int_equal(grpc_check(client, long_name, 1).code, OVER);
    for (size_t i = 0; i < 65; i++)
        stpcpy(many + 2 * i, "k;");
    assert_int_equal(grpc_check(client, many, 1).code, OVER);
    assert_int_equal(grpc_check(client, many + 2, 1).statuses, 64);
    grpc_use_token(client, long_name + 45000);
    assert_int_equal(grpc_check(client, "user=a", 1).status, EXHAUSTED);
    grpc_use_token(client, NULL);
    assert_int_equal(grpc_check(client, "user=a", 1).code, OK);

    process_signal(server->process, SIGTERM);
    assert_int_equal(grpc_receive(client).status, GRPC_GOAWAY);
    assert_int_equal(process_wait(server->process), 0);
    free(long_name);
    grpc_close(client);
    instance_kill(server);
}

static void each_call_is_admitted_by_its_own_token(void **state)
{
    static const struct {
        const char *token, *descriptors;
        int status, code;
    } steps[] = {
        {"calls", "user=a", 0, OK},
        {NULL, "user=a", UNAUTHENTICATED, 0},
        {"wrong", "user=a", UNAUTHENTICATED, 0},
        {"reads", "user=a", DENIED, 0},
        {"shops", "user=a,table=shop:t", 0, OK},
        {"shops", "user=a,table=bank:t", 0, OVER},
        {"calls", "user=a,table=bank:t", 0, OK},
    };
    const char *folder = folder_create();
    const char *tokens = folder_write(
        folder, "tokens", "r reader reads\nc caller calls\ns caller shops namespaces/shop\n");
    struct instance *server = start(WORDS(LISTEN, "--tokens", tokens));
    struct grpc_client *client = connect_to(server, NULL);

    (void)state;
    assert_int_equal(call(client, GRPC_HEALTH_PATH, "").code, SERVING);
    for (size_t i = 0; i < COUNT_OF(steps); i++) {
        grpc_use_token(client, steps[i].token);
        struct grpc_outcome got = grpc_check(client, steps[i].descriptors, 1);
        if (got.status != steps[i].status || got.code != steps[i].code)
            test_abort("step %zu got status %d and code %d: %s", i, got.status, got.code, got.why);
    }
    folder_write(folder, "tokens", "r reader reads\n");
    process_signal(server->process, SIGHUP);
    process_await(server->process, "is in force");
    assert_int_equal(grpc_check(client, "user=a", 1).status, UNAUTHENTICATED);
    grpc_close(client);
    instance_stop(server);
}

static void a_follower_with_no_quotas_yet_is_not_serving(void **state)
{
    char *primary = test_format("http://127.0.0.1:%d", endpoint_reserve_port());
    struct instance *server = start(WORDS(LISTEN, "--primary", primary));
    struct grpc_client *client = connect_to(server, NULL);

    (void)state;
    assert_int_equal(call(client, GRPC_HEALTH_PATH, "").code, NOT_SERVING);
    assert_int_equal(grpc_check(client, "user=a", 1).status, UNAVAILABLE);
    grpc_close(client);
    free(primary);
    instance_stop(server);
}

/* The delay outlasts --request-timeout, which is only for the client's own slowness. */
static void a_queued_call_sits_out_its_delay_and_holds_up_no_other(void **state)
{
    struct instance *server =
        start(WORDS(LISTEN, "--manual-clock", INSTANCE_EPOCH, "--request-timeout", "600ms"));
    struct grpc_client *client = connect_to(server, NULL);

    (void)state;
    instance_set(server, "users/a",
                 "{\"request_number\":{\"amount\":1,\"per\":\"sec\",\"queue_ms\":5000}}");
    assert_int_equal(grpc_check(client, "user=a", 1).code, OK);
    int64_t began_ms = wait_now_ms();
    uint32_t queued = grpc_send_check(client, "user=a", 1);
    grpc_cancel(client, grpc_send_check(client, "user=a", 1));
    (void)grpc_send_check(client, "user=a", 1);
    uint32_t other = grpc_send_check(client, "user=b", 1);
    assert_int_equal(grpc_receive(client).stream, other);
    struct grpc_outcome got = grpc_receive(client);
    assert_true(got.stream == queued && got.code == OK && wait_now_ms() - began_ms >= 1000);
    grpc_close(client);
    instance_stop(server);
}

static void a_call_that_waits_for_a_lease_holds_up_no_other(void **state)
{
    struct redis_server redis = redis_server_create();
    redis_server_start(&redis, "");
    struct instance *server = start(WORDS(LISTEN, "--redis", redis.url, "--redis-timeout", "10s"));
    struct grpc_client *client = connect_to(server, NULL), *gone = connect_to(server, NULL);

    (void)state;
    instance_set(server, "users/*",
                 "{\"request_number\":{\"amount\":2,\"per\":\"day\",\"scope\":\"cluster\"}}");
    instance_set(server, "users/local", "{\"request_number\":\"9/day\"}");
    WAIT_UNTIL(field_boolean(instance_get(server, "/v1/status")->json, "redis.up"));
    process_signal(redis.process, SIGSTOP);
    (void)grpc_send_check(gone, "user=gone", 1);
    assert_int_equal(grpc_check(gone, "user=local", 1).remaining, 8);
    grpc_close(gone);
    uint32_t waiting = grpc_send_check(client, "user=a", 1);
    grpc_cancel(client, grpc_send_check(client, "user=a", 1));
    assert_int_equal(grpc_check(client, "user=local", 1).remaining, 7);
    process_signal(redis.process, SIGCONT);
    struct grpc_outcome got = grpc_receive(client);
    assert_true(got.stream == waiting && got.code == OK && got.remaining == 1);
    assert_int_equal(grpc_check(client, "user=a", 1).code, OK);
    assert_int_equal(grpc_check(client, "user=a", 1).code, OVER);
    grpc_close(client);
    instance_stop(server);
    redis_server_kill(&redis);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_entries_of_all_descriptors_make_one_check),
        cmocka_unit_test(a_wrong_call_leaves_the_connection_usable_and_a_large_one_is_refused),
        cmocka_unit_test(each_call_is_admitted_by_its_own_token),
        cmocka_unit_test(a_follower_with_no_quotas_yet_is_not_serving),
        cmocka_unit_test(a_queued_call_sits_out_its_delay_and_holds_up_no_other),
        cmocka_unit_test(a_call_that_waits_for_a_lease_holds_up_no_other),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
