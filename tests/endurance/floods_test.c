/* Floods of connections: busy, slow and deaf ones. */
#include <errno.h>
#include <inttypes.h>
#include <sqlite3.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "tests/endurance/database.h"
#include "tests/endurance/flood.h"
#include "tests/support/folder.h"
#include "tests/support/wait.h"

#define CHECK_REQUEST \
    "POST /v1/check HTTP/1.1\r\nHost: localhost\r\nContent-Length: 12\r\n\r\n{\"user\":\"a\"}"

static int *open_sockets(struct instance *server, int64_t count, const char *opening)
{
    return flood_open(server, server->url, count, text_of(opening));
}

static int status_heard(int socket)
{
    char line[sizeof "HTTP/1.1 200"] = "";
    assert_int_equal(recv(socket, line, sizeof line - 1, MSG_WAITALL), sizeof line - 1);
    return (int)strtol(line + strlen("HTTP/1.1 "), NULL, 10);
}

static const char *most_connections(void)
{
    return size_is_full() ? "10000" : "500";
}

static void waves_of_connections_are_held_to_the_cap_and_the_rest_are_told(void **state)
{
    struct instance *server = flood_start(NULL, WORDS("--max-connections", most_connections()));
    int64_t most = strtoll(most_connections(), NULL, 10);
    int64_t count = most + most / 5;
    int64_t first_wave_mib = 16 + most * 24 / 1024;

    (void)state;
    for (int wave = 0; wave < 3; wave++) {
        int *sockets = open_sockets(server, count, CHECK_REQUEST);
        for (int64_t i = 0; i < count; i++)
            assert_int_equal(status_heard(sockets[i]), i < most - 1 ? 200 : 503);
        flood_assert_within(server, "a wave of connections", first_wave_mib);
        flood_close(server, sockets, count);
    }
    flood_stop(server);
}

/* Sends a byte on each socket that has heard nothing yet, and returns how many those are. */
static int64_t drip(const int *sockets, int64_t count)
{
    int64_t waiting = 0;
    char byte = 0;
    for (int64_t i = 0; i < count; i++) {
        if (recv(sockets[i], &byte, 1, MSG_PEEK | MSG_DONTWAIT) < 0 && errno == EAGAIN)
            waiting += send(sockets[i], "0", 1, MSG_NOSIGNAL) == 1;
    }
    wait_ms(100);
    return waiting;
}

static void slow_senders_on_every_connection_are_told_and_cut_off(void **state)
{
    struct instance *server =
        flood_start(NULL, WORDS("--request-timeout", size_is_full() ? "10s" : "500ms",
                                "--max-body-mib", size_is_full() ? "256" : "4"));
    int64_t count = strtoll(most_connections(), NULL, 10) - 1;
    char *openings[] = {
        test_format("POST /v1/check HTTP/1.1\r\nHost: localhost\r\nX-Slow: %06000d", 0),
        test_format("POST /v1/import HTTP/1.1\r\nHost: localhost\r\nContent-Length: "
                    "67108864\r\n\r\n%040000d",
                    0),
    };

    (void)state;
    for (size_t kind = 0; kind < COUNT_OF(openings); kind++) {
        int *sockets = open_sockets(server, count, openings[kind]);
        flood_assert_within(server, "slow senders", size_pick(4, 256) + 16 + count * 24 / 1024);
        WAIT_UNTIL(drip(sockets, count) == 0);
        for (int64_t i = 0; i < count; i++) {
            int status = status_heard(sockets[i]);
            assert_true(status == 408 || (status == 503 && kind > 0));
        }
        WAIT_UNTIL(instance_metric(server, "quotad_connections") == 1);
        flood_close(server, sockets, count);
        free(openings[kind]);
    }
    flood_stop(server);
}

