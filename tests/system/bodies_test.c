/* How requests are framed, and the limits on their size. */
#include <string.h>
#include <sys/socket.h>

#include "tests/support/instance.h"
#include "tests/support/wait.h"

#define MIB ((size_t)1 << 20)
#define POST "POST /v1/check HTTP/1.1\r\nHost: localhost\r\n"
#define CHECK "{\"user\":\"a\"}"

static void say(struct client *client, const char *text)
{
    assert_true(client_send_raw(client, text, strlen(text)));
}

/* A valid check of any length. The caller frees it. */
static char *padded_check(size_t length)
{
    return test_format("%-*s", (int)length, CHECK);
}

static void the_limit_is_exact_and_a_client_that_sends_all_hears_why(void **state)
{
    static const struct {
        size_t length;
        int status;
    } cases[] = {{MIB, 200}, {MIB + 1, 413}, {32 * MIB, 413}};
    struct instance *server = instance_start(NULL);

    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char *body = padded_check(cases[i].length);
        assert_true(client_send(server->client, "POST", "/v1/check", body, cases[i].length));
        assert_int_equal(client_receive(server->client)->status, cases[i].status);
        free(body);
    }
    instance_stop(server);
}

static void headers_alone_get_their_refusal(void **state)
{
    static const struct {
        const char *head;
        int status;
    } cases[] = {
        {POST "Content-Length: 1048577\r\n\r\n", 413},
        {POST "Content-Length: 1048577\r\nExpect: 100-continue\r\n\r\n", 413},
        {"POST /v1/import HTTP/1.1\r\nHost: localhost\r\nContent-Length: 67108865\r\n\r\n", 413},
        {POST "Content-Length: 1\r\nContent-Length: 2\r\n\r\n", 400},
        {POST "Content-Length: 1\r\nTransfer-Encoding: chunked\r\n\r\n", 400},
        {POST "Transfer-Encoding: gzip\r\n\r\n", 400},
        {POST "Content-Length: -1\r\n\r\n", 400},
    };
    struct instance *server = instance_start(NULL);

    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char line[sizeof "HTTP/1.1 200"] = "";
        struct client *client = client_open(server->url);
        say(client, cases[i].head);
        assert_true(recv(client_socket(client), line, sizeof line - 1, MSG_WAITALL) > 0);
        long status = strtol(line + strlen("HTTP/1.1 "), NULL, 10);
        /* libmicrohttpd 1.0 refuses an unknown encoding by itself, with the 501 of RFC 9112. */
        if (status != 501 || strstr(cases[i].head, "gzip") == NULL)
            assert_int_equal(status, cases[i].status);
        assert_true(client_is_closed(client, WAIT_PATIENCE_MS));
        client_close(client);
    }
    instance_stop(server);
}

static void headers_have_a_limit_too(void **state)
{
    struct instance *server = instance_start(NULL);
    char *value = test_format("%020000d", 0);
    (void)state;
    client_add_header(server->client, "Cookie", value + 16000);
    client_expect(server->client, 200, "GET", "/v1/status", NULL);
    client_add_header(server->client, "X-Comment", value);
    client_expect(server->client, 431, "GET", "/v1/status", NULL);
    free(value);
    instance_stop(server);
}

static void a_chunked_body_is_joined_or_refused_before_its_end(void **state)
{
    struct instance *server = instance_start(NULL);
    char *body = padded_check(MIB + 1);

    (void)state;
    say(server->client, POST "Transfer-Encoding: chunked\r\n\r\n"
                             "8\r\n{\"user\":\r\n4\r\n\"a\"}\r\n0\r\n\r\n");
    assert_int_equal(client_receive(server->client)->status, 200);
    say(server->client, POST "Transfer-Encoding: chunked\r\n\r\n200000\r\n");
    say(server->client, body);
    assert_field(client_receive(server->client)->json, "code", "\"too_large\"");
    free(body);
    instance_stop(server);
}

