/* Each main request, with every allocation and every disk write along its way failing in turn. */
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "tests/endurance/database.h"
#include "tests/endurance/size.h"
#include "tests/endurance/sweep.h"
#include "tests/support/folder.h"
#include "tests/support/shell.h"
#include "tests/support/wait.h"

/* Long enough that a parser's buffers have to grow for them. */
#define ANN "ann-of-the-analytics-team-in-the-second-building"
#define AMOUNT "1234567890123456"

#define BASELINE                                                                               \
    "{\"quotas\":[{\"subject\":\"users/blocked\",\"limits\":{\"request_number\":\"0/sec\"}},"  \
    "{\"subject\":\"users/*\",\"limits\":{\"request_number\":\"900000/day\",\"read_size\":"    \
    "\"1T/day\"}},{\"subject\":\"users/" ANN "\",\"limits\":{\"request_number\":\"10/min\"}}," \
    "{\"subject\":\"users/" ANN "/tables/t\",\"limits\":{\"read_number\":\"5/min\"}}],"        \
    "\"settings\":{\"exempt_namespaces\":[\"hbase\"]}}"
#define PEEK(fields) "{\"mode\":\"peek\"," fields "}"
#define PEEKS                                                                                   \
    "[" PEEK("\"user\":\"" ANN "\"") "," PEEK("\"user\":\"" ANN "\",\"table\":\"t\"") "," PEEK( \
        "\"user\":\"new\"") "," PEEK("\"user\":\"new\",\"namespace\":\"system\"") "]"

struct step {
    const char *method, *path, *body;
};

static const struct step writes[] = {
    {"PUT", "/v1/quotas/users/new",
     "{\"limits\":{\"request_number\":[{\"amount\":" AMOUNT ",\"per\":\"sec\"},{\"amount\":7,"
     "\"per\":\"day\",\"reduce\":{\"signal\":\"lag-of-the-slowest-follower\",\"at\":9,\"to\":1}}]},"
     "\"override\":{\"limits\":{\"concurrency\":2},\"for\":\"1h\"}}"},
    {"PATCH", "/v1/quotas/users/" ANN, "{\"limits\":{\"request_number\":\"3/min\"}}"},
    {"DELETE", "/v1/quotas/users/" ANN "?cascade=true", NULL},
    {"PATCH", "/v1/settings",
     "{\"exempt_namespaces\":[\"system\",\"a-namespace-with-a-long-name\"]}"},
    {"POST", "/v1/import?prune=true",
     "{\"quotas\":[{\"subject\":\"users/blocked\",\"limits\":{\"request_number\":\"0/sec\"}},"
     "{\"subject\":\"users/" ANN "\",\"limits\":{\"request_number\":\"4/min\"}}]}"},
    {"POST", "/v1/import",
     "\xEF\xBB\xBFset_quota TYPE => THROTTLE, USER => 'new', LIMIT => '2req/min'\r\n"
     "set_quota TYPE => THROTTLE, USER => '" ANN "', LIMIT => NONE\r\n"
     "set_quota TYPE => SPACE, TABLE => 't', LIMIT => '1G', POLICY => NO_INSERTS\r\n"},
    {"POST", "/v1/revert", NULL}, /* of the latest revision */
};

/* None changes what it, or any of the others, answers. */
static const struct step reads[] = {
    {"POST", "/v1/check", PEEKS},
    {"POST", "/v1/check",
     "[" PEEK("\"user\":\"\\u0062locked\",\"a-field-from-a-later-release\":" AMOUNT) ",{},7]"},
    {"PUT", "/v1/signals/lag", "{\"leader_index\":" AMOUNT ",\"follower_indexes\":[1,2]}"},
    {"GET", "/v1/signals", NULL},
    {"GET", "/v1/explain?table=t&user=" ANN, NULL},
    {"GET", "/v1/top", NULL},
    {"GET", "/v1/usage?regex=true&user=a.*", NULL},
    {"GET", "/v1/status", NULL},
    {"GET", "/v1/quotas/users/" ANN, NULL},
    {"GET", "/v1/quotas?regex=true&user=a.*", NULL},
    {"GET", "/v1/audit", NULL},
    {"GET", "/v1/export?revision=1", NULL},
    {"GET", "/v1/export?format=hbase", NULL},
};

/* The quotas as stored, and as in force. */
struct picture {
    char *stored, *in_force;
};

struct subject_of_trial {
    struct instance *server;
    const struct step *step;
    struct picture before, after;
    char *answer;
};

static struct instance *start(void)
{
    struct instance_options options = sweep_options(
        NULL, WORDS("--manual-clock", INSTANCE_EPOCH, "--refresh", "1h", "--threads", "1"));
    struct instance *server = instance_start(&options);
    client_expect(server->client, 200, "POST", "/v1/import", BASELINE);
    instance_check(server, "{\"user\":\"another\"}");
    return server;
}

