/* A team's lead who wants more than the ceiling, and a reader's dry runs. */
#include <string.h>

#include "tests/system/scope_fixture.h"

#define TABLE "/v1/quotas/tables/shop:t"
#define CAROL "/v1/quotas/users/carol/"
#define ONE(subject, limit) \
    "{\"subject\":\"" subject "\",\"limits\":{\"request_number\":" limit "}}"
#define FILE_OF(quotas) "{\"quotas\":[" quotas "]}"
#define OVERRIDE(limit, more) \
    "{\"override\":{\"limits\":{\"request_number\":\"" limit "\"},\"for\":\"1h\"" more "}}"

struct attempt {
    const char *token;
    int status;
    const char *method, *path, *body;
    const char *says; /* may be NULL */
};

/* A write that is refused, or only tried, must leave the revision as it was. */
static void try_each(struct instance *server, const struct attempt *attempts, size_t count)
{
    for (const struct attempt *attempt = attempts; attempt < attempts + count; attempt++) {
        int64_t revision = instance_revision(server);
        const struct client_reply *reply = scope_expect(
            server, attempt->token, attempt->status, attempt->method, attempt->path, attempt->body);
        if (attempt->says != NULL)
            assert_contains(reply->body, attempt->says);
        if (attempt->status >= 400 || strstr(attempt->path, "dry_run") != NULL)
            assert_int_equal(instance_revision(server), revision);
    }
}

static void try_on_new_server(const struct attempt *attempts, size_t count)
{
    struct instance *server = scope_start();
    scope_populate(server);
    try_each(server, attempts, count);
    instance_stop(server);
}

static void only_what_is_beneath_the_ceiling_is_written(void **state)
{
    static const struct attempt attempts[] = {
        {"lead", 200, "PUT", TABLE, LIMITS("\"5000/day\""), NULL},
        {"lead", 204, "DELETE", TABLE "?cascade=true", NULL, NULL},
        {"lead", 403, "PUT", "/v1/quotas/namespaces/shop", LIMITS("\"1/day\""), "ceiling"},
        {"lead", 403, "DELETE", "/v1/quotas/namespaces/shop?cascade=true", NULL, "ceiling"},
        {"lead", 403, "DELETE", "/v1/usage/namespaces/shop", NULL, "ceiling"},
        {"lead", 403, "PATCH", "/v1/quotas/tables/*", LIMITS("\"1/day\""), "outside"},
        {"lead", 403, "PUT", "/v1/quotas/tables/shop", LIMITS("\"1/day\""), "outside"},
        {"lead", 403, "PUT", "/v1/quotas/users/carol", "{\"bypass\":true}", "outside"},
        {"lead", 403, "DELETE", "/v1/quotas/users/nobody", NULL, "outside"},
        {"lead", 400, "DELETE", "/v1/quotas/users/a*b", NULL, NULL},
        {"lead", 403, "PATCH", "/v1/settings", "{\"enforcement\":\"off\"}", "every tenant"},
        {"alice-admin", 403, "PATCH", "/v1/quotas/users/alice", "{\"bypass\":true}", "ceiling"},
        {"orders", 403, "DELETE", "/v1/quotas/tables/shop:orders", NULL, "ceiling"},
    };
    (void)state;
    try_on_new_server(attempts, COUNT_OF(attempts));
}

