/* What a token with a scope sees, and what a caller with one may check. */
#include <signal.h>

#include "api/core/routes.h"
#include "tests/support/fleet.h"
#include "tests/support/folder.h"
#include "tests/system/scope_fixture.h"

static const json_t *get(struct instance *server, const char *token, const char *path)
{
    return scope_expect(server, token, 200, "GET", path, NULL)->json;
}

static void refused(struct instance *server, const char *token, const char *path)
{
    assert_field(scope_expect(server, token, 403, "GET", path, NULL)->json, "code",
                 "\"forbidden\"");
}

static void any_token_learns_who_it_is(void **state)
{
    struct instance *server = scope_start();
    (void)state;
    const json_t *me = get(server, "shop-app", "/v1/whoami");
    assert_field(me, "name", "\"shop-app\"");
    assert_field(me, "role", "\"caller\"");
    assert_field(me, "scope", "[\"namespaces/shop\",\"users/robot\"]");
    assert_field(me, "time_zone", "\"UTC\"");
    assert_field(get(server, "node", "/v1/whoami"), "scope", "null");
    scope_expect(server, NULL, 401, "GET", "/v1/whoami", NULL);
    instance_stop(server);

    server = instance_start(NULL);
    me = instance_get(server, "/v1/whoami")->json;
    assert_field(me, "name", "\"local\"");
    assert_field(me, "role", "\"admin\"");
    assert_field(me, "scope", "null");
    instance_stop(server);
}

/* It walks the table, so a new route is tried too. */
static void no_route_shows_another_tenant(void **state)
{
    static const char *const tokens[] = {"lead", "shop-ci", "shop-app", "alice"};
    struct instance *server = scope_start();
    (void)state;
    scope_populate(server);
    for (const struct route *route = routes_table; route < routes_table + routes_count; route++) {
        if (route->role == ROLE_NONE)
            continue;
        int fixed = (int)strcspn(route->pattern, "{");
        char *path = test_format("%.*s%s", fixed, route->pattern,
                                 route->pattern[fixed] != '\0' ? "namespaces/bank" : "");
        for (size_t i = 0; i < COUNT_OF(tokens); i++) {
            client_use_token(server->client, tokens[i]);
            const struct client_reply *reply =
                client_call(server->client, route->method, path, NULL);
            if (route->scope_rule == SCOPED_REFUSED || route->scope_rule == SCOPED_SUBJECT)
                assert_int_equal(reply->status, 403);
            assert_lacks(reply->body, HIDDEN);
            assert_lacks(reply->body, "7777");
        }
        free(path);
    }
    instance_stop(server);
}

static void lists_and_their_cursors_stay_in_the_scope(void **state)
{
    struct instance *server = scope_start();
    (void)state;
    scope_populate(server);

    const json_t *page = get(server, "shop-ci", "/v1/quotas?page_size=2");
    assert_int_equal(field_count(page, "quotas"), 2);
    assert_field(page, "next", "null");
    assert_field(get(server, "alice", "/v1/quotas?user=bob"), "quotas", "[]");
    assert_field(get(server, "alice", "/v1/quotas?user=[bh].*&regex=true"), "quotas", "[]");

    page = get(server, "alice", "/v1/usage?page_size=1");
    assert_field(page, "usage.0.balance", "197");
    assert_field(page, "next", "null");
    assert_field(get(server, "alice", "/v1/usage?user=*"), "usage", "[]");
    assert_int_equal(field_count(get(server, "shop-ci", "/v1/usage"), "usage"), 2);
    client_expect(server->client, 204, "DELETE", "/v1/quotas/users/alice", NULL);
    page = get(server, "alice", "/v1/usage");
    assert_int_equal(field_count(page, "usage"), 1);
    assert_field(page, "usage.0.subject", "\"users/*\"");

    page = get(server, "shop-ci", "/v1/audit?page_size=2");
    assert_field(page, "entries.1.subject", "\"tables/shop:orders\"");
    assert_field(page, "next", "null");
    refused(server, "shop-ci", "/v1/audit?subject=settings");
    refused(server, "shop-ci", "/v1/audit?subject=users/bob");

    assert_field(get(server, "shop-ci", "/v1/top?by=user"), "top", "[]");
    assert_field(get(server, "shop-ci", "/v1/top?by=table&limit=1"), "top.0.total", "7");
    assert_field(get(server, "alice", "/v1/top?limit=1"), "top.0.name", "\"alice\"");
    assert_field(get(server, "orders", "/v1/top?by=namespace"), "top", "[]");
    instance_stop(server);
}

