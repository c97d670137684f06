#include "tests/bench/protocol.h"

#include <strings.h>

#include "tests/support/resp_client.h"

static _Noreturn void reject(struct text input)
{
    test_abort("an unexpected reply:\n%.*s", (int)input.length, input.bytes);
}

/* Gives the body once it is all there. Every contender states its length. */
static bool find_body(struct text input, struct text *body)
{
    const struct text name = text_of("content-length:");
    const char *line = input.bytes, *end = input.bytes + input.length, *length = NULL;
    for (const char *newline; (newline = memchr(line, '\n', (size_t)(end - line))) != NULL;) {
        size_t line_length = (size_t)(newline - line);
        if (line_length > name.length && strncasecmp(line, name.bytes, name.length) == 0)
            length = line + name.length;
        line = newline + 1;
        if (line_length > 1)
            continue;
        *body = (struct text){line, (size_t)(end - line)};
        size_t wanted = length != NULL ? strtoul(length, NULL, 10) : 0;
        if (length == NULL || body->length > wanted)
            reject(input);
        return body->length == wanted;
    }
    return false;
}

/* True for 200, and false for 429. */
static bool status_admits(struct text input)
{
    bool admits = text_starts_with(input, "HTTP/1.1 200");
    if (!admits && !text_starts_with(input, "HTTP/1.1 429"))
        reject(input);
    return admits;
}

static void write_quotad(FILE *out, const struct workload_check *checks, size_t count,
                         const char *extra)
{
    char *body;
    size_t length;
    FILE *stream = test_allocated(open_memstream(&body, &length));
    fputs(count > 1 ? "[" : "", stream);
    /* The table names its namespace. */
    for (size_t i = 0; i < count; i++)
        fprintf(stream, "%s{\"user\":\"%s\",\"table\":\"%s\"}", i > 0 ? "," : "",
                checks[i].names[TIER_USER], checks[i].names[TIER_TABLE]);
    fputs(count > 1 ? "]" : "", stream);
    assert_int_equal(fclose(stream), 0);
    fprintf(out, "POST /v1/check HTTP/1.1\r\nHost: localhost\r\n%sContent-Length: %zu\r\n\r\n%s",
            extra, length, body);
    free(body);
}

static bool read_quotad(struct text input, struct verdicts *verdicts)
{
    struct text body;
    if (!find_body(input, &body))
        return false;
    bool may_admit = status_admits(input);
    const char *end = body.bytes + body.length;
    for (const char *at = body.bytes; (at = memchr(at, '{', (size_t)(end - at))) != NULL; at++) {
        struct text object = {at, (size_t)(end - at)};
        if (text_starts_with(object, "{\"allowed\":true,\"limit\":"))
            verdicts->admitted += may_admit;
        else if (text_starts_with(object, "{\"allowed\":false,\"reason\":\"quota_exceeded\""))
            verdicts->refused++;
    }
    return true;
}

static void write_query(FILE *out, const struct workload_check *checks, size_t count,
                        const char *extra)
{
    assert_int_equal(count, 1);
    fprintf(out, "GET /check?user=%s&table=%s&namespace=%s HTTP/1.1\r\nHost: localhost\r\n%s\r\n",
            checks->names[TIER_USER], checks->names[TIER_TABLE], checks->names[TIER_NAMESPACE],
            extra);
}

static bool read_query(struct text input, struct verdicts *verdicts)
{
    struct text body;
    if (!find_body(input, &body))
        return false;
    if (status_admits(input))
        verdicts->admitted++;
    else
        verdicts->refused++;
    return true;
}

static void write_auth(FILE *out, const struct workload_check *checks, size_t count,
                       const char *extra)
{
    assert_int_equal(count, 1);
    fprintf(out, "GET /v1/auth?user=%s&table=%s HTTP/1.1\r\nHost: localhost\r\n%s\r\n",
            checks->names[TIER_USER], checks->names[TIER_TABLE], extra);
}

static bool read_auth(struct text input, struct verdicts *verdicts)
{
    if (!text_ends_with(input, "\r\n\r\n"))
        return false;
    if (!text_contains(input, "\r\nRateLimit: "))
        reject(input);
    if (text_starts_with(input, "HTTP/1.1 204"))
        verdicts->admitted++;
    else
        verdicts->refused += !status_admits(input);
    return true;
}

static void write_redis(FILE *out, const struct workload_check *checks, size_t count,
                        const char *extra)
{
    for (const struct workload_check *check = checks; check < checks + count; check++) {
        char *words = test_format("EVALSHA %s 3 %s %s %s", extra, check->names[TIER_USER],
                                  check->names[TIER_TABLE], check->names[TIER_NAMESPACE]);
        char *command = resp_encode(words);
        fputs(command, out);
        free(command);
        free(words);
    }
}

static bool read_redis(struct text input, struct verdicts *verdicts)
{
    if (!text_ends_with(input, "\n"))
        return false;
    for (struct text rest = input; rest.length > 0;) {
        if (text_take(&rest, ":1\r\n"))
            verdicts->admitted++;
        else if (text_take(&rest, ":0\r\n"))
            verdicts->refused++;
        else
            reject(input);
    }
    return true;
}

const struct protocol protocol_quotad = {.write = write_quotad, .read = read_quotad};
const struct protocol protocol_auth = {.write = write_auth, .read = read_auth};
const struct protocol protocol_query = {.write = write_query, .read = read_query};
const struct protocol protocol_redis = {
    .write = write_redis, .read = read_redis, .is_pipelined = true};
