/* kill -9 during writes and imports. Write number N sets every limit that it touches to N, and
 * leaves N as its comment, so the files show exactly which writes they hold. */
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

#include "quota/base/instant.h"
#include "tests/endurance/database.h"
#include "tests/endurance/size.h"
#include "tests/endurance/sweep.h"
#include "tests/support/rng.h"
#include "tests/support/wait.h"

/* An import changes the same users each time, and a load brings new ones. */
enum kind { KIND_PUT, KIND_IMPORT, KIND_LOAD, KIND_COUNT };

struct ledger {
    struct instance *server;
    struct instance_options options;
    int64_t rows[KIND_COUNT];   /* that one write changes */
    int64_t latest[KIND_COUNT]; /* the number of the last that is known to be stored */
    int64_t revision, entries;  /* that the audit trail must have */
    int64_t number;             /* of the write in flight */
    enum kind kind;
    int64_t unanswered_kept, unanswered_lost;
};

/* What the names of a write's users begin with, until the next call. */
static const char *prefix_of(enum kind kind, int64_t number)
{
    static char loaded[32];
    snprintf(loaded, sizeof loaded, "loaded%" PRId64 "-", number);
    return (const char *[KIND_COUNT]){"put", "imported", loaded}[kind];
}

static void send_write(struct ledger *ledger, enum kind kind)
{
    struct client *client = ledger->server->client;
    int64_t number = ++ledger->number;
    char comment[24];
    char *body = kind != KIND_PUT
                     ? database_script(prefix_of(kind, number), ledger->rows[kind], number)
                     : test_format("{\"limits\":{\"request_number\":\"%" PRId64
                                   "/day\",\"write_number\":\"%" PRId64 "/day\"}}",
                                   number, number);
    ledger->kind = kind;
    snprintf(comment, sizeof comment, "%" PRId64, number);
    client_add_header(client, "X-Comment", comment);
    assert_true(client_send(client, kind != KIND_PUT ? "POST" : "PUT",
                            kind != KIND_PUT ? "/v1/import" : "/v1/quotas/users/put0", body,
                            strlen(body)));
    free(body);
}

static void enter_write(struct ledger *ledger)
{
    ledger->latest[ledger->kind] = ledger->number;
    ledger->entries += ledger->rows[ledger->kind];
    ledger->revision++;
}

static bool is_acknowledged(struct ledger *ledger)
{
    const struct client_reply *reply = client_try_receive(ledger->server->client);
    if (reply == NULL)
        return false;
    assert_int_equal(reply->status, 200);
    enter_write(ledger);
    return true;
}

static int64_t entries_of(const struct ledger *ledger, int64_t number)
{
    return database_ask(ledger->server->data, "quota.db",
                        "SELECT count(*) FROM quota_audit WHERE comment = '%" PRId64 "'", number);
}

static void assert_kind_is_whole(const struct ledger *ledger, enum kind kind)
{
    const char *prefix = prefix_of(kind, ledger->latest[kind]);
    char check[64];
    assert_int_equal(database_ask(ledger->server->data, "quota.db",
                                  "SELECT count(*) FROM quota WHERE user LIKE '%s%%' AND amount = "
                                  "%" PRId64,
                                  prefix, ledger->latest[kind]),
                     ledger->rows[kind]);
    assert_int_equal(entries_of(ledger, ledger->latest[kind]), ledger->rows[kind]);
    snprintf(check, sizeof check, "{\"user\":\"%s0\"}", prefix);
    assert_int_equal(field_integer(instance_check(ledger->server, check)->json, "limit.amount"),
                     ledger->latest[kind]);
}

