/* Requests at each stated limit on size, and just past it. */
#include <inttypes.h>
#include <string.h>

#include "tests/endurance/flood.h"
#include "tests/support/wait.h"

#define CHECK "{\"user\":\"a\"}"
#define EXPORT "{\"quotas\":[]}"
#define BYPASS "set_quota USER => 'a', GLOBAL_BYPASS => true"
#define LENGTH_OF(literal) ((int64_t)sizeof(literal) - 1)

/* clang-format off */
static const struct limit {
    const char *method, *path, *body; /* the path is built if it is NULL, and else the body */
    const char *before, *piece, *after; /* with no piece, `most` is written as a number */
    int64_t most;
    int status;
    const char *cause;
} limits[] = {
    {"POST", "/v1/check", NULL, CHECK, " ", "", MIB - LENGTH_OF(CHECK), 413, "at most 1 MiB"},
    {"POST", "/v1/check", NULL, "[", CHECK ",", CHECK "]", 999, 400, "at most 1000 items"},
    {"POST", "/v1/settle", NULL, "[", "{\"ticket\":\"t\"},", "{}]", 999, 400, "at most 1000 items"},
    {"POST", "/v1/check", NULL, "{\"user\":\"", "a", "\"}", 255, 400, "255 bytes"},
    {"POST", "/v1/check", NULL, "{\"user\":\"a\",\"reads\":", NULL, "}", 9007199254740991, 400,
     "9007199254740991"},
    {"POST", "/v1/check", NULL, "{\"user\":\"a\",\"ttl_ms\":", NULL, "}", 600000, 400, "600000"},
    {"PUT", NULL, "{\"value\":1}", "/v1/signals/", "%61", "", 255, 400, "at most 255 bytes"},
    {"PUT", "/v1/signals/lag", NULL, "{\"leader_index\":9,\"follower_indexes\":[1", ",1", "]}", 999,
     400, "at most 1000 items"},
    {"PUT", NULL, TENANT_QUOTA, "/v1/quotas/users/", "b", "", 255, 400, "255 bytes"},
    {"GET", NULL, NULL, "/v1/quotas?regex=true&user=", "a", "", 1024, 400, "over 1024 bytes"},
    {"GET", NULL, NULL, "/v1/quotas?page_size=", NULL, "", 1000, 400, "1000"},
    {"PATCH", "/v1/settings", NULL, "{\"exempt_namespaces\":[", "\"n#\",", "\"n\"]}", 63, 400,
     "at most 64"},
    {"POST", "/v1/import", NULL, "set_quota USER => '", "a", "', GLOBAL_BYPASS => true\n", 255, 400,
     "255 bytes"},
    {"POST", "/v1/import", NULL, BYPASS " #", "a", "\n", 16384 - LENGTH_OF(BYPASS " #"), 400,
     "16 KiB"},
    /* The last is for the full size alone. */
    {"POST", "/v1/import", NULL, EXPORT, " ", "", 64 * MIB - LENGTH_OF(EXPORT), 413,
     "at most 64 MiB"},
};
/* clang-format on */

static char *build(const struct limit *limit, int64_t size)
{
    return limit->piece == NULL ? flood_text(limit->before, "#", size, 1, limit->after)
                                : flood_text(limit->before, limit->piece, 0, size, limit->after);
}

static const struct client_reply *send_built(struct client *client, const struct limit *limit,
                                             const char *built, int status)
{
    return client_expect(client, status, limit->method, limit->path == NULL ? built : limit->path,
                         limit->path == NULL ? limit->body : built);
}

static void the_limit_is_taken_and_one_more_is_refused_at_no_lasting_cost(void **state)
{
    struct instance *server = flood_start(NULL, NULL);
    int64_t before_mib = flood_note_mib(server, "before");
    int64_t rounds = size_pick(3, 100);

    (void)state;
    for (size_t i = 0; i < COUNT_OF(limits) - !size_is_full(); i++) {
        const struct limit *limit = &limits[i];
        char *built = build(limit, limit->most);
        send_built(server->client, limit, built, 200);
        free(built);

        built = build(limit, limit->most + 1);
        int64_t began_ns = wait_now_ns();
        for (int64_t round = 0; round < rounds; round++)
            assert_contains(send_built(server->client, limit, built, limit->status)->body,
                            limit->cause);
        print_message("%s %.12s, %s: %.2f ms a refusal\n", limit->method,
                      limit->path == NULL ? built : limit->path, limit->cause,
                      (double)(wait_now_ns() - began_ns) / 1e6 / (double)rounds);
        free(built);
    }
    flood_assert_within(server, "afterwards", before_mib + 8);
    flood_stop(server);
}

/* libmicrohttpd's own replies are the ones that are not JSON. */
static int status_with(struct instance *server, const char *request, bool *is_ours)
{
    struct client *client = client_open(server->url);
    assert_true(client_send_raw(client, request, strlen(request)));
    const struct client_reply *reply = client_receive(client);
    int status = reply->status;
    *is_ours = reply->json != NULL;
    client_close(client);
    return status;
}