static int64_t open_files(struct instance *server)
{
    return strtoll(shell_output("ls -l /proc/%d/fd | grep -vc 'socket\\|quota.db'",
                                process_id(server->process)),
                   NULL, 10);
}

/* A sanitized server reports leaked memory as it stops. A save that a fault has struck leaves
 * usage.db closed until the next. */
static void stop(struct instance *server, int64_t files)
{
    WAIT_UNTIL(open_files(server) == files);
    WAIT_UNTIL(strstr(instance_get(server, "/metrics")->body, "\nquotad_connections 1\n") != NULL);
    database_assert_sound(server->data, "quota.db");
    instance_stop(server);
}

static struct picture take_picture(struct instance *server)
{
    char *stored = test_format("%s", instance_get(server, "/v1/export")->body);
    return (struct picture){stored, test_format("%s", instance_check(server, PEEKS)->body)};
}

static void free_picture(struct picture picture)
{
    free(picture.stored);
    free(picture.in_force);
}

static void assert_same(const char *actual, const char *expected)
{
    if (strcmp(actual, expected) != 0)
        test_abort("%s: got\n%s\nand not\n%s", sweep_trial(), actual, expected);
}

/* NULL if the server hung up, which it may do for want of memory. Else it is a success or a 503. */
static const struct client_reply *try_call(struct client *client, const struct step *step)
{
    const struct client_reply *reply =
        client_try_call(client, step->method, step->path, step->body);
    if (reply != NULL && reply->status >= 300 && (reply->status != 503 || !sweep_has_struck()))
        test_abort("%s: got %d: %s", sweep_trial(), reply->status, reply->body);
    assert_true(reply != NULL || sweep_has_struck());
    return reply;
}

enum outcome { NOT_STORED, STORED, IN_FORCE, UNKNOWN };

static enum outcome outcome_told(const struct client_reply *reply)
{
    if (reply == NULL || strstr(reply->body, "may yet be stored") != NULL)
        return UNKNOWN;
    if (reply->status != 503)
        return IN_FORCE;
    if (strstr(reply->body, " is stored, ") != NULL)
        return STORED;
    return reply->length > 0 ? NOT_STORED : UNKNOWN;
}

static enum outcome send_write(const struct subject_of_trial *subject, bool is_sabotaged)
{
    struct step step = *subject->step;
    char *revert = test_format("{\"revision\":%" PRId64 "}", instance_revision(subject->server));
    if (strcmp(step.path, "/v1/revert") == 0)
        step.body = revert;
    if (is_sabotaged)
        sweep_arm();
    enum outcome told = outcome_told(try_call(subject->server->client, &step));
    sweep_disarm();
    free(revert);
    return told;
}

static void restore_baseline(struct instance *server)
{
    client_expect(server->client, 200, "POST", "/v1/import?prune=true&overrides=replace", BASELINE);
}

static int64_t revision_after_a_crash(const struct instance *server)
{
    static const char *copy;
    if (copy == NULL)
        copy = folder_create();
    unlink(folder_path(copy, "quota.db-wal"));
    shell_output("cp %s/quota.db* %s", server->data, copy);
    return database_ask(copy, "quota.db", "SELECT max(revision) FROM quota_audit");
}

static void try_write(void *context)
{
    struct subject_of_trial *subject = context;
    struct instance *server = subject->server;
    int64_t revision = instance_revision(server);

    enum outcome told = send_write(subject, true);
    assert_int_equal(instance_check(server, "{\"user\":\"blocked\"}")->status, 429);
    if (told != UNKNOWN && revision_after_a_crash(server) != revision + (told != NOT_STORED))
        test_abort("%s: a crash now would belie the reply", sweep_trial());
    if (told == IN_FORCE || told == NOT_STORED)
        assert_same(instance_check(server, PEEKS)->body,
                    told == IN_FORCE ? subject->after.in_force : subject->before.in_force);

    /* A write that changes nothing still reloads, as the chore would. */
    client_expect(server->client, 200, "PATCH", "/v1/settings", "{}");
    bool is_stored = told == UNKNOWN ? instance_revision(server) > revision : told != NOT_STORED;
    struct picture now = take_picture(server);
    assert_same(now.stored, is_stored ? subject->after.stored : subject->before.stored);
    assert_same(now.in_force, is_stored ? subject->after.in_force : subject->before.in_force);
    assert_int_equal(instance_revision(server), revision + is_stored);
    free_picture(now);

    if (!is_stored)
        assert_int_equal(send_write(subject, false), IN_FORCE);
    restore_baseline(server);
}

static void sweep_step(struct subject_of_trial *subject, enum fault fault, int quick_trials,
                       trial_fn *trial)
{
    char *name = test_format("%s %.24s", subject->step->method, subject->step->path);
    sweep_run(name, fault, quick_trials, trial, subject);
    free(name);
}

