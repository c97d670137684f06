/* History added up over several nodes, and what it says is missing. */
#include "tests/support/fleet.h"
#include "tests/support/folder.h"
#include "tests/support/shell.h"

#define MONTH "/v1/history?step=month&nodes=all"
#define CLOCK "--manual-clock", INSTANCE_EPOCH

static void use(struct member *member, const char *user, int reads)
{
    char *body = test_format("{\"user\":\"%s\",\"reads\":%d}", user, reads);

    instance_check(member->server, body);
    free(body);
}

static void start_with_use(struct fleet *fleet)
{
    fleet_start(fleet, WORDS(CLOCK));
    fleet_write(fleet, "PUT", "/v1/quotas/users/blocked",
                "{\"limits\":{\"read_number\":\"0/sec\"}}");
    use(&fleet->primary, "acme", 1);
    use(&fleet->a, "acme", 20);
    use(&fleet->b, "acme", 300);
    use(&fleet->b, "=b", 7);
    use(&fleet->a, "blocked", 1);
    use(&fleet->b, "blocked", 1);
}

static const json_t *get(struct member *member, const char *path)
{
    return instance_get(member->server, path)->json;
}

/* Requires acme's total, and that just this node is missing, if any. */
static void assert_month(struct member *primary, int reads, const char *node, const char *reason)
{
    const json_t *page = get(primary, MONTH "&name=acme");

    assert_int_equal(field_integer(page, "history.0.reads"), reads);
    assert_int_equal(field_boolean(page, "whole"), node == NULL);
    assert_int_equal(field_count(page, "missing"), node != NULL);
    if (node != NULL) {
        assert_string_equal(field_string(page, "missing.0.node"), node);
        assert_string_equal(field_string(page, "missing.0.reason"), reason);
    }
}

static void pages_refusals_and_csv_add_up(void **state)
{
    struct fleet fleet;
    (void)state;
    start_with_use(&fleet);

    const json_t *page = get(&fleet.primary, MONTH "&page_size=1");
    assert_field(page, "history.0.name", "\"=b\"");
    assert_null(field_find(page, "history.0.key"));
    char *next = test_format(MONTH "&page_size=2&after=%s", field_string(page, "next"));
    page = get(&fleet.primary, next);
    free(next);
    assert_field(page, "history.0.reads", "321");
    assert_field(page, "history.1.refused", "2");
    assert_field(page, "next", "null");
    assert_field(page, "unavailable", "[]");

    page = get(&fleet.primary, "/v1/refusals?nodes=all");
    assert_int_equal(field_count(page, "refusals"), 1);
    assert_field(page, "refusals.0.count", "2");

    assert_contains(instance_get(fleet.primary.server, MONTH "&format=csv")->body,
                    "peak_per_sec\r\n'=b,2030-01-01T00:00:00Z,7,0,700,0,0,0,7\r\n"
                    "acme,2030-01-01T00:00:00Z,321,");
    assert_string_equal(client_header(fleet.primary.server->client, "Quotad-Whole"), "true");
    client_expect(fleet.a.server->client, 307, "GET", MONTH, NULL);
    fleet_stop(&fleet);
}

/* Each of 1,000 users, from `first` on, reads once in each of 25 minutes. */
static void use_for_25_minutes(struct member *member, int first)
{
    json_t *checks = json_array();

    for (int i = first; i < first + 1000; i++)
        json_array_append_new(checks, json_pack("{so}", "user", json_sprintf("u%04d", i)));
    char *body = json_dumps(checks, JSON_COMPACT);
    for (int minute = 0; minute < 25; minute++) {
        instance_check(member->server, body);
        instance_advance(member->server, 60000);
    }
    free(body);
    json_decref(checks);
}

/* Gives the number of rows, of those that differ in name or time, and the sum of their reads. */
static const char *count_csv(const struct member *primary)
{
    return shell_output(
        "curl -fsS '%s/v1/history?step=minute&format=csv&nodes=all' | awk -F, "
        "'NR > 1 { keys += !seen[$1 $2]++; sum += $3 } END { print NR - 1, keys, sum }'",
        primary->url);
}

static void a_csv_of_several_rounds_has_every_row_once(void **state)
{
    struct fleet fleet;
    (void)state;
    fleet_start(&fleet, WORDS(CLOCK));
    use_for_25_minutes(&fleet.primary, 0);
    use_for_25_minutes(&fleet.a, 100);

    member_stop(&fleet.b);
    assert_string_equal(count_csv(&fleet.primary), "27500 27500 50000\n");
    member_stop(&fleet.a);
    client_expect(fleet.primary.server->client, 204, "DELETE", "/v1/nodes/a", NULL);
    client_expect(fleet.primary.server->client, 204, "DELETE", "/v1/nodes/b", NULL);
    assert_string_equal(count_csv(&fleet.primary), "25000 25000 25000\n");
    fleet_stop(&fleet);
}

