/* Clients that ask for much and read little. */
#include <stdio.h>
#include <string.h>

#include "tests/support/folder.h"
#include "tests/support/instance.h"
#include "tests/support/wait.h"

#define CHECK "{\"user\":\"a\"}"

/* On a Unix socket, whose buffer takes about 200 KiB and never grows. */
static struct instance *start(const char *const *flags)
{
    static char listen[128];
    snprintf(listen, sizeof listen, "unix:%s", folder_path(folder_create(), "socket"));
    return instance_start(&(struct instance_options){.listen = listen, .flags = flags});
}

/* An array of checks whose answer has more than this many KiB. The caller frees it. */
static char *wordy_checks(size_t kib)
{
    char *item = test_format("{\"user\":\"a\",\"%01024d\":0},", 0);
    char *body = test_allocated(malloc(kib * strlen(item) + sizeof "[" CHECK "]"));
    char *end = stpcpy(body, "[");
    while (kib-- > 0)
        end = stpcpy(end, item);
    stpcpy(end, CHECK "]");
    free(item);
    return body;
}

static struct client *ask_and_stall(const struct instance *server, const char *body)
{
    struct client *client = client_open(server->url);
    assert_true(client_send(client, "POST", "/v1/check", body, strlen(body)));
    assert_true(client_is_readable(client, WAIT_PATIENCE_MS));
    return client;
}

static bool shows(struct instance *server, const char *line)
{
    return strstr(instance_get(server, "/metrics")->body, line) != NULL;
}

static void a_reply_that_is_never_read_has_a_deadline(void **state)
{
    struct instance *server = start(WORDS("--request-timeout", "500ms"));
    struct client *client = client_open(server->url);
    enum { REQUESTS = 600 };
    static const char request[] = "GET /metrics HTTP/1.1\r\nHost: localhost\r\n\r\n";
    char requests[REQUESTS * sizeof request];
    char *end = requests;
    int answered = 0;

    (void)state;
    for (int i = 0; i < REQUESTS; i++)
        end = stpcpy(end, request);
    int64_t began_ms = wait_now_ms();
    assert_true(client_send_raw(client, requests, strlen(requests)));
    WAIT_UNTIL(shows(server, "\nquotad_refused_connections_total 1\n"));
    assert_true(wait_now_ms() - began_ms >= 500);
    while (client_try_receive(client) != NULL)
        answered++;
    assert_in_range(answered, 1, REQUESTS - 1);
    client_close(client);
    instance_stop(server);
}

static void unread_replies_share_a_bound_and_the_stalest_go(void **state)
{
    struct instance *server =
        start(WORDS("--threads", "1", "--max-body-mib", "4", "--request-timeout", "1h"));
    enum { COUNT = 10, KEPT = 4 }; /* each takes a buffer of 1 MiB */
    struct client *clients[COUNT];
    char *body = wordy_checks(900);

    (void)state;
    for (size_t i = 0; i < COUNT; i++)
        clients[i] = ask_and_stall(server, body);
    assert_int_equal(instance_check(server, CHECK)->status, 200);
    process_await(server->process, "unread replies fill --max-body-mib");
    for (size_t i = 0; i < COUNT; i++) {
        assert_int_equal(client_try_receive(clients[i]) != NULL, i >= COUNT - KEPT);
        client_close(clients[i]);
    }

    /* All of the budget has come back. */
    for (size_t i = 0; i < KEPT; i++)
        clients[i] = ask_and_stall(server, body);
    for (size_t i = 0; i < KEPT; i++) {
        assert_int_equal(field_count(client_receive(clients[i])->json, ""), 901);
        client_close(clients[i]);
    }
    free(body);
    instance_stop(server);
}

/* The names are long so that few are needed: under TSan, each takes a millisecond to import. */
static void an_export_of_megabytes_comes_whole_to_a_reader_that_stalls(void **state)
{
    enum { COUNT = 6000 };
    struct instance *server = start(NULL);
    json_t *file = json_pack("{s[]}", "quotas");

    (void)state;
    for (int i = 0; i < COUNT; i++)
        json_array_append_new(json_object_get(file, "quotas"),
                              json_pack("{sosbs{s[{sisssissss}]}}", "subject",
                                        json_sprintf("users/u%0250d", i), "bypass", false, "limits",
                                        "request_number", "amount", i + 1, "per", "sec", "burst",
                                        i + 2, "scope", "machine", "window", "smooth"));
    char *body = test_allocated(json_dumps(file, JSON_COMPACT));
    assert_true(strlen(body) > (size_t)2 << 20);
    client_expect(server->client, 200, "POST", "/v1/import", body);

    struct client *client = client_open(server->url);
    assert_true(client_send(client, "GET", "/v1/export", NULL, 0));
    assert_true(client_is_readable(client, WAIT_PATIENCE_MS));
    assert_int_equal(instance_check(server, CHECK)->status, 200);
    assert_true(json_equal(json_object_get(client_receive(client)->json, "quotas"),
                           json_object_get(file, "quotas")));
    client_close(client);
    free(body);
    json_decref(file);
    instance_stop(server);
}

/* libmicrohttpd keeps the bytes to itself, so until another comes the connection is an idle one. */
static void a_request_line_begun_straight_after_a_reply_is_timed_from_its_next_byte(void **state)
{
    static const char requests[] = "GET /healthz HTTP/1.1\r\nHost: localhost\r\n\r\nGET /heal";
    struct instance *server = start(WORDS("--request-timeout", "250ms"));
    struct client *client = client_open(server->url);

    (void)state;
    assert_true(client_send_raw(client, requests, strlen(requests)));
    assert_int_equal(client_receive(client)->status, 200);
    WAIT_UNTIL(client_is_readable(client, 100) || !client_send_raw(client, "x", 1));
    assert_true(client_is_closed(client, WAIT_PATIENCE_MS));
    client_close(client);
    instance_stop(server);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_reply_that_is_never_read_has_a_deadline),
        cmocka_unit_test(unread_replies_share_a_bound_and_the_stalest_go),
        cmocka_unit_test(an_export_of_megabytes_comes_whole_to_a_reader_that_stalls),
        cmocka_unit_test(a_request_line_begun_straight_after_a_reply_is_timed_from_its_next_byte),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