static void a_displaced_limit_must_be_repeated(void **state)
{
#define DAILY(more) LIMITS("{\"amount\":50,\"per\":\"day\"" more "}")
#define CLUSTER ",\"scope\":\"cluster\""
#define REDUCE(at, to) ",\"reduce\":{\"signal\":\"lag\",\"at\":" #at ",\"to\":" #to "}"
#define KEPT CLUSTER REDUCE(9, 5) ",\"fair\":\"user\""
    static const struct attempt attempts[] = {
        {"root", 200, "PUT", "/v1/quotas/tables/*", DAILY(KEPT), NULL},
        {"lead", 403, "PUT", TABLE, LIMITS("\"51/day\""), "request_number limit of 50/day"},
        {"lead", 403, "PUT", TABLE, "{\"limits\":{\"read_size\":\"1/day\"}}", "tables/*"},
        {"lead", 403, "PUT", TABLE, LIMITS("\"1/hour\""), NULL},
        {"lead", 403, "PUT", TABLE, LIMITS("\"1/month\""), NULL},
        {"lead", 403, "PUT", TABLE, LIMITS("\"50/23hour\""), NULL},
        {"lead", 403, "PUT", TABLE, DAILY(KEPT ",\"burst\":51"), NULL},
        {"lead", 403, "PUT", TABLE, DAILY(KEPT ",\"queue_ms\":9000"), NULL},
        {"lead", 403, "PUT", TABLE, DAILY(REDUCE(9, 5) ",\"fair\":\"user\""), NULL},
        {"lead", 403, "PUT", TABLE, DAILY(CLUSTER REDUCE(9, 5)), NULL},
        {"lead", 403, "PUT", TABLE, DAILY(CLUSTER ",\"fair\":\"user\""), NULL},
        {"lead", 403, "PUT", TABLE, DAILY(CLUSTER REDUCE(0, 5) ",\"fair\":\"user\""), NULL},
        {"lead", 403, "PUT", TABLE, DAILY(CLUSTER REDUCE(9, 6) ",\"fair\":\"user\""), NULL},
        {"lead", 200, "PUT", TABLE, DAILY(KEPT ",\"burst\":10"), NULL},
        {"lead", 403, "PATCH", TABLE,
         "{\"limits\":{\"request_number\":null,\"read_number\":\"1/day\"}}", NULL},
        {"lead", 200, "PUT", TABLE, LIMITS("\"0/sec\""), NULL},
        {"lead", 200, "PUT", TABLE, "{\"shadow\":{\"request_number\":\"9000/day\"}}", NULL},
        {"root", 200, "PUT", "/v1/quotas/tables/*", DAILY(""), NULL},
        {"lead", 403, "PUT", TABLE, DAILY(",\"window\":\"fixed\""), NULL},
        /* The owner's exception for shop:orders, 500 a day, may be tightened but not restored. */
        {"lead", 200, "PUT", "/v1/quotas/tables/shop:orders", LIMITS("\"400/day\""), NULL},
        {"lead", 403, "PUT", "/v1/quotas/tables/shop:orders", LIMITS("\"401/day\""), NULL},
        {"lead", 403, "PUT", TABLE, "{\"weight\":2}", "other tenants' shares"},
        {"root", 200, "PATCH", "/v1/quotas/tables/*", "{\"weight\":2}", NULL},
        {"lead", 200, "PUT", TABLE, "{\"weight\":2}", NULL},
    };
    (void)state;
    try_on_new_server(attempts, COUNT_OF(attempts));
}

static void rules_for_a_user_do_not_multiply_their_limit(void **state)
{
    static const struct attempt attempts[] = {
        {"lead", 403, "PUT", CAROL "namespaces/shop", LIMITS("\"101/day\""), "users/*"},
        {"lead", 200, "PUT", CAROL "tables/shop:a", LIMITS("\"60/day\""), "displaces"},
        {"lead", 403, "PUT", CAROL "tables/shop:b", LIMITS("\"41/day\""), "add up"},
        {"lead", 200, "POST", "/v1/import",
         FILE_OF(ONE("users/carol/tables/shop:a", "\"30/day\"") "," ONE("users/carol/tables/shop:b",
                                                                        "\"70/day\"")),
         NULL},
        {"lead", 204, "DELETE", CAROL "tables/shop:b", NULL, NULL},
        {"lead", 200, "PUT", CAROL "tables/shop:b", LIMITS("\"70/day\""), NULL},
        {"lead", 204, "DELETE", CAROL "tables/shop:b", NULL, NULL},
        {"lead", 403, "PUT", CAROL "tables/shop:c", LIMITS("\"70/day\""), "renew"},
        {"root", 200, "POST", "/v1/clock", "{\"advance_ms\":86400000}", NULL},
        {"lead", 200, "PUT", CAROL "tables/shop:c", LIMITS("\"70/day\""), NULL},
        /* A looser rule within the scope, which the owner wrote, does not raise the bound. */
        {"root", 200, "PUT", "/v1/quotas/users/dan/namespaces/shop", LIMITS("\"900/day\""), NULL},
        {"lead", 403, "PUT", "/v1/quotas/users/dan/tables/shop:a", LIMITS("\"800/day\""), NULL},
        /* Bob's own quota binds the lead, who is told nothing of it. */
        {"lead", 403, "PUT", "/v1/quotas/users/bob/namespaces/shop", LIMITS("\"8000/day\""),
         "a quota outside the scope"},
        {"lead", 403, "PUT", "/v1/quotas/users/bob/namespaces/shop", LIMITS("\"1/day\""),
         "a quota outside the scope"},
        /* Alice's own quota is all that bounds her, so nothing may come on top of it. */
        {"alice-admin", 403, "PUT", "/v1/quotas/users/alice/tables/t", LIMITS("\"1/day\""),
         "use an override"},
        {"alice-admin", 200, "PUT", "/v1/quotas/users/alice/tables/t", OVERRIDE("1/day", ""), NULL},
        {"alice-admin", 200, "PUT", "/v1/quotas/users/alice/tables/t", LIMITS("\"0/day\""), NULL},
        {"root", 204, "DELETE", "/v1/quotas/users/alice", NULL, NULL},
        {"root", 204, "DELETE", "/v1/quotas/users/*", NULL, NULL},
        {"alice-admin", 200, "PUT", "/v1/quotas/users/alice/namespaces/shop", LIMITS("\"1/day\""),
         NULL},
        {"alice-admin", 403, "PUT", "/v1/quotas/users/alice/namespaces/bank", LIMITS("\"1/day\""),
         "a quota outside the scope"},
    };
    (void)state;
    try_on_new_server(attempts, COUNT_OF(attempts));
}

