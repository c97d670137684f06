/* Holds api/openapi.json to the tables that the server runs on. tests/openapi/ checks the replies.
 */
#include <ctype.h>
#include <stdio.h>

#include "api/check/form.h"
#include "api/core/problem.h"
#include "api/core/routes.h"
#include "quota/engine/inspect.h"
#include "tests/support/field.h"

static json_t *description;

static int fetch_description(void **state)
{
    const struct host host = {0};
    struct request request = {.host = &host, .path = text_of("/openapi.json")};
    struct reply reply = {0};
    (void)state;
    routes_run(routes_find(&host, "GET", request.path), &request, &reply);
    description = json_loadb(reply.body.bytes, reply.body.length, JSON_REJECT_DUPLICATES, NULL);
    reply_clear(&reply);
    return description == NULL;
}

static int free_description(void **state)
{
    (void)state;
    json_decref(description);
    return 0;
}

static json_t *component(const char *kind, const char *name)
{
    return json_object_get(json_object_get(json_object_get(description, "components"), kind), name);
}

static const char *string_at(const json_t *object, const char *key)
{
    const char *string = json_string_value(json_object_get(object, key));
    return string != NULL ? string : "";
}

static json_t *path_of(const struct route *route)
{
    return json_object_get(json_object_get(description, "paths"), route->pattern);
}

static json_t *operation_of(const struct route *route)
{
    char method[16] = "";
    for (size_t i = 0; route->method[i] != '\0'; i++)
        method[i] = (char)tolower(route->method[i]);
    json_t *operation = json_object_get(path_of(route), method);
    if (operation == NULL)
        test_abort("api/openapi.json lacks %s %s", route->method, route->pattern);
    return operation;
}

static void routes_and_operations_are_the_same(void **state)
{
    size_t count = 0;
    const char *pattern = NULL;
    json_t *path = NULL;
    (void)state;
    for (size_t i = 0; i < routes_count; i++)
        operation_of(&routes_table[i]);
    json_object_foreach(json_object_get(description, "paths"), pattern, path) count +=
        json_object_size(path) - (json_object_get(path, "parameters") != NULL);
    assert_int_equal(count, routes_count);
    assert_string_equal(field_string(description, "info.version"), QUOTAD_VERSION);
}

static void each_operation_names_its_role(void **state)
{
    (void)state;
    for (const struct route *route = routes_table; route < routes_table + routes_count; route++) {
        json_t *wanted = route->role == ROLE_NONE
                             ? json_array()
                             : json_pack("[{s:[s]}]", "token", routes_role_names[route->role]);
        if (!json_equal(json_object_get(operation_of(route), "security"), wanted))
            test_abort("%s %s has the role %s", route->method, route->pattern,
                       routes_role_names[route->role]);
        json_decref(wanted);
    }
}

/* Adds to a set the owner's parameters in the query, and as `{name}` those in the path. */
static void add_parameters(const json_t *owner, json_t *names)
{
    const json_t *list = json_object_get(owner, "parameters");
    for (size_t i = 0; i < json_array_size(list); i++) {
        const json_t *parameter = json_array_get(list, i);
        const char *reference = strrchr(string_at(parameter, "$ref"), '/');
        if (reference != NULL)
            parameter = component("parameters", reference + 1);
        if (strcmp(string_at(parameter, "in"), "header") == 0)
            continue;
        bool in_path = strcmp(string_at(parameter, "in"), "path") == 0;
        char *name = test_format(in_path ? "{%s}" : "%s", string_at(parameter, "name"));
        json_object_set_new(names, name, json_true());
        free(name);
    }
}

static void each_operation_has_its_routes_parameters_and_no_others(void **state)
{
    (void)state;
    for (const struct route *route = routes_table; route < routes_table + routes_count; route++) {
        json_t *names = json_object();
        add_parameters(path_of(route), names);
        add_parameters(operation_of(route), names);

        char *words = test_format("%s %s", route->pattern + strcspn(route->pattern, "{"),
                                  route->parameters != NULL ? route->parameters : "");
        char *rest = NULL;
        for (char *word = strtok_r(words, " ", &rest); word; word = strtok_r(NULL, " ", &rest)) {
            if (json_object_del(names, word) != 0)
                test_abort("api/openapi.json lacks %s on %s %s", word, route->method,
                           route->pattern);
        }
        if (json_object_size(names) > 0)
            test_abort("%s %s does not take %s", route->method, route->pattern,
                       json_object_iter_key(json_object_iter(names)));
        free(words);
        json_decref(names);
    }
}

static void the_callers_bodies_have_the_fields_of_their_forms(void **state)
{
    const struct {
        const char *schema;
        const struct form *form;
    } rows[] = {{"Check", &form_check}, {"Settle", &form_settle}, {"Reading", &form_signal}};
    (void)state;
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        const json_t *fields = json_object_get(component("schemas", rows[i].schema), "properties");
        assert_int_equal(json_object_size(fields), rows[i].form->field_count);
        for (size_t j = 0; j < rows[i].form->field_count; j++)
            assert_non_null(json_object_get(fields, rows[i].form->fields[j].name.bytes));
    }
}

static void assert_words(const char *schema, const char *place, const char *const *words,
                         size_t count)
{
    const json_t *list = field_find(component("schemas", schema), place);
    if (json_array_size(list) != count)
        test_abort("%s.%s should have %zu words", schema, place, count);
    for (size_t i = 0; i < count; i++)
        assert_string_equal(json_string_value(json_array_get(list, i)), words[i]);
}

#define AS_NAME(id, name, ...) name,
#define AS_CODE(id, status, title, code) code,

static void each_list_of_words_is_the_servers(void **state)
{
    static const char *const types[] = {TYPES(AS_NAME)};
    static const char *const levels[] = {LEVELS(AS_NAME)};
    static const char *const omissions[] = {OMISSIONS(AS_NAME)};
    static const char *const codes[] = {PROBLEMS(AS_CODE)};
    (void)state;
    assert_words("RateType", "enum", types, TYPE_COUNT - 1);
    assert_words("Level", "enum", levels, LEVEL_COUNT);
    assert_words("Layer", "enum", limit_layer_names, LAYER_COUNT);
    assert_words("Scope", "enum", limit_scope_names, SCOPE_COUNT);
    assert_words("Window", "enum", limit_window_names, WINDOW_COUNT);
    assert_words("Mode", "enum", check_mode_names, MODE_COUNT);
    assert_words("Enforcement", "enum", settings_enforcement_names, ENFORCEMENT_COUNT);
    assert_words("Reason", "examples", check_reason_names + 1, REASON_COUNT - 1);
    assert_words("Explained", "properties.reason.examples", omissions + 1, OMISSION_COUNT - 1);
    assert_words("Problem", "properties.code.examples", codes, PROBLEM_COUNT);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(routes_and_operations_are_the_same),
        cmocka_unit_test(each_operation_names_its_role),
        cmocka_unit_test(each_operation_has_its_routes_parameters_and_no_others),
        cmocka_unit_test(the_callers_bodies_have_the_fields_of_their_forms),
        cmocka_unit_test(each_list_of_words_is_the_servers),
    };
    return cmocka_run_group_tests(tests, fetch_description, free_description);
}
