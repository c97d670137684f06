#include "api/cluster/node_query.h"

#include "api/core/continuation.h"
#include "tests/support/field.h"

#define ROW(name, total, refused, error)                                                       \
    "{\"name\":\"" name "\",\"total\":" #total ",\"peak_per_sec\":1,\"refused\":" #refused "," \
    "\"max_error\":" #error "}"
#define RANKING(rows, order, error) \
    "{\"top\":[" rows "],\"order\":\"" order "\",\"max_error\":" #error "}"

/* The first answer is this node's own. A later one that is refused is named "bad". */
static json_t *result_of(const struct node_query_kind *kind, const char *const *answers)
{
    struct continuation continuation = {0};
    struct reply reply = {0};
    struct quota_error err;

    reply_reset(&reply);
    buffer_put(&reply.body, *answers++);
    assert_int_equal(
        node_query_begin(&(struct request){.continuation = &continuation}, &reply, kind, 2, &err),
        QUOTA_OK);
    for (; *answers != NULL; answers++) {
        if (node_query_add(continuation.node_query, text_of(*answers), &err) != QUOTA_OK)
            node_query_name_unavailable(continuation.node_query, "bad");
    }
    node_query_write(continuation.node_query, &reply);
    node_query_destroy(continuation.node_query);
    buffer_append(&reply.body, "", 1);
    json_t *result = field_parse(reply.body.bytes);
    reply_clear(&reply);
    return result;
}

static void a_name_that_a_node_does_not_list_gets_that_nodes_error(void **state)
{
    json_t *result = result_of(&node_query_of_top,
                               WORDS(RANKING(ROW("x", 50, 0, 1) "," ROW("y", 40, 0, 0), "total", 3),
                                     RANKING(ROW("y", 30, 0, 2), "total", 10)));
    (void)state;
    assert_field(result, "top.0",
                 "{\"name\":\"y\",\"total\":70,\"peak_per_sec\":2,\"refused\":0,\"max_error\":2}");
    assert_field(result, "top.1.max_error", "11");
    assert_field(result, "max_error", "13");
    json_decref(result);
}

#define RATED(name, total, rate)                         \
    "{\"name\":\"" name "\",\"total\":" #total           \
    ",\"peak_per_sec\":1,\"refused\":0,\"max_error\":0," \
    "\"rate_per_min\":" #rate "}"
#define BY_RATE(rows, since) \
    "{\"top\":[" rows "],\"order\":\"rate\",\"max_error\":0,\"since\":\"" since "\"}"

static void rates_add_up_and_a_restart_does_not_shorten_the_window(void **state)
{
    json_t *result = result_of(
        &node_query_of_top,
        WORDS(BY_RATE(RATED("old", 900, 100) "," RATED("new", 5, 60), "2030-01-01T00:00:59.500Z"),
              BY_RATE(RATED("new", 5, 60), "2030-01-01T00:00:05Z")));
    (void)state;
    assert_field(result, "top.0.name", "\"new\"");
    assert_field(result, "top.0.rate_per_min", "120");
    assert_field(result, "since", "\"2030-01-01T00:00:05Z\"");
    json_decref(result);
}

#define LIMIT(per, remaining, wait)                                                                \
    "{\"subject\":\"users/a\",\"per\":\"" per "\",\"remaining\":" #remaining ",\"wait_ms\":" #wait \
    "}"
#define EXPLANATION(node, limits, answer) \
    "{\"limits\":[" limits "],\"answer\":{\"allowed\":" answer "},\"node\":\"" node "\"}"

static void each_limit_and_the_answer_are_those_of_the_worst_node(void **state)
{
    json_t *result =
        result_of(&node_query_of_explain,
                  WORDS(EXPLANATION("p", LIMIT("sec", 9, 0) "," LIMIT("day", 3, 0), "true"),
                        EXPLANATION("q", LIMIT("sec", 0, 70) "," LIMIT("day", 8, 0),
                                    "false,\"retry_after_ms\":70"),
                        EXPLANATION("r", LIMIT("sec", 0, 20), "false,\"retry_after_ms\":20"),
                        EXPLANATION("s", "7", "false")));
    (void)state;
    assert_field(result, "limits.0.node", "\"q\"");
    assert_field(result, "limits.1.node", "\"p\"");
    assert_field(result, "answer.retry_after_ms", "70");
    assert_field(result, "refused_on", "[\"q\",\"r\"]");
    assert_field(result, "admitted_on", "[\"p\"]");
    assert_field(result, "unavailable", "[\"bad\"]");
    json_decref(result);
}

