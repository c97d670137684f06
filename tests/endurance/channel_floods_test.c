/* Floods of connections in RESP and gRPC: busy, slow, deaf and senseless ones. */
#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "tests/endurance/flood.h"
#include "tests/support/endpoint.h"
#include "tests/support/folder.h"
#include "tests/support/grpc_client.h"
#include "tests/support/resp_client.h"
#include "tests/support/rng.h"
#include "tests/support/wait.h"

#define BUDGET_MIB size_pick(4, 256)
/* What a connection may take outside the budget, with nghttp2's buffers. */
#define CONNECTION_KIB 64
#define MAX_STREAMS 1024

enum { RESP, GRPC, PROTOCOLS };
static char *endpoints[PROTOCOLS];

/* On Unix sockets, whose buffers take little of a reply. */
static struct instance *start(const char *timeout, const char *most_connections)
{
    const char *folder = folder_create();
    char *listen = test_format("redis+unix:%s/resp,grpc+unix:%s/grpc", folder, folder);
    struct instance *server = flood_start(
        NULL, WORDS("--listen", listen, "--request-timeout", timeout, "--max-connections",
                    most_connections, "--max-body-mib", size_is_full() ? "256" : "4"));

    endpoints[RESP] = test_format("unix:%s/resp", folder);
    endpoints[GRPC] = test_format("unix:%s/grpc", folder);
    free(listen);
    return server;
}

static void assert_both_serve(void)
{
    struct resp_client *resp = resp_open(endpoints[RESP]);
    struct grpc_client *grpc = grpc_open(endpoints[GRPC], NULL);

    assert_contains(resp_call(resp, "QUOTA.CHECK blocked"), "blocked");
    assert_int_equal(grpc_check(grpc, "user=a", 1).code, GRPC_CODE_OK);
    resp_close(resp);
    grpc_close(grpc);
}

/* A body that needs all but a little of the budget shows that every share was given back. */
static void stop(struct instance *server)
{
    char *body = flood_text("{\"quotas\":[]", " ", 0, size_pick(4, 64) * MIB - 16, "}");

    assert_both_serve();
    client_expect(server->client, 200, "POST", "/v1/import", body);
    free(body);
    free(endpoints[RESP]);
    free(endpoints[GRPC]);
    flood_stop(server);
}

static void assert_bounded(struct instance *server, const char *when, int64_t connections)
{
    flood_assert_within(server, when,
                        32 + BUDGET_MIB * 3 / 2 + connections * CONNECTION_KIB / 1024);
}

static void await_all_closed(struct instance *server)
{
    WAIT_UNTIL(instance_metric(server, "quotad_connections") == 1);
}

static struct text opening_of_calls(struct scribe *scribe, uint32_t window, uint32_t calls,
                                    bool are_whole)
{
    frame_write_preface(scribe_open(scribe), window);
    for (uint32_t stream = 1; stream < 2 * calls; stream += 2) {
        if (stream == 1)
            frame_write_headers(scribe->out, stream, GRPC_RATE_LIMIT_PATH, "any");
        else
            frame_write(scribe->out, (struct frame){NGHTTP2_HEADERS, NGHTTP2_FLAG_END_HEADERS,
                                                    stream, text_of(FRAME_KNOWN_HEADERS)});
        if (are_whole)
            frame_write_message(scribe->out, stream, text_of(""));
    }
    return scribe_close(scribe);
}

static void waves_of_connections_are_held_to_the_cap_and_the_rest_are_told(void **state)
{
    int64_t most = size_pick(300, 10000), count = most + most / 5;
    struct instance *server = start("1h", size_is_full() ? "10000" : "300");
    struct scribe call;
    const struct text openings[] = {text_of("PING\r\n"), opening_of_calls(&call, 99, 1, true)};
    /* The start of PONG, and the length of settings that are not empty. */
    const char *const welcomes[] = {"+PO", "\0\0\22"}, *const refusals[] = {"-ER", "\0\0\0"};

    (void)state;
    for (int wave = 0; wave < 2 * PROTOCOLS; wave++) {
        int protocol = wave % PROTOCOLS;
        int *sockets = flood_open(server, endpoints[protocol], count, openings[protocol]);
        for (int64_t i = 0; i < count; i++) {
            char heard[3];
            assert_int_equal(recv(sockets[i], heard, sizeof heard, MSG_WAITALL), sizeof heard);
            assert_memory_equal(heard, (i < most - 1 ? welcomes : refusals)[protocol],
                                sizeof heard);
        }
        flood_assert_within(server, "a wave of connections", 32 + most * CONNECTION_KIB / 1024);
        flood_close(server, sockets, count);
    }
    free(call.bytes);
    stop(server);
}

