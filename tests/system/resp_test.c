/* RESP, byte by byte. tests/clients/ has the stock clients. */
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>

#include "tests/support/endpoint.h"
#include "tests/support/folder.h"
#include "tests/support/instance.h"
#include "tests/support/redis_server.h"
#include "tests/support/resp_client.h"
#include "tests/support/wait.h"

#define LISTEN "--listen", "redis://127.0.0.1:0"
#define UNLIMITED "[1,0,nil,nil,nil,nil,nil]"

static struct instance *start(const char *const *flags)
{
    return instance_start(&(struct instance_options){.flags = flags, .token = "root"});
}

static struct resp_client *connect_to(struct instance *server)
{
    return resp_open(instance_endpoint(server, "redis://"));
}

struct exchange {
    const char *command, *reply; /* a reply that ends in a space or `,` need only start so */
};

static void assert_reply(const char *command, const char *got, const char *wanted)
{
    size_t length = strlen(wanted);
    if (strncmp(got, wanted, strchr(" ,", wanted[length - 1]) != NULL ? length : SIZE_MAX) != 0)
        test_abort("%s got %s, not %s", command, got, wanted);
}

static void play(struct resp_client *client, const struct exchange *exchanges, size_t count)
{
    for (size_t i = 0; i < count; i++)
        assert_reply(exchanges[i].command, resp_call(client, "%s", exchanges[i].command),
                     exchanges[i].reply);
}

static const struct exchange tour[] = {
    {"QUOTA.CHECK nobody", UNLIMITED},
    {"quota.check a READS 2 Table shop:t", "[1,0,3,5,nil,nil,nil]"},
    {"QUOTA.CHECK a mode PEEK", "[1,0,2,5,nil,nil,nil]"},
    {"GET a", "-ERR unknown command 'GET': "},
    {"QUOTA.CHECK", "-ERR wrong number of arguments: write QUOTA.CHECK user [FIELD value]..."},
    {"QUOTA.CHECK a read 1", "-ERR a check has no field 'read'"},
    {"QUOTA.CHECK a reads", "-ERR reads needs a value"},
    {"QUOTA.CHECK a user b", "-ERR user is given twice"},
    {"QUOTA.CHECK a reads -1", "-ERR reads must be a whole number "},
    {"QUOTA.CHECK a hold maybe", "-ERR hold must be true, "},
    {"QUOTA.CHECK ", "-ERR "},
    {"QUOTA.CHECK a\r\n+OK", "-ERR "},
    {"QUOTA.CHECK a x\r\n+OK 1", "-ERR a check has no field "},
    {"QUOTA.CHECK a reads 9 mode partial", "[1,0,0,5,nil,nil,3]"},
    {"QUOTA.CHECK a", "[0,12000,0,5,quota_exceeded,nil,nil]"},
    {"QUOTA.CHECK a mode force", "[1,0,-1,5,nil,nil,nil]"},
    {"QUOTA.CHECK blocked", "[0,nil,0,0,blocked,nil,nil]"},
    {"QUOTA.SETTLE no-such-ticket", "[0,0]"},
    {"QUOTA.SIGNAL lag 7", "7"},
    {"QUOTA.SIGNAL lag 3 other", "7"},
    {"QUOTA.SIGNAL lag much", "-ERR value must be a whole number "},
    {"AUTH anything", "OK"},
    {"SELECT 0", "OK"},
    {"CLIENT SETINFO lib-name x", "OK"},
    {"CLIENT TRACKING on", "-ERR unknown subcommand 'TRACKING'"},
    {"EXEC", "-ERR EXEC without MULTI"},
    {"MULTI", "OK"},
    {"QUOTA.CHECK b", "QUEUED"},
    {"GET b", "-ERR unknown "},
    {"EXEC", "-EXECABORT "},
    {"MULTI", "OK"},
    {"QUOTA.CHECK b", "QUEUED"},
    {"DISCARD", "OK"},
    {"MULTI", "OK"},
    {"QUOTA.CHECK b", "QUEUED"},
    {"PING", "QUEUED"},
    {"QUOTA.CHECK b x y", "QUEUED"},
    {"QUOTA.CHECK b", "QUEUED"},
    {"EXEC", "[[1,0,4,5,nil,nil,nil],PONG,-ERR a check has no field 'x',[1,0,3,5,nil,nil,nil]]"},
    {"HELLO 4", "-NOPROTO "},
    {"HELLO", "[server,quotad,"},
    {"HELLO 3 SETNAME me", "{server,quotad,"},
    {"QUOTA.CHECK nobody", "[1,0,null,null,null,null,null]"},
    {"QUIT", "OK"},
};

