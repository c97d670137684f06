/* Export and import, and lists that are longer than a page. */
#include <string.h>

#include "tests/support/fleet.h"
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

static void a_compressed_export_is_named_as_such(void **state)
{
    (void)state;
    struct instance *server = start();
    const char *answer = shell_output("curl -s %s/v1/export | gzip | curl -s --data-binary @- "
                                      "%s/v1/import",
                                      server->url, server->url);
    assert_contains(answer, "\"status\":400");
    assert_contains(answer, "compressed with gzip");
    instance_stop(server);
}

static void assert_etag(struct member *member, const char *path, const char *wanted)
{
    instance_get(member->server, path);
    assert_string_equal(client_header(member->server->client, "ETag"), wanted);
}

static void a_plan_from_before_a_promotion_is_stale(void **state)
{
    static const char limits[] = "{\"concurrency\":0}";
    struct member old = member_create("old");
    struct member promoted = member_create("promoted");
    struct member follower = member_create("follower");
    (void)state;
    member_start(&old, NULL, NULL);
    member_start(&promoted, old.url, NULL);
    instance_set(old.server, "users/a", limits);
    member_await_level(&old, "promoted");
    assert_etag(&promoted, "/v1/export", "\"1\"");
    member_stop(&promoted);
    instance_set(old.server, "users/lost", limits);
    assert_etag(&old, "/v1/export", "\"2\"");
    char *plan = take_export(old.server, "");
    member_stop(&old);

    member_start(&promoted, NULL, WORDS("--promote"));
    instance_set(promoted.server, "users/blocked", limits);
    assert_etag(&promoted, "/v1/quotas/users/blocked", "\"2\"");
    assert_etag(&promoted, "/v1/settings", "\"0\"");
    struct client *client = promoted.server->client;
    client_add_header(client, "If-Match", "\"2\"");
    client_expect(client, 412, "POST", "/v1/import?prune=true", plan);
    client_add_header(client, "If-None-Match", "\"2\"");
    client_expect(client, 200, "GET", "/v1/export", NULL);

    member_start(&follower, promoted.url, NULL);
    member_await_level(&promoted, "follower");
    assert_etag(&promoted, "/v1/export", "\"2-e2\"");
    assert_etag(&follower, "/v1/export", "\"2-e2\"");
    client_add_header(client, "If-None-Match", "\"2-e2\"");
    client_expect(client, 304, "GET", "/v1/export", NULL);
    client_add_header(client, "If-Match", "\"2-e2\"");
    client_expect(client, 200, "POST", "/v1/import?prune=true", plan);
    free(plan);
    member_stop(&follower);
    member_stop(&promoted);
}

/* Follows `next` to the end of a list of usage, and gives all of its buckets. */
static json_t *read_usage(struct instance *server, const char *filter, int page_size)
{
    json_t *buckets = json_array();
    char *after = test_format("%s", "");
    while (after != NULL) {
        char *path = test_format("/v1/usage?page_size=%d&after=%s&%s", page_size, after, filter);
        const json_t *page = instance_get(server, path)->json;
        const char *next = json_string_value(field_find(page, "next"));
        assert_true(next == NULL || field_count(page, "usage") == (size_t)page_size);
        json_array_extend(buckets, field_find(page, "usage"));
        free(path);
        free(after);
        after = next != NULL ? test_format("%s", next) : NULL;
    }
    return buckets;
}

/* They start alike, and sort differently once a path encodes them. Some sort before `*`. */
static const struct {
    const char *plain, *encoded;
} holders[] = {{"a", "a"},           {"a b", "a%20b"}, {"a!", "a!"},     {"a#", "a%23"},
               {"a%", "a%25"},       {"a-b", "a-b"},   {"a/b", "a%2Fb"}, {"a0", "a0"},
               {"a?", "a%3F"},       {"ab", "ab"},     {"!", "!"},       {"/", "%2F"},
               {"\u00e9", "\u00e9"}, {"z", "z"},       {"*", "*"},       {"nobody", "nobody"}};
