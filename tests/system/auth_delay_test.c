/* /v1/auth sits out a queue's delay, which needs real time. */
#include "tests/support/wait.h"
#include "tests/system/lease_fixture.h"

#define ASK "/v1/auth?user=a"
#define QUEUE(rate) "{\"request_number\":{" rate ",\"burst\":1,\"queue_ms\":7200000}}"

/* One thread, so that a delay which held it up would show. */
static struct instance *start_with_queue(const char *limits)
{
    struct instance *server = instance_start(&(struct instance_options){
        .flags = WORDS("--manual-clock", INSTANCE_EPOCH, "--threads", "1")});
    instance_set(server, "users/a", limits);
    client_expect(server->client, 204, "GET", ASK, NULL);
    return server;
}

static struct client *join_queue(struct instance *server)
{
    struct client *client = client_open(server->url);
    int64_t balance = field_integer(instance_get(server, "/v1/usage")->json, "usage.0.balance");
    assert_true(client_send(client, "POST", ASK, "body", 4));
    WAIT_UNTIL(field_integer(instance_get(server, "/v1/usage")->json, "usage.0.balance") < balance);
    return client;
}

static void each_waits_its_turn_and_keeps_its_connection(void **state)
{
    struct instance *server = start_with_queue(QUEUE("\"amount\":100,\"per\":\"min\""));
    int64_t began_ms = wait_now_ms();
    struct client *first = join_queue(server);
    struct client *second = join_queue(server);

    (void)state;
    assert_int_equal(client_receive(first)->status, 204);
    assert_true(wait_now_ms() - began_ms >= 600);
    assert_int_equal(client_receive(second)->status, 204);
    assert_true(wait_now_ms() - began_ms >= 1200);
    assert_string_equal(client_header(second, "X-RateLimit-Reset"), "1");
    client_expect(second, 204, "GET", "/v1/auth?user=b", NULL);
    client_close(first);
    client_close(second);
    instance_stop(server);
}

static void a_long_delay_ends_with_its_client_or_the_server(void **state)
{
    struct instance *server = start_with_queue(QUEUE("\"amount\":1,\"per\":\"hour\""));
    struct client *staying = join_queue(server);

    (void)state;
    client_close(join_queue(server));
    WAIT_UNTIL(instance_metric(server, "quotad_connections") == 2);
    assert_false(client_is_readable(staying, 0));
    instance_stop(server);
    assert_int_equal(client_receive(staying)->status, 503);
    client_close(staying);
}

/* The first check on a follower waits for its lease, and only then learns that it is queued. */
static void a_delay_may_follow_the_wait_for_a_lease(void **state)
{
    struct redis_server redis = redis_server_create();

    (void)state;
    redis_server_start(&redis, "");
    start_nodes(redis.url, PATIENT);
    await_redis(true);
    fleet_write(&fleet, "PUT", "/v1/quotas/users/a",
                "{\"limits\":" QUEUE("\"amount\":1,\"per\":\"sec\",\"scope\":\"cluster\"") "}");
    int64_t began_ms = wait_now_ms();
    client_expect(nodes[0]->server->client, 204, "GET", ASK, NULL);
    client_add_header(nodes[1]->server->client, "X-User", "a");
    client_expect(nodes[1]->server->client, 204, "GET", "/v1/auth?user_header=X-User", NULL);
    assert_true(wait_now_ms() - began_ms >= 900);
    redis_server_kill(&redis);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_waits_its_turn_and_keeps_its_connection),
        cmocka_unit_test(a_long_delay_ends_with_its_client_or_the_server),
        OWN_FLEET_TEST(a_delay_may_follow_the_wait_for_a_lease),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
