/* One seeded history of checks, edits and time gets the same answers through every protocol. Each
 * has a server of its own, and is held to what POST /v1/check says, as far as it can say it. */
#include <inttypes.h>
#include <string.h>

#include "tests/support/folder.h"
#include "tests/support/grpc_client.h"
#include "tests/support/instance.h"
#include "tests/support/resp_client.h"
#include "tests/support/rng.h"

#define STEPS 600

enum way { WAY_JSON, WAY_AUTH, WAY_RESP, WAY_GRPC, WAY_COUNT };

struct step {
    char user[8], table[16], group[8];
    int64_t reads;
};

/* An amount of -1 means that no limit is quoted. */
struct answer {
    bool is_allowed;
    int64_t amount, remaining, wait_ms;
    const char *reason;
};

static struct instance *servers[WAY_COUNT];
static struct resp_client *resp;
static struct grpc_client *grpc;

static struct answer ask_in_json(const struct step *step)
{
    char *body =
        test_format("{\"user\":\"%s\",\"table\":\"%s\",\"group\":\"%s\",\"reads\":%" PRId64 "}",
                    step->user, step->table, step->group, step->reads);
    const json_t *json = instance_check(servers[WAY_JSON], body)->json;
    bool has_limit = field_find(json, "limit") != NULL, is_allowed = field_boolean(json, "allowed");

    free(body);
    return (struct answer){is_allowed, has_limit ? field_integer(json, "limit.amount") : -1,
                           has_limit ? field_integer(json, "limit.remaining") : 0,
                           json_integer_value(field_find(json, "retry_after_ms")),
                           is_allowed ? "nil" : field_string(json, "reason")};
}

static int64_t header_number(struct client *client, const char *name, int64_t if_absent)
{
    const char *value = client_header(client, name);
    return value == NULL ? if_absent : strtoll(value, NULL, 10);
}

/* Returns the seconds until the limit is reset, which JSON does not give. */
static int64_t assert_auth_agrees(const struct step *step, struct answer wanted)
{
    struct client *client = servers[WAY_AUTH]->client;
    char *path = test_format("/v1/auth?user=%s&table=%s&group=%s&reads=%" PRId64, step->user,
                             step->table, step->group, step->reads);

    client_expect(client, wanted.is_allowed ? 204 : 429, "GET", path, NULL);
    assert_int_equal(header_number(client, "X-RateLimit-Limit", -1), wanted.amount);
    assert_int_equal(header_number(client, "X-RateLimit-Remaining", 0),
                     wanted.remaining > 0 ? wanted.remaining : 0);
    assert_int_equal(header_number(client, "Retry-After", 0), (wanted.wait_ms + 999) / 1000);
    free(path);
    return header_number(client, "X-RateLimit-Reset", 0);
}

static void assert_resp_agrees(const struct step *step, struct answer wanted)
{
    char wait[24] = "nil", limit[48] = "nil,nil";

    if (wanted.is_allowed || wanted.wait_ms > 0)
        snprintf(wait, sizeof wait, "%" PRId64, wanted.wait_ms);
    if (wanted.amount >= 0)
        snprintf(limit, sizeof limit, "%" PRId64 ",%" PRId64, wanted.remaining, wanted.amount);
    char *reply =
        test_format("[%d,%s,%s,%s,nil,nil]", wanted.is_allowed, wait, limit, wanted.reason);
    assert_string_equal(resp_call(resp, "QUOTA.CHECK %s table %s group %s reads %" PRId64,
                                  step->user, step->table, step->group, step->reads),
                        reply);
    free(reply);
}

static void assert_grpc_agrees(const struct step *step, struct answer wanted, int64_t reset_sec)
{
    char *descriptors =
        test_format("user=%s;table=%s,group=%s", step->user, step->table, step->group);
    struct grpc_outcome got = grpc_check(grpc, descriptors, (uint32_t)step->reads);

    assert_int_equal(got.code, wanted.is_allowed ? GRPC_CODE_OK : GRPC_CODE_OVER_LIMIT);
    assert_int_equal(got.amount, wanted.amount > 0 ? wanted.amount : 0);
    assert_int_equal(got.remaining, wanted.remaining > 0 ? wanted.remaining : 0);
    assert_int_equal(got.retry_after, (wanted.wait_ms + 999) / 1000);
    assert_int_equal(got.reset_sec, reset_sec);
    free(descriptors);
}

static void edit_everywhere(struct rng *rng)
{
    static const char *const subjects[] = {"users/*",   "users/u1",        "users/u2",
                                           "groups/g0", "namespaces/shop", "tables/shop:t1"};
    static const char *const periods[] = {"sec", "90sec", "min", "hour", "week"};
    const char *subject = subjects[rng_below(rng, COUNT_OF(subjects))];
    const char *type = rng_percent(rng, 70) ? "request_number" : "read_number";
    int amount = rng_percent(rng, 8) ? 0 : (int)rng_between(rng, 1, 60);
    const char *period = periods[rng_below(rng, COUNT_OF(periods))];
    char *limits = test_format("{\"%s\":{\"amount\":%d,\"per\":\"%s\"%s}}", type, amount, period,
                               rng_percent(rng, 30) ? ",\"window\":\"fixed\"" : "");

    for (enum way way = 0; way < WAY_COUNT; way++)
        instance_set(servers[way], subject, limits);
    free(limits);
}

