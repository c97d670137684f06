#include "api/check/answer.h"

#include "api/check/service.h"
#include "api/check/ticket_text.h"

/* HBase clients retry at once unless the message quotes a wait, and sleep all of one that it does
 * quote. A block may be lifted at any time, so its message never quotes more than this. */
#define BLOCKED_WAIT_MS 60000

/* All that lies between a quote's subject and its amount. */
/* clang-format off */
#define TYPE_MEMBER(name) ",\"type\":\"" name "\",\"amount\":"
#define AS_MEMBER(id, name, ...) {TYPE_MEMBER(name), sizeof TYPE_MEMBER(name) - 1},
static const struct text type_members[TYPE_COUNT] = {TYPES(AS_MEMBER)};
/* clang-format on */

void answer_quote(const struct check *check, const struct quote *quote, struct buffer *out)
{
    char path[SUBJECT_PATH_SIZE];
    size_t length = quote_path(quote, check->names, path);

    /* A check's names are UTF-8 with no control characters, so only these two need an escape. */
    if (strcspn(path, "\"\\") == length) {
        buffer_put(out, "\"subject\":\"");
        buffer_append(out, path, length);
        buffer_put(out, "\"");
    } else {
        buffer_put(out, "\"subject\":");
        buffer_text_value(out, (struct text){path, length});
    }
    buffer_append(out, type_members[quote->type].bytes, type_members[quote->type].length);
    buffer_integer(out, quote->amount);
    if (quote->period != PERIOD_NONE) {
        buffer_put(out, ",\"per\":\"");
        buffer_put(out, period_name(quote->period).text);
        buffer_put(out, "\"");
    }
    buffer_put(out, ",\"remaining\":");
    buffer_integer(out, quote->remaining);
    if (quote->share > 0) {
        buffer_put(out, ",\"share\":");
        buffer_integer(out, quote->share);
    }
}

void answer_reduced(const char *signal, int64_t value, struct buffer *out)
{
    buffer_put(out, ",\"reduced\":{\"signal\":");
    buffer_string(out, signal);
    buffer_put(out, ",\"value\":");
    buffer_integer(out, value);
    buffer_put(out, "}");
}

static inline void put_if_positive(const char *key, int64_t value, struct buffer *out)
{
    if (value > 0) {
        buffer_put(out, key);
        buffer_integer(out, value);
    }
}

/* HBase clients match these words exactly, and retry at once on any others. */
static const char *const reasons[TYPE_COUNT] = {
    [TYPE_REQUEST_NUMBER] = "number of requests exceeded",
    [TYPE_READ_NUMBER] = "number of read requests exceeded",
    [TYPE_WRITE_NUMBER] = "number of write requests exceeded",
    [TYPE_REQUEST_SIZE] = "request size limit exceeded",
    [TYPE_READ_SIZE] = "read size limit exceeded",
    [TYPE_WRITE_SIZE] = "write size limit exceeded",
    [TYPE_REQUEST_CAPACITY] = "request capacity unit exceeded",
    [TYPE_READ_CAPACITY] = "read capacity unit exceeded",
    [TYPE_WRITE_CAPACITY] = "write capacity unit exceeded",
};

static void write_part(int64_t count, const char *one, const char *many, struct buffer *out)
{
    if (count == 0)
        return;
    buffer_integer(out, count);
    buffer_put(out, count == 1 ? one : many);
}

void answer_message(enum type type, int64_t wait_ms, struct buffer *out)
{
    buffer_put(out, reasons[type_table[type].nearest_in_hbase]);
    buffer_put(out, " - wait ");
    write_part(wait_ms / 3600000, "hr, ", "hrs, ", out);
    write_part(wait_ms / 60000 % 60, "min, ", "mins, ", out);
    write_part(wait_ms / 1000 % 60, "sec, ", "sec, ", out);
    buffer_integer(out, wait_ms % 1000);
    buffer_put(out, "ms");
}

static void write_reason(enum reason reason, struct buffer *out)
{
    buffer_put(out, "\"reason\":\"");
    buffer_put(out, check_reason_names[reason]);
    buffer_put(out, "\"");
}

static void write_refusal(const struct decision *decision, struct buffer *out)
{
    enum type type = decision->limit.present ? decision->limit.type : TYPE_REQUEST_NUMBER;
    bool is_long_block =
        decision->reason == REASON_BLOCKED &&
        (decision->retry_after_ms == 0 || decision->retry_after_ms > BLOCKED_WAIT_MS);

    buffer_put(out, "\"allowed\":false,");
    write_reason(decision->reason, out);
    put_if_positive(",\"retry_after_ms\":", decision->retry_after_ms, out);
    buffer_put(out, ",\"message\":\"");
    answer_message(type, is_long_block ? BLOCKED_WAIT_MS : decision->retry_after_ms, out);
    buffer_put(out, "\"");
}

static void write_ticket(const struct decision *decision, struct buffer *out)
{
    buffer_put(out, ",\"ticket\":");
    ticket_text_write(&decision->ticket, out);
    buffer_put(out, ",\"charged\":{\"read_bytes\":");
    buffer_integer(out, decision->work.amounts[WORK_READ_BYTES]);
    buffer_put(out, ",\"write_bytes\":");
    buffer_integer(out, decision->work.amounts[WORK_WRITE_BYTES]);
    buffer_put(out, "}");
    if (decision->leasable >= 0) {
        buffer_put(out, ",\"leasable\":");
        buffer_integer(out, decision->leasable);
    }
}

static void write_shadow(const struct check *check, const struct decision *decision,
                         struct buffer *out)
{
    buffer_put(out, ",\"shadow\":{");
    if (decision->shadow.present)
        answer_quote(check, &decision->shadow, out);
    else
        write_reason(decision->shadow_reason, out);
    buffer_put(out, "}");
}

void answer_check(const struct check *check, const struct decision *decision, struct buffer *out)
{
    if (decision->reason == REASON_NONE)
        buffer_put(out, "\"allowed\":true");
    else if (decision->is_outside_scope)
        buffer_put(out, "\"error\":\"" CHECK_OUTSIDE_SCOPE "\"");
    else
        write_refusal(decision, out);
    put_if_positive(",\"granted\":", decision->granted, out);
    put_if_positive(",\"delay_ms\":", decision->delay_ms, out);
    if (decision->has_ticket)
        write_ticket(decision, out);
    if (decision->limit.present) {
        buffer_put(out, ",\"limit\":{");
        answer_quote(check, &decision->limit, out);
        buffer_put(out, "}");
    }
    if (decision->shadow_reason != REASON_NONE)
        write_shadow(check, decision, out);
    if (decision->reduced)
        answer_reduced(decision->signal, decision->signal_value, out);
    if (decision->exceeded)
        buffer_put(out, ",\"exceeded\":true");
    if (decision->overflow)
        buffer_put(out, ",\"overflow\":true");
    if (decision->degraded)
        buffer_put(out, ",\"degraded\":true");
}

void answer_settle(const struct settlement *settlement, struct buffer *out)
{
    buffer_put(out, "\"settled\":");
    buffer_bool(out, settlement->settled);
    put_if_positive(",\"retry_after_ms\":", settlement->retry_after_ms, out);
}