/* Each way of sending the tour has a server of its own, and must get the same replies. */
static void commands_are_answered_alike_singly_in_a_pipeline_and_a_byte_at_a_time(void **state)
{
    (void)state;
    for (int way = 0; way < 3; way++) {
        struct instance *server = start(WORDS(LISTEN, "--manual-clock", INSTANCE_EPOCH));
        struct resp_client *client = connect_to(server);
        char all[4096] = "", *end = all;

        instance_set(server, "users/a", "{\"request_number\":\"5/min\"}");
        instance_set(server, "users/b", "{\"request_number\":\"5/min\"}");
        instance_set(server, "users/blocked", "{\"request_number\":\"0/min\"}");
        for (size_t i = 0; i < COUNT_OF(tour); i++)
            end = stpcpy(stpcpy(end, tour[i].command), "|");
        char *bytes = resp_encode(all);
        if (way == 0)
            play(client, tour, COUNT_OF(tour));
        if (way == 1)
            assert_true(resp_send_raw(client, bytes));
        for (const char *at = bytes; way == 2 && *at != '\0'; at++) {
            assert_true(resp_send_raw(client, (char[]){*at, '\0'}));
            instance_get(server, "/healthz"); /* which gives the server time to read it */
        }
        for (size_t i = 0; way > 0 && i < COUNT_OF(tour); i++)
            assert_reply(tour[i].command, resp_receive(client), tour[i].reply);
        assert_string_equal(resp_receive(client), "(closed)");
        assert_int_equal(instance_metric(server, "quotad_invalid_checks_total"), 9);
        free(bytes);
        resp_close(client);
        instance_stop(server);
    }
}

static void a_ticket_holds_a_slot_until_it_is_settled_on_a_unix_socket(void **state)
{
    char *listen = test_format("redis+unix:%s/resp", folder_create());
    struct instance *server = start(WORDS("--listen", listen));
    struct resp_client *client = resp_open(instance_endpoint(server, "redis+"));
    char ticket[33];

    (void)state;
    instance_set(server, "users/a", "{\"concurrency\":1}");
    assert_int_equal(
        sscanf(resp_call(client, "QUOTA.CHECK a hold 1"), "[1,0,nil,nil,nil,%32[0-9a-f]", ticket),
        1);
    assert_string_equal(resp_call(client, "QUOTA.CHECK a hold true"),
                        "[0,100,0,1,no_slot,nil,nil]");
    assert_string_equal(resp_call(client, "QUOTA.SETTLE %s final 0", ticket), "[1,0]");
    assert_string_equal(resp_call(client, "QUOTA.SETTLE %s read_bytes 5", ticket), "[1,0]");
    assert_string_equal(resp_call(client, "QUOTA.SETTLE %s", ticket), "[0,0]");
    assert_true(resp_send_raw(client, "\r\nquota.check  a\treads 1\nPING\r\n"));
    shutdown(resp_socket(client), SHUT_WR);
    assert_string_equal(resp_receive(client), UNLIMITED);
    assert_string_equal(resp_receive(client), "PONG");
    assert_string_equal(resp_receive(client), "(closed)");
    resp_close(client);
    free(listen);
    instance_stop(server);
}

