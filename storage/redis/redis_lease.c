#include "storage/redis/redis_lease.h"

#include <inttypes.h>
#include <stdio.h>

#define KEY_SIZE (SUBJECT_PATH_SIZE + NAME_SIZE + 128)
#define NUMBER_SIZE 24

struct memo {
    const struct redis_buyer *buyer;
    uint64_t lease;
    int64_t serial;
};

/* As in `limits:request_number:sec:users/ * alice`. A path has no space, so no two are alike. */
static void write_key(const struct bucket_key *bucket, char key[KEY_SIZE])
{
    const struct limit_key *limit = &bucket->limit;
    char path[SUBJECT_PATH_SIZE];
    bool has_holder = limit->subject.shape.is_default && bucket->holder[0] != '\0';

    subject_path(&limit->subject, path);
    (void)snprintf(key, KEY_SIZE, "%s%s%s:%s:%s:%s%s%s", limit_layer_names[limit->layer],
                   limit->is_reduction ? "+reduced" : "", bucket->is_overflow ? "+overflow" : "",
                   type_table[limit->type].name, period_name(limit->period).text, path,
                   has_holder ? " " : "", has_holder ? bucket->holder : "");
}

static bool read_answer(const redisReply *answer, struct lease_reply *reply)
{
    int64_t *const fields[] = {&reply->granted, &reply->tokens, &reply->fraction, &reply->at_us};
    if (answer == NULL || answer->type != REDIS_REPLY_ARRAY || answer->elements != COUNT_OF(fields))
        return false;
    for (size_t i = 0; i < COUNT_OF(fields); i++) {
        const redisReply *number = answer->element[i];
        if (number->type != REDIS_REPLY_INTEGER || number->integer > QUOTA_MAX ||
            number->integer < (fields[i] == &reply->tokens ? -QUOTA_MAX : 0))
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

void redis_lease_order(const struct redis_buyer *buyer, const struct lease_order *order,
                       int64_t now_us)
{
    const struct rate *rate = &order->rate;
    /* clang-format off */
    const int64_t numbers[] = {
        now_us, order->serial, rate->amount, rate->burst, period_ns(rate->period) / NS_PER_US,
        rate->window == WINDOW_FIXED, order->edited_us, order->renewed_us,
        order->pay, order->window, order->room, order->least, order->firm, order->most,
        order->queue_ms,
    };
    /* clang-format on */
    char texts[COUNT_OF(numbers)][NUMBER_SIZE];
    const char *arguments[1 + COUNT_OF(numbers)] = {buyer->id};
    char key[KEY_SIZE];

    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        (void)snprintf(texts[i], sizeof texts[i], "%" PRId64, numbers[i]);
        arguments[1 + i] = texts[i];
    }
    write_key(&order->key, key);
    struct memo memo = {buyer, order->lease, order->serial};
    redis_run(buyer->redis, &(struct redis_call){REDIS_SCRIPT_LEASE, key, arguments,
                                                 COUNT_OF(arguments), on_done, &memo, sizeof memo});
}
