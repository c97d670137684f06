#include "api/core/routes.h"

#include <stdio.h>

#include "tests/support/field.h"

static const struct host real_clock = {0};

static void a_path_finds_only_its_own_route(void **state)
{
    static const char *const rows[][3] = {
        {"POST", "/v1/check", "/v1/check"},
        {"HEAD", "/v1/quotas", "/v1/quotas"},
        {"PUT", "/v1/quotas/users/a%2Fb", "/v1/quotas/{subject}"},
        {"GET", "/v1/quotas/{subject}", "/v1/quotas/{subject}"},
        {"GET", "/v1/quotas/", NULL},
        {"POST", "/v1/check/", NULL},
        {"POST", "/v1/chec", NULL},
        {"POST", "/v1/%63heck", NULL},
        {"post", "/v1/check", NULL},
        {"HEAD", "/v1/check", NULL},
        {"POST", "/v1/clock", NULL},
        {"GET", "", NULL},
    };
    (void)state;
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        const struct route *route = routes_find(&real_clock, rows[i][0], text_of(rows[i][1]));
        if (rows[i][2] == NULL) {
            assert_null(route);
        } else {
            assert_non_null(route);
            assert_string_equal(route->pattern, rows[i][2]);
        }
    }
}

static void a_refusal_is_a_problem_that_lists_the_methods(void **state)
{
    struct reply reply = {0};
    (void)state;
    routes_refuse(&real_clock, "POST", text_of("/v1/quotas/users/a"), &reply);
    assert_int_equal(reply.status, 405);
    assert_string_equal(reply.headers[0].name, "Allow");
    assert_string_equal(reply_header_value(&reply, 0), "GET, HEAD, PUT, PATCH, DELETE");

    routes_refuse(&real_clock, "GET", text_of("/\"\xFF\n"), &reply);
    assert_int_equal(reply.header_count, 0);
    assert_string_equal(reply.content_type, "application/problem+json");
    buffer_append(&reply.body, "", 1);
    json_t *problem = field_parse(reply.body.bytes);
    assert_int_equal(field_integer(problem, "status"), 404);
    assert_string_equal(field_string(problem, "code"), "not_found");
    json_decref(problem);
    reply_clear(&reply);
}

static void the_manual_lists_each_route_with_its_role(void **state)
{
    char *manual = NULL;
    size_t size = 0;
    FILE *file = test_allocated(fopen(QUOTAD_SOURCE_DIR "/docs/reference/api.md", "r"));
    (void)state;
    assert_true(getdelim(&manual, &size, '\0', file) > 0);
    fclose(file);
    for (size_t i = 0; i < routes_count; i++) {
        const struct route *route = &routes_table[i];
        char *row = test_format("| `%s %s` | %s |", route->method, route->pattern,
                                routes_role_names[route->role]);
        assert_contains(manual, row);
        free(row);
    }
    free(manual);
}

static void each_route_has_a_rule_for_scopes(void **state)
{
    (void)state;
    for (const struct route *route = routes_table; route < routes_table + routes_count; route++) {
        if (route->scope_rule == SCOPED_UNSTATED)
            test_abort("%s %s has no rule for scopes", route->method, route->pattern);
        if (route->scope_rule == SCOPED_SUBJECT)
            assert_contains(route->pattern, "{subject}");
        if (route->role == ROLE_NODE)
            assert_int_equal(route->scope_rule, SCOPED_REFUSED);
    }
}

static void a_route_without_a_rule_refuses_a_scope(void **state)
{
    const struct route route = {.method = "GET", .pattern = "/new", .role = ROLE_READER};
    const struct request request = {.path = text_of("/new")};
    struct identity admin = {.name = "ann", .role = ROLE_ADMIN};
    struct token_scope *scope = NULL;
    struct quota_error err;
    (void)state;
    assert_int_equal(routes_admit(&route, &request, &admin, &err), QUOTA_OK);
    assert_int_equal(token_scope_parse(text_of("users/a"), &scope, &err), QUOTA_OK);
    admin.scope = scope;
    assert_int_equal(routes_admit(&route, &request, &admin, &err), QUOTA_FORBIDDEN);
    free(scope);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_path_finds_only_its_own_route),
        cmocka_unit_test(a_refusal_is_a_problem_that_lists_the_methods),
        cmocka_unit_test(the_manual_lists_each_route_with_its_role),
        cmocka_unit_test(each_route_has_a_rule_for_scopes),
        cmocka_unit_test(a_route_without_a_rule_refuses_a_scope),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