static void what_is_not_resp_or_is_too_large_ends_the_connection_and_runs_nothing(void **state)
{
    static const struct exchange openings[] = {
        {"POST / HTTP/1.1\r\nHost: localhost\r\nContent-Length: 16\r\n\r\n", "not HTTP"},
        {"GET /?x HTTP/1.1\r\n", "not HTTP"},
        {"QUOTA.CHECK /a HTTP/1.1\r\n", "not HTTP"},
        {"\x16\x03\x01\n", "without TLS"},
        {"QUOTA.CHECK \"a b\"\r\n", "no quotes"},
        {"*1\r\n:1\r\n", "array of bulk strings"},
        {"*1\r\n$-1\r\n", "array of bulk strings"},
        {"*1\r\n$2\r\nPING\r\n", "array of bulk strings"},
        {"*1025\r\n", "at most 1024 words"},
        {"*2\r\n$11\r\nQUOTA.CHECK\r\n$65536\r\n", "64 KiB"},
    };
    struct instance *server = start(WORDS(LISTEN));

    (void)state;
    instance_set(server, "users/a", "{\"request_number\":\"5/day\"}");
    for (size_t i = 0; i < COUNT_OF(openings); i++) {
        struct resp_client *client = connect_to(server);
        char *bytes = test_format("%s\r\nQUOTA.CHECK a\r\n", openings[i].command);
        assert_true(resp_send_raw(client, bytes));
        assert_contains(resp_receive(client), openings[i].reply);
        assert_string_equal(resp_receive(client), "(closed)");
        free(bytes);
        resp_close(client);
    }
    assert_field(instance_check(server, "{\"user\":\"a\"}")->json, "limit.remaining", "4");
    instance_stop(server);
}

static void tokens_roles_and_scopes_hold_and_a_reread_applies_to_open_connections(void **state)
{
    static const struct exchange exchanges[] = {
        {"QUOTA.CHECK a", "-NOAUTH "},
        {"QUOTA.SETTLE x", "-NOAUTH "},
        {"QUOTA.SIGNAL lag 1", "-NOAUTH "},
        {"PING", "-NOAUTH "},
        {"MULTI", "-NOAUTH "},
        {"HELLO 3", "-NOAUTH "},
        {"AUTH wrong", "-WRONGPASS "},
        {"AUTH ", "-WRONGPASS "},
        {"HELLO 3 AUTH default wrong", "-WRONGPASS "},
        {"AUTH reads", "OK"},
        {"PING", "PONG"},
        {"QUOTA.CHECK a", "-NOPERM the token r has the role reader, "},
        {"QUOTA.SIGNAL lag 1", "-NOPERM "},
        {"AUTH anyone shops", "OK"},
        {"QUOTA.CHECK a table shop:t", UNLIMITED},
        {"QUOTA.CHECK a table bank:t", "-NOPERM the check is outside "},
        {"QUOTA.SIGNAL lag 1", "-NOPERM "},
        {"HELLO 2 AUTH default calls", "[server,"},
        {"AUTH wrong", "-WRONGPASS "},
        {"QUOTA.CHECK a", UNLIMITED},
    };
    const char *folder = folder_create();
    const char *tokens = folder_write(folder, "tokens",
                                      "a admin root\nr reader reads\nc caller calls\n"
                                      "s caller shops namespaces/shop\n");
    struct instance *server = start(WORDS(LISTEN, "--tokens", tokens));
    struct resp_client *client = connect_to(server), *scoped = connect_to(server);
    char ticket[33];

    (void)state;
    play(client, exchanges, COUNT_OF(exchanges));
    assert_int_equal(
        sscanf(resp_call(client, "QUOTA.CHECK a hold 1"), "[1,0,nil,nil,nil,%32[0-9a-f]", ticket),
        1);
    assert_string_equal(resp_call(scoped, "AUTH shops"), "OK");
    assert_string_equal(resp_call(scoped, "QUOTA.SETTLE %s", ticket), "[0,0]");

    folder_write(folder, "tokens", "a admin root\ns caller shops namespaces/bank\n");
    process_signal(server->process, SIGHUP);
    process_await(server->process, "is in force");
    assert_contains(resp_call(client, "QUOTA.CHECK a"), "-NOAUTH the token is no longer");
    assert_contains(resp_call(scoped, "QUOTA.CHECK a table shop:t"), "-NOPERM");
    assert_string_equal(resp_call(scoped, "QUOTA.CHECK a table bank:t"), UNLIMITED);
    assert_lacks(process_errors(server->process), "wrong");
    resp_close(client);
    resp_close(scoped);
    instance_stop(server);
}