#define REAL_HOLDERS (COUNT_OF(holders) - 2)

static void make_buckets(struct instance *server)
{
    static const char limits[] = "{\"request_number\":[\"99/min\",\"999/day\"]}";
    static const char *const shared[] = {"users/*",  "users/*/tables/t", "users/*/namespaces/n",
                                         "groups/*", "tables/*",         "namespaces/n"};
    static const char *const own[][2] = {
        {"users", ""}, {"users", "/tables/u"}, {"users", "/namespaces/m"}, {"groups", ""}};
    static const char *const tables[] = {"t", "u", "v", "n:t", "m:t", "a"};

    for (size_t i = 0; i < COUNT_OF(shared); i++)
        instance_set(server, shared[i], limits);
    for (size_t i = 0; i < REAL_HOLDERS; i++) {
        /* The bits of the number choose which quotas of its own a name has. */
        for (size_t k = 0; k < COUNT_OF(own); k++) {
            char *subject = test_format("%s/%s%s", own[k][0], holders[i].encoded, own[k][1]);
            if ((15 - i) >> k & 1)
                instance_set(server, subject, limits);
            free(subject);
        }
        for (size_t k = 0; k < COUNT_OF(tables); k++) {
            char *check = test_format("{\"user\":\"%s\",\"group\":\"%s\",\"table\":\"%s\"}",
                                      holders[i].plain, holders[i].plain, tables[k]);
            assert_int_equal(instance_check(server, check)->status, 200);
            free(check);
        }
    }
}

static json_t *buckets_of(const json_t *all, const char *level, size_t holder)
{
    json_t *found = json_array();
    char *own = test_format("%ss/%s/", level, holders[holder].encoded);
    char *under_default = test_format("%ss/*/", level);
    for (size_t i = 0; i < json_array_size(all); i++) {
        json_t *bucket = json_array_get(all, i);
        char *subject = test_format("%s/", field_string(bucket, "subject"));
        const char *name = json_string_value(field_find(bucket, "holder"));
        if (strstr(subject, own) == subject ||
            (strstr(subject, under_default) == subject && strcmp(name, holders[holder].plain) == 0))
            json_array_append(found, bucket);
        free(subject);
    }
    free(own);
    free(under_default);
    return found;
}

static void filtered_usage_is_the_whole_list_filtered(void **state)
{
    static const char *const levels[] = {"user", "group"};
    static const int page_sizes[] = {1, 3, 1000};
    (void)state;
    struct instance *server = start();
    make_buckets(server);
    json_t *all = read_usage(server, "", 1000);

    for (size_t level = 0; level < COUNT_OF(levels); level++) {
        for (size_t i = 0; i < COUNT_OF(holders); i++) {
            json_t *wanted = buckets_of(all, levels[level], i);
            assert_int_equal(json_array_size(wanted) == 0, i == COUNT_OF(holders) - 1);
            char *filter = test_format("%s=%s", levels[level], holders[i].encoded);
            for (size_t k = 0; k < COUNT_OF(page_sizes); k++) {
                json_t *got = read_usage(server, filter, page_sizes[k]);
                if (!json_equal(got, wanted))
                    test_abort("%s in pages of %d gave\n%s\nand not\n%s", filter, page_sizes[k],
                               field_show(got), field_show(wanted));
                json_decref(got);
            }
            free(filter);
            json_decref(wanted);
        }
    }
    json_decref(all);
    instance_stop(server);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_export_rebuilds_another_server_exactly),
        cmocka_unit_test(json_is_read_however_it_was_saved),
        cmocka_unit_test(a_script_is_stored_as_what_it_leaves),
        cmocka_unit_test(a_compressed_export_is_named_as_such),
        cmocka_unit_test(filtered_usage_is_the_whole_list_filtered),
        cmocka_unit_test(a_plan_from_before_a_promotion_is_stale),
        cmocka_unit_test(pages_give_everything_once),
        cmocka_unit_test(a_row_that_cannot_be_stored_is_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
