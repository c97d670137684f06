/* History through crashes and a bad file, its metrics, and what a scope sees of it. */
#include <sqlite3.h>

#include "tests/support/folder.h"
#include "tests/support/shell.h"
#include "tests/support/wait.h"
#include "tests/system/scope_fixture.h"

#define CLOCK WORDS("--manual-clock", INSTANCE_EPOCH)
/* So many users make a backlog that goes into the journal. */
#define USERS 1000

static struct instance *start(const char *data)
{
    return instance_start(&(struct instance_options){data, .flags = CLOCK});
}

static void check_everyone(struct instance *server)
{
    json_t *checks = json_array();

    for (int i = 0; i < USERS; i++)
        json_array_append_new(checks,
                              json_pack("{soss}", "user", json_sprintf("u%d", i), "table", "t"));
    char *body = json_dumps(checks, JSON_COMPACT);
    instance_check(server, body);
    free(body);
    json_decref(checks);
}

static int64_t figure(struct instance *server, const char *path, const char *field)
{
    return field_integer(instance_get(server, path)->json, field);
}

static bool has_journal(const char *data)
{
    return shell_run("sqlite3 '%s/history.db' 'SELECT 1 FROM journal WHERE length(backlog) > 9000' "
                     "| grep 1",
                     data)
               .status == 0;
}

static void a_kill_keeps_what_was_saved_and_counts_it_once(void **state)
{
    struct instance *server = start(NULL);
    const char *data = server->data;
    (void)state;

    instance_set(server, "users/u7", "{\"request_number\":\"0/sec\"}");
    check_everyone(server);
    WAIT_UNTIL(has_journal(data));
    for (int kills = 0; kills < 2; kills++) {
        instance_kill(server);
        server = start(data);
        assert_int_equal(figure(server, "/v1/history?by=table", "history.0.reads"), USERS - 1);
        assert_int_equal(figure(server, "/v1/refusals", "refusals.0.count"), 1);
    }
    check_everyone(server);
    assert_int_equal(figure(server, "/v1/refusals", "refusals.0.count"), 2);
    instance_stop(server);
    assert_string_equal(shell_output("sqlite3 '%s/history.db' \"SELECT sum(reads), sum(refused) "
                                     "FROM history WHERE step = 'minute' AND level = 'user'\"",
                                     data),
                        "1998|2\n");
}

static void a_damaged_file_is_set_aside_and_reported_and_costs_no_quota(void **state)
{
    struct instance *server = start(NULL);
    const char *data = server->data;
    (void)state;

    instance_set(server, "users/a", "{\"request_number\":\"1/day\"}");
    instance_check(server, "{\"user\":\"a\"}");
    instance_stop(server);
    folder_write(data, "history.db", "This is no database, though it is long enough for a header.");

    server = instance_start(
        &(struct instance_options){data, .flags = WORDS("--manual-clock", "2030-01-01T01:00:00Z")});
    assert_int_equal(instance_check(server, "{\"user\":\"a\"}")->status, 429);
    assert_contains(field_string(instance_get(server, "/v1/status")->json, "history.damage"),
                    "history.db.damaged-1");
    assert_int_equal(instance_metric(server, "quotad_storage_errors_total"), 1);
    const json_t *page = instance_get(server, "/v1/history?from=2030-01-01")->json;
    assert_field(page, "history.0.refused", "1");
    assert_field(page, "missing.0.reason", "\"lost\"");
    assert_field(page, "missing.0.to", "\"2030-01-01T01:00:00Z\"");
    instance_stop(server);
}

static void a_file_that_cannot_be_written_is_reported_and_loses_nothing(void **state)
{
    struct instance *server = start(NULL);
    const char *data = server->data;
    sqlite3 *shell = NULL;
    (void)state;

    assert_int_equal(sqlite3_open(folder_path(data, "history.db"), &shell), SQLITE_OK);
    assert_int_equal(sqlite3_exec(shell, "BEGIN IMMEDIATE", NULL, NULL, NULL), SQLITE_OK);
    instance_check(server, "{\"user\":\"a\"}");
    WAIT_UNTIL(instance_metric(server, "quotad_history_failing") == 1);
    assert_contains(field_string(instance_get(server, "/v1/status")->json, "history.error"),
                    "locked");
    instance_check(server, "{\"user\":\"a\"}");
    assert_int_equal(figure(server, "/v1/history", "history.0.reads"), 2);
    sqlite3_close(shell);
    instance_stop(server);

    server = start(data);
    assert_int_equal(figure(server, "/v1/history", "history.0.reads"), 2);
    instance_stop(server);
}

static void a_time_with_history_off_is_missing(void **state)
{
    struct instance *server = start(NULL);
    const char *data = server->data;
    (void)state;

    instance_stop(server);
    instance_stop(instance_start(&(struct instance_options){
        data, .flags = WORDS("--manual-clock", "2030-01-02T00:00:00Z", "--history", "off")}));
    server = instance_start(
        &(struct instance_options){data, .flags = WORDS("--manual-clock", "2030-01-04T00:00:00Z")});
    const json_t *page = instance_get(server, "/v1/history?step=month")->json;
    assert_field(page, "whole", "false");
    assert_field(page, "missing.0.from", "\"2030-01-02T00:00:00Z\"");
    assert_field(page, "missing.0.to", "\"2030-01-04T00:00:00Z\"");
    assert_field(instance_get(server, "/v1/history?from=2030-01-04")->json, "whole", "true");
    instance_stop(server);
}