static void a_plan_gives_no_more_than_its_limits_would(void **state)
{
#define PLANS "/v1/quotas/plans/"
#define HOLDER(subject, plan) "{\"subject\":\"" subject "\",\"plan\":\"" plan "\"}"
#define PLAN(name) "{\"plan\":\"" name "\"}"
    static const struct attempt attempts[] = {
        {"root", 200, "PUT", PLANS "small", LIMITS("\"10/day\""), NULL},
        {"root", 200, "PUT", PLANS "base", LIMITS("\"50/day\""), NULL},
        {"root", 200, "PUT", PLANS "large", LIMITS("\"90/day\""), NULL},
        {"root", 200, "PUT", PLANS "heavy", "{\"weight\":9}", NULL},
        {"root", 200, "PUT", PLANS "hidden", LIMITS("\"1/day\""), NULL},
        {"root", 200, "PUT", "/v1/quotas/tables/*", PLAN("base"), NULL},
        {"root", 200, "PUT", "/v1/quotas/users/bob", PLAN("large"), NULL},
        /* Another tenant's plan gets the same answer as none, also where it would give nothing. */
        {"lead", 403, "PUT", TABLE, PLAN("none"), "is outside"},
        {"lead", 403, "PUT", TABLE, PLAN("large"), "is outside"},
        {"shop-ci", 403, "PUT", TABLE "?dry_run=true", PLAN("small"), "is outside"},
        {"lead", 403, "PUT", TABLE,
         "{\"plan\":\"large\",\"limits\":{\"request_number\":\"1/day\"}}", "is outside"},
        {"lead", 403, "POST", "/v1/import",
         FILE_OF(HOLDER("tables/shop:a", "small") "," HOLDER("tables/shop:b", "small")),
         "is outside"},
        {"lead", 200, "PUT", TABLE, PLAN("base"), NULL},
        {"root", 200, "PUT", "/v1/quotas/tables/shop:l", PLAN("large"), NULL},
        {"root", 200, "PUT", "/v1/quotas/tables/shop:h", PLAN("heavy"), NULL},
        {"lead", 403, "PUT", TABLE, PLAN("large"), "50/day"},
        {"lead", 403, "PUT", TABLE, LIMITS("\"51/day\""), "50/day"},
        {"lead", 403, "PUT", TABLE, PLAN("heavy"), "weight"},
        {"lead", 403, "GET", PLANS "small", NULL, "outside"},
        {"root", 200, "PUT", "/v1/quotas/tables/shop:l", PLAN("small"), NULL},
        /* A plan may move from its only holder to another, and go back to one that had it. */
        {"lead", 200, "POST", "/v1/import",
         FILE_OF(HOLDER("tables/shop:t", "small") "," HOLDER("tables/shop:l", "base")), NULL},
        {"lead", 204, "DELETE", TABLE, NULL, NULL},
        {"lead", 200, "PUT", TABLE, PLAN("small"), NULL},
        {"lead", 403, "PATCH", TABLE, LIMITS("\"1/sec\""), "50/day"},
        {"lead", 403, "PUT", PLANS "small", LIMITS("\"90/day\""), "outside"},
        {"lead", 403, "POST", "/v1/import", FILE_OF(ONE("plans/own", "\"1/day\"")), "outside"},
        {"lead", 403, "DELETE", "/v1/usage/tables/shop:t", NULL, "tables/*"},
        {"lead", 403, "PUT", CAROL "tables/shop:a", PLAN("small"), "no plan"},
        {"root", 200, "PUT", CAROL "tables/shop:a", PLAN("large"), NULL},
        {"lead", 403, "PUT", CAROL "tables/shop:b", LIMITS("\"11/day\""), "add up"},
        {"lead", 200, "GET", PLANS "small", NULL, NULL},
        {"alice", 200, "GET", PLANS "base", NULL, NULL},
        {"alice", 403, "GET", PLANS "large", NULL, "outside"},
        {"alice", 403, "GET", PLANS "none", NULL, "outside"},
        {"alice", 200, "GET", "/v1/quotas?plan=large", NULL, "\"quotas\":[]"},
        {"lead", 200, "POST", "/v1/import?prune=true", FILE_OF(""), "5 of 5"},
        {"root", 200, "GET", PLANS "small", NULL, NULL},
    };
    (void)state;
    try_on_new_server(attempts, COUNT_OF(attempts));
}

