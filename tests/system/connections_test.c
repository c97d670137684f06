/* The event loop under many, slow and idle clients. */
#include <signal.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

#include "tests/support/endpoint.h"
#include "tests/support/instance.h"
#include "tests/support/shell.h"
#include "tests/support/wait.h"

#define CHECK "{\"user\":\"a\"}"
#define MOST_CONNECTIONS 10000

static bool has_connections(struct instance *server, int count)
{
    char *line = test_format("\nquotad_connections %d\n", count);
    bool has = strstr(instance_get(server, "/metrics")->body, line) != NULL;
    free(line);
    return has;
}

static void open_clients(const struct instance *server, struct client **clients, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        clients[i] = client_open(server->url);
        client_expect(clients[i], 200, "POST", "/v1/check", CHECK);
    }
}

static void close_clients(struct client **clients, size_t count)
{
    for (size_t i = 0; i < count; i++)
        client_close(clients[i]);
}

static time_t date_of_reply(struct client *client)
{
    struct tm date = {0};
    assert_non_null(client_header(client, "Date"));
    assert_string_equal(strptime(client_header(client, "Date"), "%a, %d %b %Y %T GMT", &date), "");
    assert_in_range(timegm(&date), time(NULL) - 60, time(NULL));
    return timegm(&date);
}

/* Equal replies on a connection share one response object, whose date must still move. */
static void replies_carry_the_date(void **state)
{
    struct instance *server = instance_start(NULL);
    (void)state;
    instance_check(server, CHECK);
    time_t first = date_of_reply(server->client);
    WAIT_UNTIL(instance_check(server, CHECK) && date_of_reply(server->client) > first);
    instance_stop(server);
}

static void assert_new_client_is_refused(const struct instance *server, const char *why)
{
    struct client *client = client_open(server->url);
    const struct client_reply *reply = client_receive(client);
    assert_int_equal(reply->status, 503);
    assert_contains(reply->body, why);
    (void)date_of_reply(client);
    client_close(client);
}

/* Stopping the server lets the requests pile up, so that it finds them all ready at once. */
static void a_full_batch_of_ready_connections_is_served(void **state)
{
    static const size_t counts[] = {127, 128, 129, 256};
    struct instance *server =
        instance_start(&(struct instance_options){.flags = WORDS("--threads", "1")});
    enum { COUNT = 256 };
    struct client *clients[COUNT];

    (void)state;
    open_clients(server, clients, COUNT);
    for (size_t round = 0; round < COUNT_OF(counts); round++) {
        process_signal(server->process, SIGSTOP);
        for (size_t i = 0; i < counts[round]; i++)
            assert_true(client_send(clients[i], "POST", "/v1/check", CHECK, strlen(CHECK)));
        process_signal(server->process, SIGCONT);
        for (size_t i = 0; i < counts[round]; i++)
            assert_int_equal(client_receive(clients[i])->status, 200);
    }
    close_clients(clients, COUNT);
    instance_stop(server);
}

static void connections_are_spread_evenly_and_background_threads_yield(void **state)
{
    struct instance *server =
        instance_start(&(struct instance_options){.flags = WORDS("--threads", "4")});
    enum { COUNT = 63 };
    struct client *clients[COUNT];
    pid_t id = process_id(server->process);

    (void)state;
    instance_get(server, "/healthz");
    open_clients(server, clients, COUNT);
    /* libmicrohttpd's epoll sets are the ones that poll edge-triggered. */
    assert_string_equal(
        shell_output("grep -sc 'events: 8' /proc/%d/fdinfo/* | cut -d: -f2 | grep -v '^0$' || true",
                     id),
        "16\n16\n16\n16\n");
    assert_string_equal(
        shell_output("cat /proc/%d/task/*/stat | awk '$41 == 3 { print $2 }' | sort -u", id),
        "(history)\n(linger)\n(reader)\n(saver)\n(verifier)\n(writer)\n");
    close_clients(clients, COUNT);
    instance_stop(server);
}

static void ten_thousand_are_held_and_the_next_is_told(void **state)
{
    static int sockets[MOST_CONNECTIONS - 1];
    struct rlimit files;
    assert_int_equal(getrlimit(RLIMIT_NOFILE, &files), 0);
    struct instance *server = instance_start(&(struct instance_options){
        .wrapper = WORDS("prlimit", "--nofile=1024:"), .flags = WORDS("--request-timeout", "5m")});

    (void)state;
    files.rlim_cur = files.rlim_max;
    assert_int_equal(setrlimit(RLIMIT_NOFILE, &files), 0);
    assert_true(has_connections(server, 1));
    for (int i = 0; i < MOST_CONNECTIONS - 1; i++) {
        sockets[i] = endpoint_connect(server->url);
        assert_true(sockets[i] >= 0);
        if (i % 1000 == 0)
            WAIT_UNTIL(has_connections(server, i + 2));
    }
    WAIT_UNTIL(has_connections(server, MOST_CONNECTIONS));
    assert_new_client_is_refused(server, "limit of 10000");
    assert_int_equal(instance_check(server, CHECK)->status, 200);

    for (size_t i = 0; i < COUNT_OF(sockets); i++)
        close(sockets[i]);
    WAIT_UNTIL(has_connections(server, 1));
    instance_stop(server);
}

