/* Reads whose clients leave before the answer. */
#include <sys/socket.h>

#include "tests/support/instance.h"
#include "tests/support/shell.h"
#include "tests/support/wait.h"

#define CLIENTS 200
#define STAYS_EVERY 50

/* The exports add up to many seconds of work, so most are still queued when they are looked at. */
static void a_read_stops_for_a_client_that_has_gone_but_not_for_one_that_waits(void **state)
{
    struct instance *server = instance_start(NULL);
    struct client *clients[CLIENTS];
    (void)state;
    shell_output(
        "sqlite3 -cmd '.timeout 20000' %s/quota.db \"INSERT INTO quota(user, type, amount,"
        " per) SELECT 'u' || value, 'read_number', 1, 'day' FROM generate_series(1, 20000)\"",
        server->data);
    WAIT_UNTIL(instance_revision(server) == 1);
    char *whole = test_format("%s", instance_get(server, "/v1/export")->body);

    for (size_t i = 0; i < CLIENTS; i++) {
        clients[i] = client_open(server->url);
        assert_true(client_send(clients[i], "GET", "/v1/export", NULL, 0));
    }
    WAIT_UNTIL(instance_metric(server, "quotad_connections") > CLIENTS);
    for (size_t i = 0; i < CLIENTS; i++) {
        if ((i + 1) % STAYS_EVERY == 0)
            assert_int_equal(shutdown(client_socket(clients[i]), SHUT_WR), 0);
        else
            client_close(clients[i]);
    }
    for (size_t i = STAYS_EVERY - 1; i < CLIENTS; i += STAYS_EVERY) {
        const struct client_reply *reply = client_receive(clients[i]);
        assert_int_equal(reply->status, 200);
        assert_string_equal(reply->body, whole);
        client_close(clients[i]);
    }
    assert_true(instance_metric(server, "quotad_abandoned_reads_total") > 0);
    assert_int_equal(instance_metric(server, "quotad_storage_errors_total"), 0);
    free(whole);
    instance_stop(server);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_read_stops_for_a_client_that_has_gone_but_not_for_one_that_waits),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