static void a_warning_describes_no_other_tenant(void **state)
{
    struct instance *server = scope_start();
    (void)state;
    scope_populate(server);
    const struct client_reply *reply = scope_expect(
        server, "lead", 200, "PUT", "/v1/quotas/users/bob/namespaces/shop", LIMITS("\"0/day\""));
    assert_null(field_find(reply->json, "warnings"));
    instance_stop(server);
}

static void overrides_and_resets_give_nothing_back(void **state)
{
    static const struct attempt attempts[] = {
        {"lead", 200, "PUT", TABLE, OVERRIDE("5/sec", ""), NULL},
        {"lead", 403, "PUT", TABLE, OVERRIDE("5/sec", ",\"replace\":true"), "replace"},
        {"root", 200, "PUT", TABLE, OVERRIDE("5/sec", ",\"replace\":true"), NULL},
        {"lead", 200, "PATCH", TABLE, LIMITS("\"9/sec\""), NULL},
        {"lead", 403, "PATCH", TABLE, OVERRIDE("6/sec", ",\"replace\":true"), "replace"},
        {"root", 200, "POST", "/v1/clock", "{\"advance_ms\":1000}", NULL},
        {"lead", 403, "PATCH", TABLE, OVERRIDE("5/sec", ",\"replace\":true"), "replace"},
        {"lead", 204, "DELETE", "/v1/usage/tables/shop:orders", NULL, NULL},
        {"lead", 403, "DELETE", "/v1/usage/users/carol/namespaces/shop", NULL, "users/*"},
        {"lead", 403, "DELETE", "/v1/usage/users/bob/tables/shop:t", NULL, "outside the scope"},
        {"root", 200, "PUT", "/v1/quotas/tables/*", OVERRIDE("5/day", ""), NULL},
        {"lead", 403, "DELETE", "/v1/usage/tables/shop:orders", NULL, "tables/*"},
    };
    (void)state;
    try_on_new_server(attempts, COUNT_OF(attempts));
}