static void open_bodies_share_a_bound_and_checks_go_on(void **state)
{
    struct instance *server =
        instance_start(&(struct instance_options){.flags = WORDS("--max-body-mib", "2")});
    enum { COUNT = 3 };
    struct client *senders[COUNT];
    char *body = padded_check(MIB - 1);
    size_t refused = 0;

    (void)state;
    for (size_t i = 0; i < COUNT; i++) {
        senders[i] = client_open(server->url);
        say(senders[i], POST "Content-Length: 1048576\r\n\r\n");
        say(senders[i], body);
    }
    WAIT_UNTIL(client_is_readable(senders[refused = (refused + 1) % COUNT], 10));
    assert_contains(client_receive(senders[refused])->body, "--max-body-mib");
    assert_int_equal(instance_check(server, CHECK)->status, 200);

    for (size_t i = 0; i < COUNT; i++)
        client_close(senders[i]);
    WAIT_UNTIL(client_call(server->client, "POST", "/v1/check", body)->status == 200);
    free(body);
    instance_stop(server);
}

static void pipelined_requests_are_answered_in_order(void **state)
{
    struct instance *server = instance_start(NULL);
    (void)state;
    say(server->client,
        POST "Content-Length: 12\r\n\r\n" CHECK "GET /v1/status HTTP/1.1\r\nHost: localhost\r\n\r\n"
             "PUT /nowhere HTTP/1.1\r\nHost: localhost\r\nContent-Length: 2\r\n\r\n{}"
             "GET /v1/top?by=nothing HTTP/1.1\r\nHost: localhost\r\n\r\nGET /v1/top "
             "HTTP/1.1\r\nHost: localhost\r\n\r\n");
    assert_field(client_receive(server->client)->json, "allowed", "true");
    assert_field(client_receive(server->client)->json, "revision", "0");
    assert_int_equal(client_receive(server->client)->status, 404);
    assert_int_equal(client_receive(server->client)->status, 400);
    assert_field(client_receive(server->client)->json, "by", "\"user\"");
    instance_stop(server);
}

static void a_path_is_routed_before_it_is_decoded(void **state)
{
    struct instance *server = instance_start(NULL);
    (void)state;
    instance_set(server, "users/hbase%2Frs1@EXAMPLE.COM", "{\"request_number\":\"0/sec\"}");
    assert_int_equal(instance_check(server, "{\"user\":\"hbase/rs1@EXAMPLE.COM\"}")->status, 429);
    instance_stop(server);
}

/* Checks are decided a chunk at a time, so the array is longer than any chunk. */
static void a_long_array_that_ends_badly_charges_nothing(void **state)
{
    static const char *const endings[] = {
        "", "]", "{\"user\":]", "{\"reads\":1e999,,}]", CHECK, CHECK "]]", CHECK "," CHECK "]",
    };
    static char valid[999 * sizeof CHECK + 1];
    struct instance *server = instance_start(NULL);

    (void)state;
    for (char *at = valid; at < valid + sizeof valid - 1;)
        at = stpcpy(at, CHECK ",");
    instance_set(server, "users/a", "{\"request_number\":\"1/day\"}");
    for (size_t i = 0; i < COUNT_OF(endings); i++) {
        char *body = test_format("[%s%s", valid, endings[i]);
        client_expect(server->client, 400, "POST", "/v1/check", body);
        free(body);
    }
    assert_int_equal(instance_check(server, CHECK)->status, 200);
    assert_int_equal(instance_check(server, CHECK)->status, 429);
    instance_stop(server);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_limit_is_exact_and_a_client_that_sends_all_hears_why),
        cmocka_unit_test(headers_alone_get_their_refusal),
        cmocka_unit_test(headers_have_a_limit_too),
        cmocka_unit_test(a_chunked_body_is_joined_or_refused_before_its_end),
        cmocka_unit_test(open_bodies_share_a_bound_and_checks_go_on),
        cmocka_unit_test(pipelined_requests_are_answered_in_order),
        cmocka_unit_test(a_path_is_routed_before_it_is_decoded),
        cmocka_unit_test(a_long_array_that_ends_badly_charges_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