static void history_and_refusals_stay_in_the_scope(void **state)
{
    struct instance *server = scope_start();
    (void)state;
    scope_populate(server);
    instance_check(server, "[{\"user\":\"hidden\",\"table\":\"shop:orders\",\"reads\":499},"
                           "{\"user\":\"hidden\",\"table\":\"bank:hidden\",\"reads\":8000},"
                           "{\"user\":\"alice\",\"table\":\"bank:hidden\",\"reads\":199}]");

    const json_t *page = get(server, "shop-ci", "/v1/history?by=table&page_size=1");
    assert_field(page, "history.0.reads", "7");
    assert_field(page, "next", "null");
    assert_field(get(server, "shop-ci", "/v1/history?by=user"), "history", "[]");
    get(server, "alice", "/v1/history?format=csv");
    refused(server, "alice", "/v1/history?name=bob");
    page = get(server, "shop-ci", "/v1/refusals?page_size=1");
    assert_field(page, "refusals.0.limit.subject", "\"tables/shop:orders\"");
    assert_field(page, "next", "null");
    assert_int_equal(field_count(get(server, "alice", "/v1/refusals"), "refusals"), 1);
    refused(server, "shop-ci", "/v1/refusals?user=bob");
    instance_stop(server);
}

static void one_quota_is_seen_if_it_is_within_or_binds(void **state)
{
    struct instance *server = scope_start();
    (void)state;
    scope_populate(server);
    get(server, "alice", "/v1/quotas/users/*");
    get(server, "alice", "/v1/quotas/users%2Falice");
    get(server, "orders", "/v1/quotas/namespaces/shop");
    scope_expect(server, "lead", 404, "GET", "/v1/quotas/tables/shop:none", NULL);
    refused(server, "alice", "/v1/quotas/users/bob");
    refused(server, "alice", "/v1/quotas/users/nobody");
    refused(server, "alice", "/v1/quotas/users%2F%2562ob");
    refused(server, "alice", "/v1/quotas/users/*/tables/bank:hidden");
    refused(server, "lead", "/v1/quotas/tables/shopping:hidden");
    client_add_header(server->client, "If-None-Match", "*");
    refused(server, "lead", "/v1/quotas/users/bob");
    instance_stop(server);
}

static void explain_withholds_the_other_names_of_a_check(void **state)
{
    struct instance *server = scope_start();
    (void)state;
    scope_populate(server);
    instance_set(server, "servers/*", "{\"request_number\":\"9000/day\"}");

    const json_t *told = get(server, "alice", "/v1/explain?user=alice");
    assert_field(told, "limits.1.subject", "\"servers/*\"");
    assert_field(told, "answer.allowed", "true");
    told = get(server, "alice", "/v1/explain?user=alice&group=hidden&table=bank:hidden");
    assert_field(told, "withheld", "[\"group\",\"table\",\"namespace\"]");
    assert_null(field_find(told, "answer"));

    json_t *with_quota = json_deep_copy(get(server, "lead", "/v1/explain?user=bob&namespace=shop"));
    assert_field(with_quota, "limits.0.remaining", "993");
    assert_true(json_equal(with_quota, get(server, "lead", "/v1/explain?user=x&namespace=shop")));
    json_decref(with_quota);
    refused(server, "lead", "/v1/explain?user=bob");
    instance_stop(server);
}

static void an_export_and_its_etag_ignore_other_tenants(void **state)
{
    struct instance *server = scope_start();
    (void)state;
    scope_populate(server);

    const json_t *export = get(server, "shop-ci", "/v1/export");
    assert_int_equal(field_count(export, "quotas"), 2);
    assert_null(field_find(export, "settings"));
    assert_string_equal(client_header(server->client, "ETag"), "\"3\"");
    get(server, "shop-ci", "/v1/export?format=hbase");
    get(server, "shop-ci", "/v1/export?at=2031-01-01T00:00:00Z");
    assert_string_equal(client_header(server->client, "ETag"), "\"3\"");
    assert_int_equal(field_count(get(server, "shop-ci", "/v1/export?revision=2"), "quotas"), 1);
    assert_contains(
        scope_expect(server, "shop-ci", 404, "GET", "/v1/export?revision=5", NULL)->body,
        "the latest is 3");

    client_add_header(server->client, "If-Match", "\"2\"");
    assert_contains(
        scope_expect(server, "lead", 412, "POST", "/v1/import", "{\"quotas\":[]}")->body,
        "now \\\"3\\\"");
    client_add_header(server->client, "If-Match", "\"3\"");
    scope_expect(server, "lead", 200, "POST", "/v1/import", "{\"quotas\":[]}");
    instance_stop(server);
}