/* Just short of libmicrohttpd's own limit, it would have no room left for a reply. */
static void a_head_of_any_size_is_answered_and_our_limit_comes_first(void **state)
{
    static const struct {
        const char *before, *piece, *after;
        int64_t from, to, step;
    } heads[] = {
        {"GET /v1/status HTTP/1.1\r\nHost: localhost\r\nX: ", "a", "\r\n\r\n", 15000, 16600, 25},
        {"POST /v1/check HTTP/1.1\r\nHost: localhost\r\nContent-Length: 12\r\nX: ", "a",
         "\r\n\r\n" CHECK, 15000, 16600, 25},
        {"GET /v1/status?", "&", " HTTP/1.1\r\nHost: localhost\r\n\r\n", 200, 300, 2},
        {"GET /v1/quotas/", "a", " HTTP/1.1\r\nHost: localhost\r\n\r\n", 15000, 16600, 25},
        {"GET /v1/status HTTP/1.1\r\nHost: localhost\r\n", "A: b\r\n", "\r\n", 210, 250, 1},
        {"GET /v1/status HTTP/1.1\r\nHost: localhost\r\nCookie: a=", "a", "\r\n\r\n", 7400, 8400,
         20},
    };
    struct instance *server = flood_start(NULL, NULL);

    (void)state;
    for (size_t i = 0; i < COUNT_OF(heads); i++) {
        bool was_refused = false;
        for (int64_t size = heads[i].from; size < heads[i].to; size += heads[i].step) {
            char *request = flood_text(heads[i].before, heads[i].piece, 0, size, heads[i].after);
            bool is_ours = false;
            int status = status_with(server, request, &is_ours);
            bool is_refused = status == 414 || status == 431;
            if (was_refused ? !is_refused : !is_ours)
                test_abort("head %zu of size %ld got %d", i, size, status);
            assert_true(size > heads[i].from || !is_refused);
            was_refused = is_refused;
            free(request);
        }
        assert_true(was_refused);
    }
    flood_stop(server);
}

static void hbase_text_past_its_buffers_is_refused(void **state)
{
    static const struct {
        const char *before, *after, *cause;
    } rows[] = {
        {"set_quota USER => '", "', GLOBAL_BYPASS => true\n", "too long"},
        {" USER => ", " TYPE => THROTTLE, LIMIT => 1req/sec\n", "too long to be one record"},
        {" USER => a TYPE => THROTTLE, LIMIT => ", "\n", "too long to be one record"},
    };
    struct instance *server = instance_start(NULL);

    (void)state;
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        char *body = flood_text(rows[i].before, "a", 0, 4000, rows[i].after);

        assert_contains(client_expect(server->client, 400, "POST", "/v1/import", body)->body,
                        rows[i].cause);
        free(body);
    }
    instance_stop(server);
}

static void bodies_that_would_swell_are_refused_and_their_memory_comes_back(void **state)
{
    int64_t import_bytes = size_pick(4, 64) * MIB;
    const struct {
        const char *path, *before, *piece;
        int64_t bytes;
        const char *cause;
    } bodies[] = {
        {"/v1/import", "{\"quotas\":[[", "{},", import_bytes, "at most 1 MiB"},
        {"/v1/import", "{\"quotas\":[\"", "\xC3\xA9", import_bytes, "at most 1 MiB"},
        {"/v1/import", "{\"quotas\":", "[", import_bytes, "depth"},
        {"/v1/import", "set_quota ", "A => 1, ", import_bytes, "line 1"},
        {"/v1/check", "{\"user\":[", "{},", MIB, "not valid JSON"},
        {"/v1/check", "[", "{},", MIB, "at most 1000 items"},
        {"/v1/revert", "[", "{},", MIB, "not valid JSON"},
    };
    struct instance *server = flood_start(NULL, NULL);
    int64_t before_mib = flood_note_mib(server, "before");

    (void)state;
    for (size_t i = 0; i < COUNT_OF(bodies); i++) {
        int64_t count = (bodies[i].bytes - 32) / (int64_t)strlen(bodies[i].piece);
        char *body = flood_text(bodies[i].before, bodies[i].piece, 0, count, "");
        assert_contains(client_expect(server->client, 400, "POST", bodies[i].path, body)->body,
                        bodies[i].cause);
        free(body);
    }
    flood_assert_within(server, "afterwards", before_mib + 8);
    flood_stop(server);
}

int main(int count, char **arguments)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_limit_is_taken_and_one_more_is_refused_at_no_lasting_cost),
        cmocka_unit_test(a_head_of_any_size_is_answered_and_our_limit_comes_first),
        cmocka_unit_test(hbase_text_past_its_buffers_is_refused),
        cmocka_unit_test(bodies_that_would_swell_are_refused_and_their_memory_comes_back),
    };
    (void)count;
    size_narrow(arguments);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