static void an_import_and_a_revert_are_held_alike(void **state)
{
    static const struct attempt attempts[] = {
        /* Each of these would change nothing, and success would confirm a guess. */
        {"lead", 403, "POST", "/v1/import", FILE_OF(ONE("users/alice", "\"200/day\"")), "line 1"},
        {"lead", 403, "POST", "/v1/import", "{\"settings\":{\"exceed\":false}}", "settings"},
        {"lead", 403, "POST", "/v1/import", "enable_rpc_throttle", "switch"},
        {"lead", 403, "POST", "/v1/import",
         "set_quota TYPE => THROTTLE, USER => 'nobody', LIMIT => NONE", "outside"},
        {"lead", 403, "POST", "/v1/import", FILE_OF(ONE("namespaces/shop", "\"1001/day\"")),
         "ceiling"},
        {"alice-admin", 403, "POST", "/v1/import",
         "set_quota USER => 'alice', GLOBAL_BYPASS => true", "ceiling"},
        {"lead", 403, "POST", "/v1/import",
         "set_quota TYPE => THROTTLE, USER => 'carol', TABLE => 'shop:t', LIMIT => '1req/sec'",
         "users/*"},
        {"lead", 200, "POST", "/v1/import", FILE_OF(ONE("namespaces/shop", "\"1000/day\"")),
         "\"change_count\":0"},
        {"lead", 403, "POST", "/v1/revert", "{\"revision\":2}", "is not one"},
        {"lead", 403, "POST", "/v1/revert", "{\"revision\":6}", "is not one"},
        {"lead", 403, "POST", "/v1/revert", "{\"revision\":99}", "is not one"},
        {"lead", 200, "POST", "/v1/import?prune=true", FILE_OF(""), "1 of 1"},
        {"lead", 200, "POST", "/v1/revert", "{\"revision\":13}", "tables/shop:orders"},
        {"root", 200, "POST", "/v1/import",
         FILE_OF(ONE("tables/shop:a", "\"1/day\"") "," ONE("tables/*", "\"9/day\"")), NULL},
        {"lead", 403, "POST", "/v1/revert", "{\"revision\":15}", "is not one"},
        {"root", 204, "DELETE", "/v1/quotas/tables/shop:orders", NULL, NULL},
        {"lead", 403, "POST", "/v1/revert", "{\"revision\":16}", "tables/*"},
    };
    (void)state;
    try_on_new_server(attempts, COUNT_OF(attempts));
}

static void a_reader_may_only_pretend(void **state)
{
    static const struct attempt attempts[] = {
        {"ci", 200, "PUT", TABLE "?dry_run=true", LIMITS("\"1/day\""), NULL},
        {"ci", 200, "PATCH", "/v1/settings?dry_run", "{\"exempt_namespaces\":[]}", NULL},
        {"ci", 204, "DELETE", "/v1/usage/users/alice?dry_run=1", NULL, NULL},
        {"ci", 403, "PUT", TABLE, LIMITS("\"1/day\""), "dry_run=true"},
        {"ci", 403, "PUT", TABLE "?dry_run=false", LIMITS("\"1/day\""), NULL},
        {"ci", 400, "PUT", TABLE "?dry_run=true&dry_run=false", LIMITS("\"1/day\""), "repeated"},
        {"ci", 400, "PUT", TABLE "?dry%5Frun=false&dry_run=true", LIMITS("\"1/day\""), "repeated"},
        {"ci", 403, "POST", "/v1/clock?dry_run=true", "{\"advance_ms\":1}", NULL},
        {"shop-app", 403, "PUT", TABLE "?dry_run=true", LIMITS("\"1/day\""), NULL},
        {"shop-ci", 200, "POST", "/v1/import?prune=true&dry_run=true", FILE_OF(""), "1 of 1"},
        {"shop-ci", 403, "DELETE", "/v1/quotas/users/bob?dry_run=true", NULL, "outside"},
        {"shop-ci", 403, "PUT", CAROL "tables/shop:t?dry_run=true", LIMITS("\"101/day\""), NULL},
    };
    (void)state;
    try_on_new_server(attempts, COUNT_OF(attempts));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_what_is_beneath_the_ceiling_is_written),
        cmocka_unit_test(a_displaced_limit_must_be_repeated),
        cmocka_unit_test(rules_for_a_user_do_not_multiply_their_limit),
        cmocka_unit_test(a_plan_gives_no_more_than_its_limits_would),
        cmocka_unit_test(a_warning_describes_no_other_tenant),
        cmocka_unit_test(overrides_and_resets_give_nothing_back),
        cmocka_unit_test(an_import_and_a_revert_are_held_alike),
        cmocka_unit_test(a_reader_may_only_pretend),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