static void sweep_writes(enum fault fault, int quick_trials)
{
    struct instance *server = start();
    int64_t files = open_files(server);

    for (size_t i = 0; i < COUNT_OF(writes); i++) {
        struct subject_of_trial subject = {server, &writes[i], .before = take_picture(server)};
        assert_int_equal(send_write(&subject, false), IN_FORCE);
        subject.after = take_picture(server);
        assert_string_not_equal(subject.after.in_force, subject.before.in_force);
        restore_baseline(server);
        sweep_step(&subject, fault, quick_trials, try_write);
        free_picture(subject.before);
        free_picture(subject.after);
    }
    stop(server, files);
}

static void a_write_short_of_memory_is_whole_or_absent_as_it_says(void **state)
{
    (void)state;
    sweep_writes(FAULT_HEAP, 12);
}

static void a_write_to_a_failing_disk_is_whole_or_absent_as_it_says(void **state)
{
    (void)state;
    sweep_writes(FAULT_DISK, 6);
}

/* On a new connection, so that accepting one is part of the path. */
static void try_read(void *context)
{
    const struct subject_of_trial *subject = context;
    sweep_arm();
    struct client *client = client_open(subject->server->url);
    const struct client_reply *reply = try_call(client, subject->step);
    sweep_disarm();
    if (reply != NULL && reply->status != 503 && subject->answer != NULL)
        assert_same(reply->body, subject->answer);
    client_close(client);
}

static void an_answer_short_of_memory_is_right_or_refused(void **state)
{
    struct instance *server = start();
    int64_t files = open_files(server);

    (void)state;
    for (const struct step *step = reads; step < reads + COUNT_OF(reads); step++) {
        struct subject_of_trial subject = {.server = server, .step = step};
        subject.answer = test_format(
            "%s", client_expect(server->client, 200, step->method, step->path, step->body)->body);
        sweep_step(&subject, FAULT_HEAP, 120, try_read);
        free(subject.answer);
    }
    sweep_step(&(struct subject_of_trial){server, .step = &(struct step){"GET", "/metrics", NULL}},
               FAULT_HEAP, 120, try_read);
    stop(server, files);
}

/* It is a dry run, so that each trial starts from the same table. */
static void a_load_of_new_users_short_of_memory_is_right_or_refused(void **state)
{
    struct instance *server = start();
    int64_t files = open_files(server);
    char *script = database_script("loaded", 256, 5);
    const struct step step = {"POST", "/v1/import?dry_run=true", script};
    struct subject_of_trial subject = {.server = server, .step = &step};

    (void)state;
    subject.answer =
        test_format("%s", client_expect(server->client, 200, "POST", step.path, script)->body);
    sweep_step(&subject, FAULT_HEAP, 40, try_read);
    free(subject.answer);
    free(script);
    stop(server, files);
}

/* All of its names are new, so the engine has to allocate for each. */
static void try_hold(void *context)
{
    static int number;
    struct instance *server = context;
    number++;
    char *body = test_format("[{\"user\":\"u%d\",\"table\":\"n%d:t\",\"server\":\"s%d\",\"region\":"
                             "\"r\",\"hold\":true},{\"user\":\"blocked\",\"server\":\"z%d\"}]",
                             number, number, number, number);
    sweep_arm();
    const struct client_reply *reply =
        try_call(server->client, &(struct step){"POST", "/v1/check", body});
    if (reply != NULL && reply->status == 200 && field_boolean(reply->json, "1.allowed"))
        test_abort("%s: a blocked user was admitted", sweep_trial());
    if (reply != NULL && field_find(reply->json, "0.ticket") != NULL) {
        char *settle = test_format("{\"ticket\":\"%s\",\"read_bytes\":9,\"timed_out\":true}",
                                   field_string(reply->json, "0.ticket"));
        try_call(server->client, &(struct step){"POST", "/v1/settle", settle});
        free(settle);
    }
    sweep_disarm();
    free(body);
}

static void holds_short_of_memory_leave_no_ticket_or_slot_behind(void **state)
{
    struct instance *server = start();
    int64_t files = open_files(server);

    (void)state;
    instance_set(server, "servers/*", "{\"concurrency\":4}");
    sweep_run("a hold and its settle", FAULT_HEAP, 120, try_hold, server);
    instance_advance(server, 600000);
    WAIT_UNTIL(strstr(instance_get(server, "/metrics")->body, "\nquotad_tickets 0\n") != NULL);
    assert_contains(instance_get(server, "/metrics")->body, "\nquotad_slots_in_use 0\n");
    stop(server, files);
}

int main(int count, char **arguments)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_write_short_of_memory_is_whole_or_absent_as_it_says),
        cmocka_unit_test(a_write_to_a_failing_disk_is_whole_or_absent_as_it_says),
        cmocka_unit_test(an_answer_short_of_memory_is_right_or_refused),
        cmocka_unit_test(a_load_of_new_users_short_of_memory_is_right_or_refused),
        cmocka_unit_test(holds_short_of_memory_leave_no_ticket_or_slot_behind),
    };
    (void)count;
    size_narrow(arguments);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
