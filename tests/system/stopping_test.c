/* What a stop, gentle or not, finishes and keeps. */
#include <signal.h>
#include <sqlite3.h>
#include <string.h>

#include "tests/support/endpoint.h"
#include "tests/support/folder.h"
#include "tests/support/instance.h"
#include "tests/support/wait.h"

#define DAILY "{\"request_number\":\"10/day\"}"
#define QUOTA "{\"limits\":" DAILY "}"

static int64_t remaining_after_restart(const char *data)
{
    struct instance *server = instance_start(&(struct instance_options){.data = data});
    int64_t remaining =
        field_integer(instance_check(server, "{\"user\":\"a\"}")->json, "limit.remaining");
    instance_stop(server);
    return remaining;
}

static void sigterm_finishes_open_requests_and_saves_their_charges(void **state)
{
    static const char start[] =
        "POST /v1/check HTTP/1.1\r\nHost: localhost\r\nContent-Length: 22\r\n\r\n{\"user\":";
    static const char rest[] = "\"a\",\"reads\":7}";
    struct instance *server =
        instance_start(&(struct instance_options){.flags = WORDS("--threads", "1")});
    const char *data = server->data;
    struct client *sender = client_open(server->url);
    struct client *writer = client_open(server->url);
    sqlite3 *db = NULL;

    (void)state;
    instance_set(server, "users/a", DAILY);
    assert_int_equal(sqlite3_open(folder_path(data, "quota.db"), &db), SQLITE_OK);
    assert_int_equal(sqlite3_exec(db, "BEGIN IMMEDIATE", NULL, NULL, NULL), SQLITE_OK);
    assert_true(client_send(writer, "PUT", "/v1/quotas/users/b", QUOTA, strlen(QUOTA)));
    assert_true(client_send_raw(sender, start, strlen(start)));
    instance_get(server, "/v1/status");

    process_signal(server->process, SIGTERM);
    WAIT_UNTIL(!endpoint_accepts(server->url));
    client_expect(server->client, 503, "GET", "/readyz", NULL);
    sqlite3_close(db);
    assert_int_equal(client_receive(writer)->status, 200);
    assert_true(client_send_raw(sender, rest, strlen(rest)));
    assert_int_equal(client_receive(sender)->status, 200);
    assert_string_equal(client_header(sender, "Connection"), "close");

    assert_int_equal(process_wait(server->process), 0);
    instance_kill(server);
    client_close(sender);
    client_close(writer);
    assert_int_equal(remaining_after_restart(data), 2);
}

static void idle_connections_do_not_hold_up_a_stop(void **state)
{
    struct instance *server = instance_start(NULL);
    struct client *silent = client_open(server->url);
    (void)state;
    instance_get(server, "/healthz");
    process_signal(server->process, SIGINT);
    assert_int_equal(process_wait_within(server->process, 4000), 0);
    instance_kill(server);
    client_close(silent);
}

static bool has_saved_a_balance(const char *data)
{
    sqlite3 *db = NULL;
    sqlite3_stmt *query = NULL;
    bool has = sqlite3_open(folder_path(data, "usage.db"), &db) == SQLITE_OK &&
               sqlite3_prepare_v2(db, "SELECT 1 FROM balance", -1, &query, NULL) == SQLITE_OK &&
               sqlite3_step(query) == SQLITE_ROW;
    sqlite3_finalize(query);
    sqlite3_close(db);
    return has;
}

/* The stalled request uses the wait for the save: it must not keep its server past the grace. */
static void balances_survive_a_kill_and_a_stalled_client_cannot_prevent_a_stop(void **state)
{
    static const char stalled[] =
        "POST /v1/check HTTP/1.1\r\nHost: localhost\r\nContent-Length: 22\r\n\r\n";
    struct instance *stopped =
        instance_start(&(struct instance_options){.flags = WORDS("--request-timeout", "1h")});
    struct instance *killed = instance_start(NULL);
    const char *data = killed->data;

    (void)state;
    assert_true(client_send_raw(stopped->client, stalled, strlen(stalled)));
    instance_set(killed, "users/a", DAILY);
    instance_check(killed, "{\"user\":\"a\",\"reads\":7}");
    process_signal(stopped->process, SIGTERM);

    WAIT_UNTIL(has_saved_a_balance(data));
    instance_kill(killed);
    assert_int_equal(remaining_after_restart(data), 2);
    assert_int_equal(process_wait(stopped->process), 0);
    instance_kill(stopped);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sigterm_finishes_open_requests_and_saves_their_charges),
        cmocka_unit_test(idle_connections_do_not_hold_up_a_stop),
        cmocka_unit_test(balances_survive_a_kill_and_a_stalled_client_cannot_prevent_a_stop),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