/* On a Unix socket, whose buffer takes little of a reply. */
static void replies_that_are_never_read_stay_within_their_bound(void **state)
{
    char *listen = test_format("unix:%s", folder_path(folder_create(), "socket"));
    struct instance *server = flood_start(
        listen, WORDS("--request-timeout", "1h", "--max-body-mib", size_is_full() ? "256" : "8"));
    char *script = database_script("a-user-whose-name-makes-for-a-longer-export-", 2500, 1);
    int64_t count = size_pick(FLOOD_JUDGES_MEMORY ? 100 : 24, 2000);
    int **askers = test_allocated(calloc((size_t)count, sizeof *askers));

    (void)state;
    client_expect(server->client, 200, "POST", "/v1/import", script);
    int64_t before_mib = flood_note_mib(server, "before");
    for (int64_t i = 0; i < count; i++) {
        askers[i] = open_sockets(server, 1, "GET /v1/export HTTP/1.1\r\nHost: localhost\r\n\r\n");
        assert_int_equal(status_heard(*askers[i]), 200);
    }
    /* Each of four readers also has its cache of pages, and the freed memory that it keeps. */
    flood_assert_within(server, "unread exports", before_mib + size_pick(8, 256) * 5 / 4 + 16);
    assert_true(instance_metric(server, "quotad_refused_connections_total") > 0);
    assert_int_equal(field_count(instance_get(server, "/v1/export")->json, "quotas"), 2502);
    for (int64_t i = 0; i < count; i++) {
        close(*askers[i]);
        free(askers[i]);
    }
    free(askers);
    free(script);
    free(listen);
    flood_stop(server);
}

static void with_few_descriptors_the_rest_are_told_and_the_databases_still_work(void **state)
{
    enum { FILES = 400 };
    struct instance *server = instance_start(&(struct instance_options){
        .wrapper = WORDS("prlimit", "--nofile=400"), .flags = WORDS("--threads", "2")});
    int64_t count = size_pick(FILES + 200, 10000);
    int64_t served = 0;

    (void)state;
    flood_cap_memory(server, FLOOD_CAP_BYTES);
    tenant_set_up(server);
    int *sockets = open_sockets(server, count, CHECK_REQUEST);
    for (int64_t i = 0; i < count; i++) {
        int status = status_heard(sockets[i]);
        assert_true(status == 200 || status == 503);
        served += status == 200;
    }
    print_message("%" PRId64 " of %" PRId64 " connections served\n", served, count);
    assert_in_range(served, FILES / 5, FILES - 1);
    tenant_assert_write_works(server);
    flood_assert_within(server, "out of descriptors", 32);
    flood_close(server, sockets, count);
    flood_stop(server);
}

static void writes_that_pile_up_behind_a_lock_are_all_refused(void **state)
{
    struct instance *server = flood_start(NULL, NULL);
    int64_t count = size_pick(400, 9999);
    sqlite3 *db = NULL;

    (void)state;
    assert_int_equal(sqlite3_open(folder_path(server->data, "quota.db"), &db), SQLITE_OK);
    sqlite3_busy_timeout(db, WAIT_PATIENCE_MS);
    assert_int_equal(sqlite3_exec(db, "BEGIN IMMEDIATE", NULL, NULL, NULL), SQLITE_OK);
    int *sockets = open_sockets(
        server, count, "DELETE /v1/quotas/users/blocked HTTP/1.1\r\nHost: localhost\r\n\r\n");
    for (int64_t i = 0; i < count; i++)
        assert_int_equal(status_heard(sockets[i]), 503);
    flood_assert_within(server, "waiting writes", 16 + count * 24 / 1024);
    sqlite3_close(db);
    flood_close(server, sockets, count);
    flood_stop(server);
}

int main(int count, char **arguments)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(waves_of_connections_are_held_to_the_cap_and_the_rest_are_told),
        cmocka_unit_test(slow_senders_on_every_connection_are_told_and_cut_off),
        cmocka_unit_test(replies_that_are_never_read_stay_within_their_bound),
        cmocka_unit_test(with_few_descriptors_the_rest_are_told_and_the_databases_still_work),
        cmocka_unit_test(writes_that_pile_up_behind_a_lock_are_all_refused),
    };
    (void)count;
    size_narrow(arguments);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
