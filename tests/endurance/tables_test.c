/* Floods of names and tickets, against the tables that callers can grow. */
#include <inttypes.h>
#include <string.h>

#include "tests/endurance/database.h"
#include "tests/endurance/flood.h"
#include "tests/support/wait.h"

#define ARRAY_ITEMS 1000
#define HOUR_MS 3600000

/* The full size has the default caps. */
static struct instance *start(void)
{
    const char *const *quick =
        WORDS("--manual-clock", INSTANCE_EPOCH, "--max-buckets", "10000", "--max-tickets", "10000",
              "--max-estimates", "1000", "--max-regions", "1000", "--max-servers", "1000",
              "--history-names", "1000");
    const char *const *full = WORDS("--manual-clock", INSTANCE_EPOCH);
    return flood_start(NULL, size_is_full() ? full : quick);
}

/* Each `#` in the check becomes its number. The caller frees it. */
static char *numbered_checks(const char *check, int64_t first)
{
    char *piece = test_format("%s,", check);
    char *body = flood_text("[", piece, first, ARRAY_ITEMS, "");
    body[strlen(body) - 1] = ']';
    free(piece);
    return body;
}

/* Gets the answers to an array of checks. */
typedef void continuation_fn(struct instance *server, json_t *answers);

/* Half is enough to fill the table, so the rest must add next to nothing. Returns the last answer,
 * unless there is a sequel. */
static json_t *flood(struct instance *server, const char *check, int64_t count,
                     continuation_fn *continuation)
{
    json_t *answers = NULL;
    int64_t halfway_mib = 0;

    print_message("%" PRId64 " x %s\n", count, check);
    for (int64_t first = 0; first < count; first += ARRAY_ITEMS) {
        if (first == count / 2)
            halfway_mib = flood_note_mib(server, "halfway");
        tenant_assert_served(server);
        char *body = numbered_checks(check, first);
        answers = client_expect(server->client, 200, "POST", "/v1/check", body)->json;
        free(body);
        if (continuation != NULL)
            continuation(server, answers);
    }
    flood_assert_within(server, "at the end", halfway_mib + halfway_mib / 10 + 4);
    return continuation == NULL ? json_array_get(answers, ARRAY_ITEMS - 1) : NULL;
}

static void assert_overflowed(struct instance *server, const char *table)
{
    char *series = test_format("quotad_%s_overflows_total", table);
    assert_true(instance_metric(server, series) > 0);
    free(series);
}

/* The buckets are slow to refill, so none may be dropped, and all are saved. */
static void distinct_names_fill_the_buckets_to_their_cap_and_no_further(void **state)
{
    struct instance *server = start();
    int64_t cap = size_pick(10000, 2000000);

    (void)state;
    instance_set(server, "users/*", "{\"request_number\":\"100/hour\"}");
    instance_set(server, "tables/*", "{\"request_number\":\"100/hour\"}");
    json_t *answer = flood(server, "{\"user\":\"u#\",\"group\":\"g#\",\"table\":\"n#:t\"}",
                           size_pick(40000, 10000000), NULL);
    assert_true(field_boolean(answer, "overflow"));
    assert_string_equal(field_string(answer, "reason"), "quota_exceeded");
    assert_in_range(instance_metric(server, "quotad_buckets"), cap - 2, cap + 2);
    assert_overflowed(server, "bucket");
    assert_int_equal(instance_check(server, "{\"user\":\"new\",\"mode\":\"peek\"}")->status, 429);
    assert_int_equal(instance_check(server, "{\"user\":\"new\"}")->status, 429);

    instance_advance(server, HOUR_MS);
    WAIT_UNTIL((instance_advance(server, 10000), instance_metric(server, "quotad_buckets") < 5));
    assert_null(field_find(instance_check(server, "{\"user\":\"new\"}")->json, "overflow"));
    flood_stop(server);
}

/* The heavy tenant comes only when the junk has filled the day's names. */
static void junk_names_level_off_in_history_and_hide_no_heavy_tenant(void **state)
{
    struct instance *server = start();
    const char *data = server->data;
    int64_t count = size_pick(40000, 10000000);
    int64_t cap = size_pick(1000, 100000);

    (void)state;
    flood(server, "{\"user\":\"u#\",\"table\":\"t#\"}", count, NULL);
    instance_check(server, "{\"user\":\"heavy\",\"table\":\"heavy\",\"reads\":50000}");
    assert_field(instance_get(server, "/v1/top")->json, "top.0.name", "\"heavy\"");
    assert_field(instance_get(server, "/v1/history?name=heavy")->json, "history.0.reads", "50000");
    flood_stop(server);

    const char *tables = "FROM history WHERE step = 'day' AND level = 'table'";
    assert_int_equal(database_ask(data, "history.db", "SELECT count(*) %s", tables), cap + 2);
    assert_int_equal(database_ask(data, "history.db", "SELECT sum(reads) %s", tables),
                     count + 50000);
    assert_in_range(database_ask(data, "history.db", "PRAGMA page_count") *
                        database_ask(data, "history.db", "PRAGMA page_size"),
                    1, 1000 * cap);
}