static void a_low_file_limit_keeps_room_for_the_database(void **state)
{
    struct instance *server = instance_start(&(struct instance_options){
        .wrapper = WORDS("prlimit", "--nofile=160"), .flags = WORDS("--threads", "1")});
    enum { COUNT = 39 };
    struct client *clients[COUNT];

    (void)state;
    process_await(server->process, "leaves room for 40 connections");
    instance_get(server, "/healthz");
    open_clients(server, clients, COUNT);
    assert_new_client_is_refused(server, "limit of 40");
    instance_set(server, "users/b", "{\"request_number\":\"1/sec\"}");
    close_clients(clients, COUNT);
    instance_stop(server);
}

static void set_file_limit(const struct instance *server, rlim_t count)
{
    struct rlimit files;
    assert_int_equal(getrlimit(RLIMIT_NOFILE, &files), 0);
    files.rlim_cur = count;
    assert_int_equal(prlimit(process_id(server->process), RLIMIT_NOFILE, &files, NULL), 0);
}

static void with_no_descriptor_left_it_refuses_or_waits_and_never_spins(void **state)
{
    struct instance *server = instance_start(NULL);
    (void)state;
    instance_check(server, CHECK);
    const char *lowest_free =
        shell_output("n=0; while [ -L /proc/%d/fd/$n ]; do n=$((n + 1)); done; echo $n",
                     process_id(server->process));
    set_file_limit(server, strtoul(lowest_free, NULL, 10));
    assert_new_client_is_refused(server, "file descriptors");

    /* Now even the spare descriptor is out of reach. */
    set_file_limit(server, 8);
    struct client *waiting = client_open(server->url);
    process_await(server->process, "cannot accept connections");
    int64_t before_ns = process_cpu_ns(server->process);
    wait_ms(500);
    assert_true(process_cpu_ns(server->process) - before_ns < 100000000);
    instance_check(server, CHECK);

    set_file_limit(server, 1024);
    client_expect(waiting, 200, "POST", "/v1/check", CHECK);
    client_close(waiting);
    instance_stop(server);
}

static void slow_senders_are_cut_off_and_idle_clients_are_not(void **state)
{
    static const struct {
        const char *opening;
        int status; /* 0 for a plain hang-up */
    } senders[] = {
        {"GET /healthz", 0},
        {"GET /healthz HTTP/1.1\r\nHost: localhost\r\nX-Slow: ", 408},
        {"POST /v1/check HTTP/1.1\r\nHost: localhost\r\nContent-Length: 100000\r\n\r\n", 408},
    };
    struct instance *server =
        instance_start(&(struct instance_options){.flags = WORDS("--request-timeout", "500ms")});
    struct client *clients[COUNT_OF(senders)];
    struct client *silent = client_open(server->url);

    (void)state;
    instance_check(server, CHECK);
    open_clients(server, clients, COUNT_OF(senders));
    for (size_t i = 0; i < COUNT_OF(senders); i++) {
        int64_t began_ms = wait_now_ms();
        assert_true(client_send_raw(clients[i], senders[i].opening, strlen(senders[i].opening)));
        WAIT_UNTIL(client_is_readable(clients[i], 20) || !client_send_raw(clients[i], "x", 1));
        assert_true(wait_now_ms() - began_ms >= 500);
        const struct client_reply *reply = client_try_receive(clients[i]);
        assert_int_equal(reply == NULL ? 0 : reply->status, senders[i].status);
    }
    assert_true(client_is_closed(silent, WAIT_PATIENCE_MS));
    assert_false(client_is_readable(server->client, 0));
    WAIT_UNTIL(has_connections(server, 1));
    client_close(silent);
    close_clients(clients, COUNT_OF(senders));
    instance_stop(server);
}

/* Stopping the server makes each client's last bytes and its hang-up arrive as one event. */
static void a_client_that_stops_sending_is_answered_and_let_go(void **state)
{
    static const struct {
        const char *request;
        int status; /* 0 for none */
    } cases[] = {
        {"POST /v1/check HTTP/1.1\r\nHost: localhost\r\nContent-Length: 12\r\n\r\n" CHECK, 200},
        {"GET /v1/status HTTP/1.1\r\nHost: localhost\r\n\r\n", 200},
        {"POST /v1/check HTTP/1.1\r\nHost: localhost\r\nContent-Length: 13\r\n\r\n" CHECK, 0},
        {"GET /v1/status HTTP/1.1\r\nHost: localhost\r\n", 0},
    };
    struct instance *server =
        instance_start(&(struct instance_options){.flags = WORDS("--request-timeout", "1h")});
    struct client *clients[COUNT_OF(cases)];

    (void)state;
    open_clients(server, clients, COUNT_OF(cases));
    process_signal(server->process, SIGSTOP);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_true(client_send_raw(clients[i], cases[i].request, strlen(cases[i].request)));
        assert_int_equal(shutdown(client_socket(clients[i]), SHUT_WR), 0);
    }
    process_signal(server->process, SIGCONT);

    WAIT_UNTIL(has_connections(server, 1));
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const struct client_reply *reply = client_try_receive(clients[i]);
        assert_int_equal(reply == NULL ? 0 : reply->status, cases[i].status);
    }
    close_clients(clients, COUNT_OF(cases));
    instance_stop(server);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_full_batch_of_ready_connections_is_served),
        cmocka_unit_test(connections_are_spread_evenly_and_background_threads_yield),
        cmocka_unit_test(ten_thousand_are_held_and_the_next_is_told),
        cmocka_unit_test(a_low_file_limit_keeps_room_for_the_database),
        cmocka_unit_test(with_no_descriptor_left_it_refuses_or_waits_and_never_spins),
        cmocka_unit_test(slow_senders_are_cut_off_and_idle_clients_are_not),
        cmocka_unit_test(a_client_that_stops_sending_is_answered_and_let_go),
        cmocka_unit_test(replies_carry_the_date),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