static void a_list_that_was_cut_short_adds_its_last_row_to_the_error(void **state)
{
    struct buffer full = {0};
    (void)state;
    buffer_put(&full, "{\"max_error\":0,\"top\":[");
    for (int i = 0; i < NODE_QUERY_TOP_ROWS; i++) {
        buffer_item(&full);
        buffer_printf(&full, ROW("n%d", 900, 4, 0), i);
    }
    buffer_append(&full, "]}", 3);

    json_t *result =
        result_of(&node_query_of_top, WORDS(RANKING(ROW("x", 1, 9, 0), "refused", 0), full.bytes));
    assert_field(result, "top.0.name", "\"x\"");
    assert_field(result, "top.0.max_error", "4");
    assert_field(result, "top.1.max_error", "0");
    json_decref(result);
    buffer_clear(&full);
}

static void sums_do_not_wrap_and_a_bad_answer_adds_nothing(void **state)
{
    const char *huge = RANKING(ROW("x", 9223372036854775807, 0, 0), "total", 0);
    json_t *result = result_of(
        &node_query_of_top,
        WORDS(huge, huge, RANKING(ROW("y", 5, 0, 0) "," ROW("z", -1, 0, 0), "total", 7), "<html>"));
    (void)state;
    assert_int_equal(field_integer(result, "top.0.total"), INT64_MAX);
    assert_int_equal(field_count(result, "top"), 1);
    assert_field(result, "max_error", "0");
    assert_field(result, "unavailable", "[\"bad\",\"bad\"]");
    json_decref(result);
}

static void a_ranking_that_has_a_name_twice_adds_nothing(void **state)
{
    json_t *result = result_of(
        &node_query_of_top,
        WORDS(RANKING(ROW("x", 5, 0, 0), "total", 1),
              RANKING(ROW("x", 9, 0, 0) "," ROW("y", 8, 0, 0) "," ROW("x", 7, 0, 0), "total", 3)));
    (void)state;
    assert_field(result, "top", "[" ROW("x", 5, 0, 0) "]");
    assert_field(result, "max_error", "1");
    assert_field(result, "unavailable", "[\"bad\"]");
    json_decref(result);
}

static void a_page_has_a_next_if_any_node_has_more(void **state)
{
    const char *none = "{\"usage\":[],\"next\":null}";
    json_t *last =
        result_of(&node_query_of_usage,
                  WORDS(none, "{\"usage\":[{\"key\":\"a\"},{\"key\":\"b\"}],\"next\":null}",
                        "{\"usage\":[{}]}"));
    json_t *more =
        result_of(&node_query_of_usage,
                  WORDS(none, "{\"usage\":[{\"key\":\"a\"},{\"key\":\"b\"}],\"next\":\"us.Yg\"}"));
    (void)state;
    assert_field(last, "", "{\"usage\":[{},{}],\"next\":null,\"unavailable\":[\"bad\"]}");
    assert_field(more, "next", "\"us.Yg\"");
    json_decref(last);
    json_decref(more);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_name_that_a_node_does_not_list_gets_that_nodes_error),
        cmocka_unit_test(rates_add_up_and_a_restart_does_not_shorten_the_window),
        cmocka_unit_test(each_limit_and_the_answer_are_those_of_the_worst_node),
        cmocka_unit_test(a_list_that_was_cut_short_adds_its_last_row_to_the_error),
        cmocka_unit_test(sums_do_not_wrap_and_a_bad_answer_adds_nothing),
        cmocka_unit_test(a_ranking_that_has_a_name_twice_adds_nothing),
        cmocka_unit_test(a_page_has_a_next_if_any_node_has_more),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