static void a_node_that_is_down_has_left_or_came_back_empty_is_named(void **state)
{
    struct fleet fleet;
    (void)state;
    start_with_use(&fleet);

    member_stop(&fleet.b);
    assert_month(&fleet.primary, 21, fleet.b.id, "unavailable");
    instance_get(fleet.primary.server, MONTH "&format=csv");
    assert_string_equal(client_header(fleet.primary.server->client, "Quotad-Missing"),
                        "b=unavailable");

    client_expect(fleet.primary.server->client, 204, "DELETE", "/v1/nodes/b", NULL);
    member_stop(&fleet.primary);
    member_start(&fleet.primary, NULL, WORDS("--manual-clock", "2030-01-05T00:00:00Z"));
    member_await_level(&fleet.primary, fleet.a.id);
    assert_month(&fleet.primary, 21, fleet.b.id, "left");
    assert_field(get(&fleet.primary, MONTH "&from=2030-01-02"), "whole", "true");

    fleet.b.data = folder_create();
    member_start(&fleet.b, fleet.primary.url, WORDS("--manual-clock", "2030-01-05T00:00:00Z"));
    member_await_level(&fleet.primary, fleet.b.id);
    assert_month(&fleet.primary, 21, fleet.b.id, "lost");
    fleet_stop(&fleet);
}

static void after_a_failover_the_old_primary_is_missing_until_it_returns(void **state)
{
    struct fleet fleet;
    (void)state;
    start_with_use(&fleet);

    fleet_stop(&fleet);
    member_start(&fleet.a, NULL, WORDS("--promote", CLOCK));
    member_start(&fleet.b, fleet.a.url, WORDS(CLOCK));
    member_await_level(&fleet.a, fleet.b.id);
    assert_month(&fleet.a, 320, fleet.primary.id, "left");

    member_start(&fleet.primary, fleet.a.url, WORDS(CLOCK));
    member_await_level(&fleet.a, fleet.primary.id);
    assert_month(&fleet.a, 321, NULL, NULL);
    fleet_stop(&fleet);
}

static void a_copy_of_a_folder_is_named_and_a_renamed_node_is_not(void **state)
{
    const char *const *later = WORDS("--manual-clock", "2030-01-05T00:00:00Z");
    struct member copy = member_create("copy");
    struct member renamed = member_create("renamed");
    struct fleet fleet;
    (void)state;
    start_with_use(&fleet);

    fleet_stop(&fleet);
    shell_output("cp -r '%s'/. '%s'", fleet.a.data, copy.data);
    renamed.data = fleet.b.data;
    member_start(&fleet.primary, NULL, later);
    client_expect(fleet.primary.server->client, 204, "DELETE", "/v1/nodes/b", NULL);
    member_start(&renamed, fleet.primary.url, later);
    member_start(&fleet.a, fleet.primary.url, later);
    member_await_level(&fleet.primary, renamed.id);
    member_await_level(&fleet.primary, fleet.a.id);
    assert_month(&fleet.primary, 321, NULL, NULL);

    member_start(&copy, fleet.primary.url, later);
    member_await_level(&fleet.primary, copy.id);
    assert_month(&fleet.primary, 341, copy.id, "doubled");
    assert_field(get(&fleet.primary, MONTH), "missing.0.to", "\"2030-01-05T00:00:01Z\"");
    assert_field(get(&fleet.primary, MONTH "&from=2030-01-06"), "whole", "true");

    member_kill(&fleet.a);
    assert_month(&fleet.primary, 321, fleet.a.id, "unavailable");
    member_start(&fleet.a, fleet.primary.url, WORDS("--manual-clock", "2030-01-09T00:00:00Z"));
    member_await_level(&fleet.primary, fleet.a.id);
    assert_month(&fleet.primary, 341, copy.id, "doubled");
    member_stop(&copy);
    member_stop(&renamed);
    fleet_stop(&fleet);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(pages_refusals_and_csv_add_up),
        cmocka_unit_test(a_csv_of_several_rounds_has_every_row_once),
        cmocka_unit_test(a_node_that_is_down_has_left_or_came_back_empty_is_named),
        cmocka_unit_test(after_a_failover_the_old_primary_is_missing_until_it_returns),
        cmocka_unit_test(a_copy_of_a_folder_is_named_and_a_renamed_node_is_not),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