static void a_caller_checks_and_settles_only_within_it(void **state)
{
    struct instance *server = scope_start();
    (void)state;
    scope_populate(server);
    scope_expect(server, "shop-app", 200, "POST", "/v1/check", "{\"user\":\"robot\"}");
    scope_expect(server, "shop-app", 403, "POST", "/v1/check", "{\"user\":\"alice\"}");
    assert_null(client_header(server->client, "Retry-After"));
    scope_expect(server, "shop-app", 403, "POST", "/v1/check",
                 "{\"user\":\"alice\",\"table\":\"shop\",\"mode\":\"force\"}");
    const json_t *answers =
        scope_expect(server, "shop-app", 200, "POST", "/v1/check",
                     "[{\"user\":\"alice\"},{},{\"user\":\"c\",\"table\":\"shop:t\"},"
                     "{\"user\":\"alice\",\"namespace\":\"bank\"},{\"user\":\"robot\"}]")
            ->json;
    assert_contains(field_string(answers, "0.error"), "scope");
    assert_field(answers, "2.allowed", "true");
    assert_int_equal(field_count(answers, "3"), 1);
    assert_field(answers, "4.limit.remaining", "98");
    assert_field(instance_get(server, "/v1/usage?user=alice")->json, "usage.0.balance", "197");
    assert_int_equal(instance_metric(server, "quotad_denied_requests_total"), 4);

    static const char *const checks[] = {"{\"user\":\"c\",\"hold\":true}",
                                         "{\"user\":\"c\",\"hold\":true,\"table\":\"shop:t\"}"};
    for (size_t i = 0; i < COUNT_OF(checks); i++) {
        char *settle = test_format("{\"ticket\":\"%s\"}",
                                   field_string(instance_check(server, checks[i])->json, "ticket"));
        answers = scope_expect(server, "shop-app", 200, "POST", "/v1/settle", settle)->json;
        assert_int_equal(field_boolean(answers, "settled"), i == 1);
        answers = scope_expect(server, "root", 200, "POST", "/v1/settle", settle)->json;
        assert_int_equal(field_boolean(answers, "settled"), i == 0);
        free(settle);
    }
    scope_expect(server, "shop-app", 204, "GET", "/v1/auth?user=robot", NULL);
    refused(server, "shop-app", "/v1/auth?user=alice");
    scope_expect(server, "shop-app", 403, "PUT", "/v1/signals/lag", "{\"value\":1}");
    scope_expect(server, "lead", 403, "POST", "/v1/check",
                 "{\"user\":\"bob\",\"namespace\":\"shop\",\"mode\":\"peek\"}");
    instance_stop(server);
}

static void a_request_under_way_outlives_its_tokens_file(void **state)
{
    static const char head[] = "POST /v1/import HTTP/1.1\r\nHost: localhost\r\n"
                               "Authorization: Bearer lead\r\nExpect: 100-continue\r\n"
                               "Content-Length: 13\r\n\r\n";
    const char *tokens = scope_write_tokens();
    struct instance *server = instance_start(
        &(struct instance_options){.flags = WORDS("--tokens", tokens, "--threads", "1")});
    struct client *slow = client_open(server->url);
    (void)state;
    assert_true(client_send_raw(slow, head, strlen(head)));
    assert_int_equal(client_receive(slow)->status, 100);

    folder_write("", tokens, "lead admin lead namespaces/bank\n");
    process_signal(server->process, SIGHUP);
    process_await(server->process, "event=reread ");
    assert_field(get(server, "lead", "/v1/whoami"), "scope", "[\"namespaces/bank\"]");
    assert_true(client_send_raw(slow, "{\"quotas\":[]}", 13));
    assert_int_equal(client_receive(slow)->status, 200);
    client_close(slow);
    instance_stop(server);
}

static void every_node_keeps_to_the_scope(void **state)
{
    const char *const *flags = WORDS("--tokens", scope_write_tokens(), "--node-token-file",
                                     folder_write(folder_create(), "secret", "node"));
    struct member primary = member_create("p");
    struct member follower = member_create("f");
    (void)state;
    primary.token = follower.token = "root";
    member_start(&primary, NULL, flags);
    scope_populate(primary.server);
    member_start(&follower, primary.url, flags);
    member_await_level(&primary, "f");
    instance_check(follower.server, "[{\"user\":\"hidden\",\"table\":\"bank:hidden\"},"
                                    "{\"user\":\"alice\",\"table\":\"shop:orders\"}]");

    const json_t *all = get(primary.server, "shop-ci", "/v1/top?by=table&nodes=all");
    assert_field(all, "top.0.total", "8");
    assert_field(all, "unavailable", "[]");
    all = get(primary.server, "shop-ci", "/v1/history?by=table&step=month&nodes=all");
    assert_field(all, "history.0.reads", "8");
    all = get(primary.server, "alice", "/v1/usage?nodes=all&page_size=2");
    assert_int_equal(field_count(all, "usage"), 2);
    assert_field(all, "next", "null");
    scope_expect(primary.server, "alice", 400, "GET", "/v1/usage?nodes=all&scope=users/bob", NULL);
    refused(follower.server, "alice-admin", "/v1/cluster/usage");
    assert_int_equal(field_count(get(follower.server, "alice", "/v1/quotas"), "quotas"), 1);
    member_stop(&follower);
    member_stop(&primary);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_token_learns_who_it_is),
        cmocka_unit_test(no_route_shows_another_tenant),
        cmocka_unit_test(lists_and_their_cursors_stay_in_the_scope),
        cmocka_unit_test(history_and_refusals_stay_in_the_scope),
        cmocka_unit_test(one_quota_is_seen_if_it_is_within_or_binds),
        cmocka_unit_test(explain_withholds_the_other_names_of_a_check),
        cmocka_unit_test(an_export_and_its_etag_ignore_other_tenants),
        cmocka_unit_test(a_caller_checks_and_settles_only_within_it),
        cmocka_unit_test(a_request_under_way_outlives_its_tokens_file),
        cmocka_unit_test(every_node_keeps_to_the_scope),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