static void distinct_servers_share_a_bucket_past_their_cap(void **state)
{
    struct instance *server = start();

    (void)state;
    instance_set(server, "servers/*", "{\"write_size\":\"100B/hour\"}");
    json_t *answer = flood(server, "{\"user\":\"a\",\"server\":\"s#\",\"write_bytes\":1}",
                           size_pick(20000, 1000000), NULL);
    assert_true(field_boolean(answer, "overflow"));
    assert_string_equal(field_string(answer, "reason"), "quota_exceeded");
    assert_overflowed(server, "server");
    flood_stop(server);
}

static void tickets_that_are_never_settled_stop_at_their_cap_and_lapse(void **state)
{
    struct instance *server = start();

    (void)state;
    instance_set(server, "namespaces/*", "{\"read_size\":\"1T/sec\"}");
    json_t *answer =
        flood(server, "{\"user\":\"u#\",\"table\":\"t#\",\"region\":\"r#\",\"hold\":true}",
              size_pick(30000, 4000000), NULL);
    assert_string_equal(field_string(answer, "reason"), "no_slot");
    assert_int_equal(instance_metric(server, "quotad_tickets"), size_pick(10000, 1000000));

    instance_advance(server, 60000);
    WAIT_UNTIL(instance_metric(server, "quotad_tickets") == 0);
    assert_overflowed(server, "ticket");
    assert_overflowed(server, "region");
    flood_note_mib(server, "after they lapse");
    assert_non_null(
        field_find(instance_check(server, "{\"user\":\"a\",\"hold\":true}")->json, "ticket"));
    flood_stop(server);
}

static void settle_all(struct instance *server, json_t *answers)
{
    json_t *settles = json_array();
    for (size_t i = 0; i < json_array_size(answers); i++)
        json_array_append_new(settles, json_pack("{s:s,s:i}", "ticket",
                                                 field_string(json_array_get(answers, i), "ticket"),
                                                 "read_bytes", 7));
    char *body = json_dumps(settles, JSON_COMPACT);
    assert_lacks(client_expect(server->client, 200, "POST", "/v1/settle", body)->body, "false");
    free(body);
    json_decref(settles);
}

static void sizes_learned_for_distinct_names_stop_at_their_cap(void **state)
{
    struct instance *server = start();

    (void)state;
    flood(server, "{\"user\":\"u#\",\"table\":\"t#\",\"hold\":true}", size_pick(10000, 2000000),
          settle_all);
    assert_overflowed(server, "estimate");
    flood_stop(server);
}

#if FLOOD_JUDGES_MEMORY
/* Here the cap is lower than what the tables may take, so memory really runs out. */
static void with_memory_used_up_checks_are_answered_or_refused_and_it_recovers(void **state)
{
    struct instance *server = flood_start(NULL, NULL);
    int64_t shortages = 0;

    (void)state;
    instance_set(server, "users/*", "{\"request_number\":\"100/min\"}");
    flood_cap_memory(server,
                     process_figure(server->process, "VmData") * 1024 + size_pick(4, 100) * MIB);
    for (int64_t first = 0; shortages < size_pick(20, 1000); first += ARRAY_ITEMS) {
        char *body = numbered_checks("{\"user\":\"u#\",\"table\":\"t#\",\"hold\":true}", first);
        const struct client_reply *reply =
            client_try_call(server->client, "POST", "/v1/check", body);
        assert_true(first < 1000000 + shortages * ARRAY_ITEMS); /* short of --max-tickets */
        assert_true(reply == NULL || reply->status == 200 || reply->status == 503);
        shortages += reply == NULL || reply->status == 503 ||
                     strstr(reply->body, "overflow") != NULL ||
                     strstr(reply->body, "no_slot") != NULL;
        free(body);
    }
    tenant_assert_served(server);
    flood_cap_memory(server, FLOOD_CAP_BYTES);
    flood_stop(server);
}
#endif

int main(int count, char **arguments)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(distinct_names_fill_the_buckets_to_their_cap_and_no_further),
        cmocka_unit_test(junk_names_level_off_in_history_and_hide_no_heavy_tenant),
        cmocka_unit_test(distinct_servers_share_a_bucket_past_their_cap),
        cmocka_unit_test(tickets_that_are_never_settled_stop_at_their_cap_and_lapse),
        cmocka_unit_test(sizes_learned_for_distinct_names_stop_at_their_cap),
#if FLOOD_JUDGES_MEMORY
        cmocka_unit_test(with_memory_used_up_checks_are_answered_or_refused_and_it_recovers),
#endif
    };
    (void)count;
    size_narrow(arguments);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