static void restart_and_audit(struct ledger *ledger, bool was_acknowledged)
{
    const char *data = ledger->options.data = ledger->server->data;
    instance_kill(ledger->server);
    ledger->server = instance_start(&ledger->options);
    assert_lacks(process_errors(ledger->server->process), "balances_lost");

    if (!was_acknowledged && entries_of(ledger, ledger->number) > 0) {
        enter_write(ledger);
        ledger->unanswered_kept++;
    } else if (!was_acknowledged) {
        ledger->unanswered_lost++;
    }
    database_assert_sound(data, "quota.db");
    database_assert_sound(data, "usage.db");
    assert_int_equal(database_ask(data, "quota.db", "SELECT count(*) FROM quota_audit"),
                     ledger->entries);
    assert_int_equal(database_ask(data, "quota.db",
                                  "SELECT count(*) FROM quota WHERE subject NOT IN "
                                  "(SELECT subject FROM quota_audit)"),
                     0);
    assert_int_equal(instance_revision(ledger->server), ledger->revision);
    for (enum kind kind = 0; kind < KIND_COUNT; kind++)
        assert_kind_is_whole(ledger, kind);
}

static struct ledger open_ledger(struct instance_options options, int64_t imported_rows)
{
    struct ledger ledger = {instance_start(&options), options, .rows = {2, imported_rows, 256}};
    for (enum kind kind = 0; kind < KIND_COUNT; kind++) {
        send_write(&ledger, kind);
        assert_true(is_acknowledged(&ledger));
    }
    return ledger;
}

static void close_ledger(const struct ledger *ledger)
{
    print_message("%" PRId64 " writes acknowledged; of those cut short, %" PRId64
                  " were stored whole and %" PRId64 " not at all\n",
                  ledger->revision - ledger->unanswered_kept, ledger->unanswered_kept,
                  ledger->unanswered_lost);
    assert_true(ledger->unanswered_lost > 0);
    instance_stop(ledger->server);
}

/* The kill comes at a random share of the time that the same kind of write has just taken. */
static void a_kill_at_any_moment_loses_nothing_that_was_acknowledged(void **state)
{
    struct rng rng = rng_seeded(9);
    struct ledger ledger = open_ledger(
        (struct instance_options){.flags = WORDS("--refresh", "10ms")}, size_pick(200, 500));

    (void)state;
    for (int64_t round = 0; round < size_pick(10, 200); round++) {
        enum kind kind = round % KIND_COUNT;
        int64_t took_ns = 0;
        for (int64_t left = kind == KIND_PUT ? rng_between(&rng, 2, 20) : 1; left > 0; left--) {
            int64_t began_ns = wait_now_ns();
            send_write(&ledger, kind);
            assert_true(is_acknowledged(&ledger));
            took_ns = wait_now_ns() - began_ns;
        }
        int64_t pause_ns = rng_between(&rng, 0, took_ns);
        send_write(&ledger, kind);
        nanosleep(&(struct timespec){pause_ns / NS_PER_SEC, pause_ns % NS_PER_SEC}, NULL);
        process_signal(ledger.server->process, SIGKILL);
        restart_and_audit(&ledger, is_acknowledged(&ledger));
    }
    close_ledger(&ledger);
}

/* A stop is part of the path, for its checkpoint and its saving of balances. */
static void try_crash(void *context)
{
    struct ledger *ledger = context;
    sweep_arm();
    send_write(ledger, KIND_IMPORT);
    bool was_acknowledged = is_acknowledged(ledger);
    if (was_acknowledged)
        kill(process_id(ledger->server->process), SIGTERM);
    int status = process_wait(ledger->server->process);
    assert_int_equal(status, sweep_disarm() ? 128 + SIGKILL : 0);
    restart_and_audit(ledger, was_acknowledged);

    /* Each trial starts from an empty log, and so walks the same path. */
    database_ask(ledger->server->data, "quota.db", "PRAGMA wal_checkpoint(TRUNCATE)");
}

static void a_kill_at_each_write_and_sync_loses_nothing_either(void **state)
{
    struct ledger ledger = open_ledger(sweep_options(NULL, NULL), 100);
    (void)state;
    sweep_run("an import and a stop", FAULT_CRASH, 10, try_crash, &ledger);
    close_ledger(&ledger);
}

int main(int count, char **arguments)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_kill_at_any_moment_loses_nothing_that_was_acknowledged),
        cmocka_unit_test(a_kill_at_each_write_and_sync_loses_nothing_either),
    };
    (void)count;
    size_narrow(arguments);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