static void slow_and_deaf_clients_stay_within_the_budget_and_are_cut_off(void **state)
{
    struct instance *server = start(size_is_full() ? "10s" : "500ms", "10000");
    int64_t count = size_pick(100, 9990);
    char *half_command = flood_text("*2\r\n$4\r\nECHO\r\n$60000\r\n", "x", 0, 30000, "");
    char *transaction = flood_text("MULTI\r\n", "PING\r\n", 0, 5000, "");
    struct scribe unfinished, no_window;
    const struct {
        const char *what;
        int protocol;
        struct text opening;
    } kinds[] = {
        {"half a command", RESP, text_of(half_command)},
        {"a transaction with no end", RESP, text_of(transaction)},
        {"no preface", GRPC, text_of("")},
        {"calls with no message", GRPC, opening_of_calls(&unfinished, 99, MAX_STREAMS, false)},
        {"calls whose responses get no room", GRPC,
         opening_of_calls(&no_window, 0, MAX_STREAMS, true)},
    };

    (void)state;
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        int *sockets = flood_open(server, endpoints[kinds[i].protocol], count, kinds[i].opening);
        assert_bounded(server, kinds[i].what, count);
        assert_both_serve();
        await_all_closed(server);
        flood_close(server, sockets, count);
    }
    assert_int_equal(instance_metric(server, "quotad_refused_connections_total"),
                     count * (int64_t)COUNT_OF(kinds));
    free(half_command);
    free(transaction);
    free(unfinished.bytes);
    free(no_window.bytes);
    stop(server);
}

static void a_client_that_drips_is_cut_off_and_an_idle_one_is_not(void **state)
{
    struct instance *server = start("500ms", "10000");
    struct resp_client *idle = resp_open(endpoints[RESP]), *slow = resp_open(endpoints[RESP]);
    struct grpc_client *idle_grpc = grpc_open(endpoints[GRPC], NULL);

    (void)state;
    assert_true(resp_send_raw(slow, "*2\r\n$4\r\nECHO\r\n$60000\r\n"));
    WAIT_UNTIL(!resp_send_raw(slow, "x"));
    assert_string_equal(resp_call(idle, "PING"), "PONG");
    assert_int_equal(grpc_check(idle_grpc, "user=a", 1).code, GRPC_CODE_OK);
    resp_close(idle);
    resp_close(slow);
    grpc_close(idle_grpc);
    stop(server);
}

/* No timeout helps here: each is hung up on as soon as it passes a limit. */
static void endless_pipelines_that_are_never_read_are_cut_off_at_once(void **state)
{
    struct instance *server = start("1h", "10000");
    int64_t count = size_pick(8, 200);
    char *pipeline = flood_text("", "ECHO ############################\r\n", 1000000000, 200, "");
    int *sockets = flood_open(server, endpoints[RESP], count, text_of(""));

    (void)state;
    for (int64_t open = count, rounds = 0; open > 0; rounds++) {
        open = 0;
        for (int64_t i = 0; i < count; i++)
            open += send(sockets[i], pipeline, strlen(pipeline), MSG_NOSIGNAL) > 0;
        assert_true(rounds * (int64_t)strlen(pipeline) < 20 * MIB);
        if (rounds % 64 == 8)
            assert_bounded(server, "unread replies", count);
    }
    assert_int_equal(instance_metric(server, "quotad_refused_connections_total"), count);
    flood_close(server, sockets, count);
    free(pipeline);
    stop(server);
}

static void sessions_with_damaged_bytes_harm_nothing(void **state)
{
    struct instance *server = start("1h", "10000");
    struct rng rng = rng_seeded(6379);
    char *commands = resp_encode("HELLO 3 AUTH a b|MULTI|QUOTA.CHECK a hold 1|QUOTA.SETTLE x|EXEC|"
                                 "QUOTA.SIGNAL s 1 t|QUOTA.CHECK b table n:t mode partial|QUIT");
    struct scribe calls;
    const struct text sessions[] = {text_of(commands), opening_of_calls(&calls, 3, 6, true)};

    (void)state;
    for (int64_t i = 0; i < size_pick(600, 200000); i++) {
        struct text session = sessions[i % PROTOCOLS];
        uint8_t bytes[1024];
        assert_true(session.length <= sizeof bytes);
        memcpy(bytes, session.bytes, session.length);
        for (uint64_t flips = rng_below(&rng, 3); flips > 0; flips--)
            bytes[rng_below(&rng, session.length)] ^= (uint8_t)(1U << rng_below(&rng, 7));

        int socket = endpoint_connect(endpoints[i % PROTOCOLS]);
        (void)send(socket, bytes, session.length - rng_below(&rng, 20), MSG_NOSIGNAL);
        shutdown(socket, SHUT_WR);
        ssize_t count = 0;
        while ((count = recv(socket, bytes, sizeof bytes, 0)) > 0)
            continue;
        assert_true(count == 0 || errno == ECONNRESET);
        close(socket);
    }
    await_all_closed(server);
    free(commands);
    free(calls.bytes);
    stop(server);
}

int main(int count, char **arguments)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(waves_of_connections_are_held_to_the_cap_and_the_rest_are_told),
        cmocka_unit_test(slow_and_deaf_clients_stay_within_the_budget_and_are_cut_off),
        cmocka_unit_test(a_client_that_drips_is_cut_off_and_an_idle_one_is_not),
        cmocka_unit_test(endless_pipelines_that_are_never_read_are_cut_off_at_once),
        cmocka_unit_test(sessions_with_damaged_bytes_harm_nothing),
    };
    (void)count;
    size_narrow(arguments);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
