#include "storage/redis/redis_lease.h"

#include <assert.h>
#include <inttypes.h>
#include <stdio.h>

#include "quota/base/bounds.h"

#define KEY_SIZE (SUBJECT_PATH_SIZE + NAME_SIZE + 128)
#define NUMBER_SIZE 21
#define STEP_NUMBERS 6
#define ROW_SIZE (LEASE_MAX_STEPS * (STEP_NUMBERS * NUMBER_SIZE + 1) + 1)
#define ROW_ADD(row, ...) \
    row_add((row), (const int64_t[]){__VA_ARGS__}, COUNT_OF(((const int64_t[]){__VA_ARGS__})))

struct memo {
    const struct redis_buyer *buyer;
    uint64_t lease;
    int64_t serial;
};

/* An order that waits for what 0.1 left of its counter. */
struct legacy_memo {
    const struct redis_buyer *buyer;
    struct lease_order order;
    int64_t now_us;
};

/* Numbers as the script takes them, in one argument. */
struct row {
    size_t length;
    char text[ROW_SIZE];
};

static void row_add(struct row *row, const int64_t *numbers, size_t count)
{
    assert(row->length + count * NUMBER_SIZE < ROW_SIZE);
    for (size_t i = 0; i < count; i++)
        row->length += (size_t)snprintf(row->text + row->length, ROW_SIZE - row->length,
                                        "%s%" PRId64, i > 0 ? " " : "", numbers[i]);
}

/* As in `limits:request_number:sec:users/alice`, after the words that are given. */
static void write_key(const struct bucket_key *bucket, const char *first,
                      const struct subject *subject, const char *holder, char key[KEY_SIZE])
{
    const struct limit_key *limit = &bucket->limit;
    char path[SUBJECT_PATH_SIZE];

    subject_path(subject, path);
    (void)snprintf(key, KEY_SIZE, "%s%s%s:%s:%s:%s%s%s", first,
                   limit->is_reduction ? "+reduced" : "", bucket->is_overflow ? "+overflow" : "",
                   type_table[limit->type].name, period_name(limit->period).text, path,
                   holder[0] != '\0' ? " " : "", holder);
}

/* A counter is named after its holder, whichever rule supplies the limit. */
static void write_counter_key(const struct lease_order *order, char key[KEY_SIZE])
{
    static const char *const roles[] = {[BUCKET_MAIN] = "use",
                                        [BUCKET_SHADOW] = "use+shadow",
                                        [BUCKET_OWN_OVERRIDE] = "use+override",
                                        [BUCKET_DEFAULT_OVERRIDE] = "use+default-override"};
    struct subject holder = order->key.limit.subject;
    if (order->key.holder[0] != '\0') {
        holder.shape.is_default = false;
        text_copy(holder.name, text_of(order->key.holder));
    }
    write_key(&order->key, roles[order->role], &holder, "", key);
}

/* In 0.1 it was named after its layer and its rule, and under a default after the holder too. */
static void write_legacy_key(const struct bucket_key *bucket, char key[KEY_SIZE])
{
    const struct subject *subject = &bucket->limit.subject;
    write_key(bucket, limit_layer_names[bucket->limit.layer], subject,
              subject->shape.is_default ? bucket->holder : "", key);
}

static bool read_answer(const redisReply *answer, struct lease_reply *reply)
{
    /* clang-format off */
    int64_t *const fields[] = {
        &reply->granted, &reply->tokens, &reply->fraction,
        &reply->excess, &reply->fade_amount, &reply->fade_is_fixed,
        &reply->at_us, &reply->window_us, &reply->tag, &reply->is_ahead,
        &reply->version.identity, &reply->version.epoch, &reply->version.era,
        &reply->version.revision,
    };
    /* clang-format on */
    if (answer == NULL || answer->type != REDIS_REPLY_ARRAY || answer->elements != COUNT_OF(fields))
        return false;
    for (size_t i = 0; i < COUNT_OF(fields); i++) {
        const redisReply *number = answer->element[i];
        bool is_signed = fields[i] == &reply->tokens || fields[i] == &reply->excess;
        if (number->type != REDIS_REPLY_INTEGER || number->integer > QUOTA_MAX ||
            number->integer < (is_signed ? -QUOTA_MAX : 0))
            return false;
        *fields[i] = number->integer;
    }
    return true;
}