static void start_all(void)
{
    const char *tokens = folder_write(folder_create(), "tokens",
                                      "a admin root\nc caller calls\n"
                                      "s caller shops namespaces/shop\n");

    for (enum way way = 0; way < WAY_COUNT; way++)
        servers[way] = instance_start(&(struct instance_options){
            .flags = WORDS("--manual-clock", INSTANCE_EPOCH, "--tokens", tokens, "--listen",
                           "redis://127.0.0.1:0,grpc://127.0.0.1:0"),
            .token = "root"});
}

static void log_in(const char *token)
{
    resp = resp_open(instance_endpoint(servers[WAY_RESP], "redis://"));
    grpc = grpc_open(instance_endpoint(servers[WAY_GRPC], "grpc://"), token);
    assert_string_equal(resp_call(resp, "AUTH %s", token), "OK");
}

static struct answer ask_all(const struct step *step)
{
    struct answer wanted = ask_in_json(step);

    assert_resp_agrees(step, wanted);
    assert_grpc_agrees(step, wanted, assert_auth_agrees(step, wanted));
    return wanted;
}

static void advance_all(int64_t ms)
{
    for (enum way way = 0; way < WAY_COUNT; way++)
        instance_advance(servers[way], ms);
}

/* Requires that all have counted alike, and that their counts have this user in them. */
static void compare_and_stop_all(const char *user)
{
    resp_close(resp);
    grpc_close(grpc);
    advance_all(120000);
    for (const char *const *path =
             WORDS("/v1/top?window=1d", "/v1/history?by=user&from=" INSTANCE_EPOCH);
         *path; path++) {
        const char *wanted = instance_get(servers[WAY_JSON], *path)->body;
        assert_contains(wanted, user);
        for (enum way way = WAY_AUTH; way < WAY_COUNT; way++)
            assert_string_equal(instance_get(servers[way], *path)->body, wanted);
    }
    for (enum way way = 0; way < WAY_COUNT; way++)
        instance_stop(servers[way]);
}

static void one_history_gets_the_same_answers_and_counts_through_all_four(void **state)
{
    struct rng rng = rng_seeded(18);
    int admitted = 0;

    (void)state;
    start_all();
    log_in("calls");
    for (int i = 0; i < STEPS; i++) {
        struct step step = {.reads = rng_between(&rng, 1, rng_percent(&rng, 5) ? 100 : 3)};
        if (i % 30 == 10)
            edit_everywhere(&rng);
        if (rng_percent(&rng, 10))
            advance_all(rng_between(&rng, 1, 40000));
        snprintf(step.user, sizeof step.user, "u%d", (int)rng_below(&rng, 5));
        snprintf(step.group, sizeof step.group, "g%d", (int)rng_below(&rng, 3));
        snprintf(step.table, sizeof step.table, "%st1", rng_percent(&rng, 40) ? "shop:" : "");
        admitted += ask_all(&step).is_allowed;
    }
    print_message("%d of %d were admitted\n", admitted, STEPS);
    assert_in_range(admitted, 1, STEPS - 1);
    for (enum way way = 0; way < WAY_COUNT; way++)
        assert_int_equal(instance_metric(servers[way], "quotad_check_duration_seconds_count"),
                         STEPS);
    compare_and_stop_all("u1");
}

static void a_scoped_caller_gets_fair_shares_and_is_counted_through_all_four(void **state)
{
    const struct step flood = {"flood", "shop:t1", "g0", 1},
                      modest = {"modest", "shop:t1", "g0", 1};
    int admitted = 0;

    (void)state;
    start_all();
    log_in("shops");
    for (enum way way = 0; way < WAY_COUNT; way++)
        instance_set(servers[way], "tables/shop:t1",
                     "{\"request_number\":{\"amount\":100,\"per\":\"hour\",\"fair\":\"user\"}}");
    for (int i = 0; i < 100; i++)
        admitted += ask_all(&flood).is_allowed;
    assert_int_equal(admitted, 80);
    assert_true(ask_all(&modest).is_allowed);
    assert_false(ask_all(&flood).is_allowed);

    /* The other two servers never hear of these, so the comparison shows that neither counts. */
    assert_contains(resp_call(resp, "QUOTA.CHECK flood table bank:t1"), "-NOPERM");
    assert_int_equal(grpc_check(grpc, "user=flood,table=bank:t1", 1).code, GRPC_CODE_OVER_LIMIT);
    compare_and_stop_all("modest");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_history_gets_the_same_answers_and_counts_through_all_four),
        cmocka_unit_test(a_scoped_caller_gets_fair_shares_and_is_counted_through_all_four),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