static void use_from_before_a_new_file_is_missing(void **state)
{
    struct instance *server = start(NULL);
    const char *data = server->data;
    (void)state;

    instance_check(server, "{\"user\":\"a\"}");
    assert_field(instance_get(server, "/v1/history?from=2029-12-01")->json, "whole", "true");
    instance_stop(server);
    shell_output("rm '%s'/history.db*", data); /* A folder of 0.1 has none either. */
    server = instance_start(
        &(struct instance_options){data, .flags = WORDS("--manual-clock", "2030-01-15T00:00:00Z")});
    const json_t *page = instance_get(server, "/v1/history?step=month&from=2030-01-01")->json;
    assert_field(page, "missing.0.reason", "\"lost\"");
    assert_field(page, "missing.0.to", "\"2030-01-15T00:00:00Z\"");
    assert_field(instance_get(server, "/v1/history?from=2030-01-15")->json, "whole", "true");
    instance_stop(server);
}

static void allowances_that_are_nearly_spent_are_counted(void **state)
{
    struct instance *server = start(NULL);
    (void)state;

    instance_set(server, "users/*", "{\"request_number\":\"100/month\"}");
    instance_set(server, "tables/*", "{\"request_number\":\"1/min\"}");
    instance_check(server, "[{\"user\":\"a\",\"reads\":79},{\"user\":\"b\",\"reads\":80},"
                           "{\"table\":\"t\",\"reads\":1000}]");
    WAIT_UNTIL((instance_advance(server, 10000),
                instance_metric(server, "quotad_nearly_spent_allowances") == 1));
    client_expect(server->client, 204, "DELETE", "/v1/usage/users/b", NULL);
    WAIT_UNTIL((instance_advance(server, 10000),
                instance_metric(server, "quotad_nearly_spent_allowances") == 0));
    instance_stop(server);
}

static const json_t *get(struct instance *server, const char *token, const char *path)
{
    return scope_expect(server, token, 200, "GET", path, NULL)->json;
}

static void a_scope_sees_only_its_own(void **state)
{
    struct instance *server = scope_start();
    (void)state;

    scope_populate(server);
    instance_set(server, "tables/shop:shut", "{\"request_number\":\"0/sec\"}");
    instance_set(server, "tables/bank:shut", "{\"request_number\":\"0/sec\"}");
    instance_check(server, "[{\"user\":\"hidden\",\"table\":\"shop:shut\"},"
                           "{\"user\":\"alice\",\"table\":\"shop:shut\"},"
                           "{\"user\":\"hidden\",\"table\":\"bank:shut\"}]");

    assert_int_equal(field_count(get(server, "alice", "/v1/history"), "history"), 1);
    assert_field(get(server, "shop-ci", "/v1/history"), "history", "[]");
    assert_field(get(server, "shop-ci", "/v1/history?by=table&page_size=2&nodes=all"), "next",
                 "null");
    get(server, "shop-ci", "/v1/history?by=table&format=csv");
    scope_expect(server, "alice", 403, "GET", "/v1/history?name=bob", NULL);
    scope_expect(server, "alice", 403, "GET", "/v1/history?name=*", NULL);

    assert_int_equal(field_count(get(server, "alice", "/v1/refusals"), "refusals"), 1);
    const json_t *page = get(server, "shop-ci", "/v1/refusals?page_size=1");
    assert_field(page, "refusals.0.user", "null");
    assert_field(page, "refusals.0.count", "2");
    assert_field(page, "next", "null");
    scope_expect(server, "shop-ci", 403, "GET", "/v1/refusals?user=alice", NULL);

    assert_field(get(server, "shop-ci", "/v1/suggest?subject=users/*"), "holders", "0");
    scope_expect(server, "alice", 403, "GET", "/v1/suggest?subject=users/bob", NULL);
    page = scope_expect(server, "shop-ci", 200, "PUT",
                        "/v1/quotas/tables/shop:orders?dry_run=true&impact=1d", LIMITS("\"5/day\""))
               ->json;
    assert_field(page, "impact.0.busiest", "7");
    instance_stop(server);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_kill_keeps_what_was_saved_and_counts_it_once),
        cmocka_unit_test(a_damaged_file_is_set_aside_and_reported_and_costs_no_quota),
        cmocka_unit_test(a_file_that_cannot_be_written_is_reported_and_loses_nothing),
        cmocka_unit_test(a_time_with_history_off_is_missing),
        cmocka_unit_test(use_from_before_a_new_file_is_missing),
        cmocka_unit_test(allowances_that_are_nearly_spent_are_counted),
        cmocka_unit_test(a_scope_sees_only_its_own),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