static void on_done(const void *context, struct redis_result result)
{
    const struct memo *memo = context;
    struct lease_reply reply = {.lease = memo->lease, .serial = memo->serial};

    if (!read_answer(result.reply, &reply))
        reply.outcome = result.may_have_run ? LEASE_UNANSWERED : LEASE_NOT_SENT;
    memo->buyer->deliver(memo->buyer->context, &reply);
}

/* Oldest first, each with a comma after it. */
static void write_steps(const struct lease_order *order, struct row *out)
{
    for (size_t i = order->step_count; i-- > 0;) {
        const struct lease_step *step = &order->steps[i];
        ROW_ADD(out, step->mark.revision, step->mark.time_ms, step->is_renewal, step->rate.amount,
                step->rate.burst, step->rate.window == WINDOW_FIXED);
        text_copy(out->text + out->length++, text_of(","));
    }
}

static void send_order(const struct redis_buyer *buyer, const struct lease_order *order,
                       int64_t now_us, const char *legacy)
{
    const struct rate *rate = &order->rate;
    const struct counter_version *own = &order->version;
    struct row numbers = {0};
    struct row version = {0};
    struct row boundaries = {0};
    struct row steps = {0};
    char key[KEY_SIZE];

    ROW_ADD(&numbers, now_us, order->serial, order->new_tag, period_ns(rate->period) / NS_PER_US,
            rate->amount, rate->burst, rate->window == WINDOW_FIXED, order->furthest.revision,
            order->furthest.time_ms, order->known.counter, order->known.tokens, order->known.lowest,
            order->doubts_counter, order->pay, order->moved, order->window_us, order->room,
            order->least, order->firm, order->most, order->queue_ms, order->wall_us);
    ROW_ADD(&version, own->identity, own->epoch, own->era, own->revision, -order->overrides);
    row_add(&boundaries, order->boundaries_us, LEASE_BOUNDARIES);
    write_steps(order, &steps);
    write_counter_key(order, key);

    const char *arguments[] = {buyer->id,       numbers.text, version.text,
                               boundaries.text, steps.text,   legacy};
    struct memo memo = {buyer, order->lease, order->serial};
    redis_run(buyer->redis, &(struct redis_call){REDIS_SCRIPT_LEASE, key, arguments,
                                                 COUNT_OF(arguments), on_done, &memo, sizeof memo});
}

/* If only the old key's server is down, that is no reason to hold the order up. */
static void on_legacy(const void *context, struct redis_result result)
{
    const struct legacy_memo *memo = context;
    bool is_read = result.reply != NULL && result.reply->type == REDIS_REPLY_STRING;
    send_order(memo->buyer, &memo->order, memo->now_us, is_read ? result.reply->str : "");
}

/* Twice the time that the burst takes to refill allows for debt as deep as the burst. */
static bool may_have_legacy(const struct redis_buyer *buyer, const struct lease_order *order)
{
    const struct rate *rate = &order->rate;
    wide periods = 2 * (wide)greater(rate->burst / greater(rate->amount, 1), 1) + 1;
    bool is_old_period = period_word(rate->period) != NULL && !period_is_of_calendar(rate->period);
    return is_old_period && order->known.counter == 0 &&
           (wide)buyer->age_us * NS_PER_US < periods * period_ns(rate->period);
}

/* In a Cluster the old key may be on another server, so it takes a call of its own. Only the order
 * that creates the counter makes use of it. */
void redis_lease_order(const struct redis_buyer *buyer, const struct lease_order *order,
                       int64_t now_us)
{
    if (!may_have_legacy(buyer, order)) {
        send_order(buyer, order, now_us, "");
        return;
    }
    char key[KEY_SIZE];
    struct legacy_memo memo = {buyer, *order, now_us};
    write_legacy_key(&order->key, key);
    redis_run(buyer->redis, &(struct redis_call){REDIS_SCRIPT_LEGACY, key, NULL, 0, on_legacy,
                                                 &memo, sizeof memo});
}
