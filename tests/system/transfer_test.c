/* Export and import, and lists that are longer than a page. */
#include <string.h>

#include "tests/support/instance.h"
#include "tests/support/shell.h"

#define QUOTED(...) #__VA_ARGS__

static struct instance *start(void)
{
    return instance_start(
        &(struct instance_options){.flags = WORDS("--manual-clock", INSTANCE_EPOCH)});
}

static const json_t *send_import(struct instance *server, int status, const char *body)
{
    return client_expect(server->client, status, "POST", "/v1/import", body)->json;
}

static char *take_export(struct instance *server, const char *query)
{
    char *path = test_format("/v1/export%s", query);
    char *body = test_format("%s", instance_get(server, path)->body);
    free(path);
    return body;
}

/* clang-format off */
static const char every_feature[] = QUOTED({"quotas": [
    {"subject": "users/a%2Fb%20%22c%22%5C\u201cd\u201d\ud83d\udc18", "bypass": true},
    {"subject": "users/*/tables/n:t", "limits": {"concurrency": 0, "read_size": [
        "unlimited",
        {"amount": "1.5G", "per": "day", "burst": 7, "scope": "cluster", "window": "fixed"}]}},
    {"subject": "groups/g", "shadow": {"write_number": {"amount": "9/min", "queue_ms": 50}},
     "override": {"limits": {"read_number": "0/s"}, "for": "1500ms", "replace": true}},
    {"subject": "servers/*", "limits": {"background_number": [
        {"amount": "9/s", "reduce": {"signal": "l\"ag", "at": 9, "to": 2, "clear": 3}},
        {"amount": "9/min", "reduce": {"signal": "lag", "at": -4, "to": 2}}]}}],
    "settings": {"enforcement": "observe", "exceed": true, "exceed_reserve_percent": 0,
                 "exempt_namespaces": ["z", "a"]}});
/* clang-format on */

static void an_export_rebuilds_another_server_exactly(void **state)
{
    (void)state;
    struct instance *first = start();
    struct instance *second = start();
    assert_int_equal(field_count(send_import(first, 200, every_feature), "changes"), 12);
    char *original = take_export(first, "");
    assert_int_equal(field_count(send_import(first, 200, original), "changes"), 0);

    instance_set(second, "users/stray", "{\"concurrency\":1}");
    client_expect(second->client, 200, "POST", "/v1/import?prune=true", original);
    char *copy = take_export(second, "");
    assert_string_equal(copy, original);

    client_expect(first->client, 200, "POST", "/v1/import?prune=true", "{\"quotas\":[]}");
    char *past = take_export(first, "?revision=1");
    assert_string_equal(past, original);
    free(past);
    free(copy);
    free(original);
    instance_stop(second);
    instance_stop(first);
}

static void json_is_read_however_it_was_saved(void **state)
{
    static const uint16_t wide[] =
        u"\uFEFF{\u201Cquotas\u201D:\u00A0[\r\n{\"subject\":\"users/caf\u00E9\",\"bypass\":true}]}";
    (void)state;
    struct instance *server = start();
    assert_true(
        client_send(server->client, "POST", "/v1/import", wide, sizeof wide - sizeof *wide));
    assert_int_equal(client_receive(server->client)->status, 200);
    instance_get(server, "/v1/quotas/users/caf%C3%A9");

    const json_t *problem =
        send_import(server, 400,
                    "\xEF\xBB\xBF{\"quotas\":[\r\n{\"subject\":\"users/a\"},\r\n"
                    "{\"subject\":\"users/b\",\"bypas\":true}]}");
    assert_contains(field_string(problem, "detail"), "line 3: users/b: unknown field 'bypas'");
    instance_stop(server);
}