static void beyond_loopback_every_protocol_needs_tokens(void **state)
{
    (void)state;
    for (const char *const *at = WORDS("redis://:0", "grpc://0.0.0.0:0"); *at != NULL; at++) {
        struct process *process = instance_spawn(&(struct instance_options){.listen = *at});
        assert_int_equal(process_wait(process), 1);
        assert_contains(process_errors(process), "give --tokens FILE");
        process_free(process);
    }
}

static void a_follower_with_no_quotas_yet_decides_nothing(void **state)
{
    char *primary = test_format("http://127.0.0.1:%d", endpoint_reserve_port());
    struct instance *server =
        instance_start(&(struct instance_options){.flags = WORDS(LISTEN, "--primary", primary)});
    struct resp_client *client = connect_to(server);

    (void)state;
    assert_contains(resp_call(client, "QUOTA.CHECK a"), "-LOADING ");
    resp_close(client);
    free(primary);
    instance_stop(server);
}

static void replies_stay_in_order_while_a_check_waits_for_a_lease(void **state)
{
    struct redis_server redis = redis_server_create();
    redis_server_start(&redis, "");
    struct instance *server =
        start(WORDS(LISTEN, "--redis", redis.url, "--redis-timeout", "10s", "--threads", "1"));
    struct resp_client *client = connect_to(server), *other = connect_to(server);
    struct resp_client *gone = connect_to(server);

    (void)state;
    instance_set(server, "users/*",
                 "{\"request_number\":{\"amount\":2,\"per\":\"day\",\"scope\":\"cluster\"}}");
    instance_set(server, "users/local", "{\"request_number\":\"9/day\"}");
    WAIT_UNTIL(field_boolean(instance_get(server, "/v1/status")->json, "redis.up"));
    process_signal(redis.process, SIGSTOP);
    assert_true(resp_send(gone, "QUOTA.CHECK gone"));
    resp_close(gone);
    assert_true(resp_send(client, "QUOTA.CHECK local|QUOTA.CHECK a|QUOTA.CHECK a x|ECHO one|MULTI|"
                                  "QUOTA.CHECK local|QUOTA.CHECK b|EXEC|QUOTA.CHECK a"));
    assert_string_equal(resp_receive(client), "[1,0,8,9,nil,nil,nil]");
    assert_true(resp_send(client, "QUOTA.CHECK a|ECHO two"));
    assert_string_equal(resp_call(other, "QUOTA.CHECK local"), "[1,0,7,9,nil,nil,nil]");
    process_signal(redis.process, SIGCONT);
    for (const char *const *reply = WORDS("[1,0,1,2,nil,nil,nil]", "-ERR ", "one", "OK", "QUEUED",
                                          "QUEUED", "[[1,0,6,9,nil,nil,nil],[1,0,1,2,nil,nil,nil]]",
                                          "[1,0,0,2,nil,nil,nil]", "[0,", "two");
         *reply != NULL; reply++)
        assert_reply("the pipeline", resp_receive(client), *reply);
    resp_close(client);
    resp_close(other);
    instance_stop(server);
    redis_server_kill(&redis);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(commands_are_answered_alike_singly_in_a_pipeline_and_a_byte_at_a_time),
        cmocka_unit_test(a_ticket_holds_a_slot_until_it_is_settled_on_a_unix_socket),
        cmocka_unit_test(what_is_not_resp_or_is_too_large_ends_the_connection_and_runs_nothing),
        cmocka_unit_test(tokens_roles_and_scopes_hold_and_a_reread_applies_to_open_connections),
        cmocka_unit_test(beyond_loopback_every_protocol_needs_tokens),
        cmocka_unit_test(a_follower_with_no_quotas_yet_decides_nothing),
        cmocka_unit_test(replies_stay_in_order_while_a_check_waits_for_a_lease),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
