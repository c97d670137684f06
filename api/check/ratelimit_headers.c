#include "api/check/ratelimit_headers.h"

#include "quota/base/bounds.h"
#include "quota/base/instant.h"

/* An integer of a structured field has at most 15 digits, and a parser drops a field with more. */
#define MAX_INTEGER INT64_C(999999999999999)
#define NO_RESET INT64_C(-1)

static int64_t seconds_up(int64_t ms)
{
    return (ms + 999) / 1000;
}

static void put_integer(struct buffer *out, const char *before, int64_t value)
{
    buffer_put(out, before);
    buffer_integer(out, greater(0, lesser(value, MAX_INTEGER)));
}

static void write_integer(struct reply *reply, const char *name, int64_t value)
{
    put_integer(reply_header_begin(reply, name), "", value);
    reply_header_end(reply);
}

static struct buffer *begin_item(struct reply *reply, const char *name, enum type type)
{
    struct buffer *out = reply_header_begin(reply, name);
    buffer_put(out, "\"");
    buffer_put(out, type_table[type].name);
    buffer_put(out, "\"");
    return out;
}

static void write_policy(const struct quote *limit, struct reply *reply)
{
    struct buffer *out = begin_item(reply, "RateLimit-Policy", limit->type);

    put_integer(out, ";q=", limit->amount);
    if (type_table[limit->type].unit == UNIT_BYTES)
        buffer_put(out, ";qu=\"content-bytes\"");
    if (limit->type == TYPE_CONCURRENCY)
        buffer_put(out, ";qu=\"concurrent-requests\"");
    else
        put_integer(out, ";w=", period_ns(limit->period) / NS_PER_MS / 1000);
    reply_header_end(reply);
}

/* The draft wants a refusal's reset to agree with its Retry-After. */
static int64_t reset_seconds(const struct decision *decision)
{
    if (decision->reason == REASON_NONE)
        return seconds_up(greater(0, decision->full_in_ms - decision->delay_ms));
    return decision->retry_after_ms > 0 ? seconds_up(decision->retry_after_ms) : NO_RESET;
}

void ratelimit_headers_write(const struct decision *decision, struct reply *reply)
{
    const struct quote *limit = &decision->limit;

    if (decision->retry_after_ms > 0)
        write_integer(reply, "Retry-After", seconds_up(decision->retry_after_ms));
    if (!limit->present)
        return;

    int64_t reset = reset_seconds(decision);
    struct buffer *out = begin_item(reply, "RateLimit", limit->type);
    put_integer(out, ";r=", limit->remaining);
    if (reset != NO_RESET)
        put_integer(out, ";t=", reset);
    reply_header_end(reply);

    write_policy(limit, reply);
    write_integer(reply, "X-RateLimit-Limit", limit->amount);
    write_integer(reply, "X-RateLimit-Remaining", limit->remaining);
    if (reset != NO_RESET)
        write_integer(reply, "X-RateLimit-Reset", reset);
}
