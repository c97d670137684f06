#include "storage/redis/redis_probe.h"

#include <inttypes.h>
#include <stdio.h>

#include "quota/model/limit.h"

struct memo {
    redis_probe_fn *done;
    void *context;
};

static bool read_probe(const redisReply *reply, struct redis_probe *out)
{
    int64_t *const fields[] = {&out->now_us, &out->since_us, &out->era};
    if (reply == NULL || reply->type != REDIS_REPLY_ARRAY || reply->elements != COUNT_OF(fields))
        return false;
    for (size_t i = 0; i < COUNT_OF(fields); i++) {
        const redisReply *number = reply->element[i];
        if (number->type != REDIS_REPLY_INTEGER || number->integer < 0 ||
            number->integer > QUOTA_MAX)
            return false;
        *fields[i] = number->integer;
    }
    return true;
}

static void on_done(const void *context, struct redis_result result)
{
    const struct memo *memo = context;
    struct redis_probe probe;
    memo->done(memo->context, read_probe(result.reply, &probe) ? &probe : NULL);
}

void redis_probe_send(struct redis *redis, int64_t era, redis_probe_fn *done, void *context)
{
    struct memo memo = {done, context};
    char text[sizeof "-9223372036854775808"];
    (void)snprintf(text, sizeof text, "%" PRId64, era);
    redis_run(redis, &(struct redis_call){REDIS_SCRIPT_PROBE, "store", (const char *[]){text}, 1,
                                          on_done, &memo, sizeof memo});
}