static void a_script_is_stored_as_what_it_leaves(void **state)
{
    static const char script[] =
        "set_quota TYPE => THROTTLE, USER => 'a', TABLE => 'early', LIMIT => '1req/sec'\n"
        "set_quota TYPE => THROTTLE, USER => 'a-b', TABLE => 't', LIMIT => '2req/sec'\n"
        "set_quota TYPE => THROTTLE, USER => 'a', LIMIT => '3req/sec'\n"
        "set_quota TYPE => THROTTLE, USER => 'a', LIMIT => NONE\n"
        "set_quota TYPE => THROTTLE, USER => 'a', TABLE => 'late', LIMIT => '4req/sec'\n";
    (void)state;
    struct instance *server = start();
    instance_set(server, "users/a/namespaces/stored", "{\"read_number\":\"1/sec\"}");
    instance_set(server, "users/a/tables/late", "{\"read_number\":\"1/sec\"}");
    assert_int_equal(field_count(send_import(server, 200, script), "changes"), 4);
    assert_int_equal(field_count(send_import(server, 200, script), "changes"), 0);

    const json_t *list = instance_get(server, "/v1/quotas")->json;
    assert_int_equal(field_count(list, "quotas"), 2);
    assert_string_equal(field_string(list, "quotas.0.subject"), "users/a-b/tables/default:t");
    assert_string_equal(field_string(list, "quotas.1.subject"), "users/a/tables/default:late");
    assert_int_equal(field_count(list, "quotas.1.limits"), 1);

    char *exported = take_export(server, "?format=hbase");
    assert_contains(exported, "4req/sec");
    assert_int_equal(field_count(send_import(server, 200, exported), "changes"), 0);
    free(exported);
    instance_stop(server);
}

#define USERS 250

/* Follows `next`, and requires the subjects users/u000, users/u001 and so on, each once. */
static void assert_pages_in_order(struct instance *server, const char *route, const char *list)
{
    int seen = 0;
    for (char *after = test_format("%s", ""); after != NULL;) {
        char *path = test_format("%s?page_size=37&after=%s", route, after);
        const json_t *page = instance_get(server, path)->json;
        const json_t *items = field_find(page, list);
        for (size_t i = 0; i < json_array_size(items); i++) {
            char *wanted = test_format("users/u%03d", seen++);
            assert_string_equal(field_string(json_array_get(items, i), "subject"), wanted);
            free(wanted);
        }
        const char *next = json_string_value(field_find(page, "next"));
        free(path);
        free(after);
        after = next != NULL ? test_format("%s", next) : NULL;
    }
    assert_int_equal(seen, USERS);
}

static void pages_give_everything_once(void **state)
{
    json_t *quotas = json_array();
    json_t *checks = json_array();
    (void)state;
    for (int i = 0; i < USERS; i++) {
        json_array_append_new(quotas,
                              json_pack("{so s{ss}}", "subject", json_sprintf("users/u%03d", i),
                                        "limits", "read_number", "2/day"));
        json_array_append_new(checks,
                              json_pack("{so}", "user", json_sprintf("u%03d", i * 101 % USERS)));
    }
    json_t *file = json_pack("{so}", "quotas", quotas);
    char *file_text = field_show(file);
    char *checks_text = field_show(checks);

    struct instance *server = start();
    send_import(server, 200, file_text);
    instance_check(server, checks_text);
    assert_pages_in_order(server, "/v1/quotas", "quotas");
    assert_pages_in_order(server, "/v1/usage", "usage");
    assert_pages_in_order(server, "/v1/audit", "entries");
    instance_stop(server);
    free(checks_text);
    free(file_text);
    json_decref(checks);
    json_decref(file);
}

static void a_row_that_cannot_be_stored_is_named(void **state)
{
    (void)state;
    struct instance *server = start();
    shell_output("sqlite3 -cmd '.timeout 5000' '%s/quota.db' \"CREATE TRIGGER veto BEFORE INSERT "
                 "ON quota WHEN NEW.user = 'w' BEGIN SELECT RAISE(ABORT, 'vetoed'); END\"",
                 server->data);

    /* The step back in path order is what makes the first two be stored. */
    const json_t *problem = send_import(server, 503,
                                        "{\"quotas\":[{\"subject\":\"users/w\",\"bypass\":true},"
                                        "{\"subject\":\"users/x\",\"bypass\":true},"
                                        "{\"subject\":\"users/a\",\"bypass\":true}]}");
    const char *detail = json_string_value(json_object_get(problem, "detail"));
    assert_non_null(strstr(detail, "vetoed"));
    assert_ptr_equal(strstr(detail, "users/w: "), detail);
    assert_int_equal(instance_revision(server), 0);
    instance_stop(server);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_export_rebuilds_another_server_exactly),
        cmocka_unit_test(json_is_read_however_it_was_saved),
        cmocka_unit_test(a_script_is_stored_as_what_it_leaves),
        cmocka_unit_test(pages_give_everything_once),
        cmocka_unit_test(a_row_that_cannot_be_stored_is_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
