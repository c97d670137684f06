#include "storage/redis/redis_signals.h"

#include <assert.h>
#include <errno.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include "quota/base/bounds.h"
#include "quota/base/instant.h"

#define MAX_SENT 64
#define MAX_FETCHED 512
#define NUMBER_SIZE 24
#define WORDS_PER_READING 4

struct unsent {
    char name[NAME_MAX_BYTES + 1], source[NAME_MAX_BYTES + 1];
    int64_t value, at_ns;
    bool is_out; /* as it stands, it is in the exchange that is under way */
};

struct redis_signals {
    struct redis *redis;
    struct engine *engine;
    char cursor[2 * NUMBER_SIZE];
    int64_t now_ns;
    bool is_exchanging;

    pthread_mutex_t mutex; /* guards the rest */
    bool has_news;
    size_t count;
    struct unsent unsent[REDIS_SIGNALS_MAX_UNSENT];
};

struct redis_signals *redis_signals_create(struct redis *redis, struct engine *engine)
{
    struct redis_signals *signals = calloc(1, sizeof *signals);
    if (signals == NULL)
        return NULL;
    signals->redis = redis;
    signals->engine = engine;
    signals->mutex = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    text_copy(signals->cursor, text_of("0-0"));
    return signals;
}

void redis_signals_destroy(struct redis_signals *signals)
{
    free(signals);
}

static struct unsent *find_unsent(struct redis_signals *signals, struct text name,
                                  struct text source)
{
    assert(pthread_mutex_trylock(&signals->mutex) == EBUSY);
    for (struct unsent *at = signals->unsent; at < signals->unsent + signals->count; at++) {
        if (text_equal(text_of(at->name), name) && text_equal(text_of(at->source), source))
            return at;
    }
    return NULL;
}

bool redis_signals_post(struct redis_signals *signals, struct text name, struct text source,
                        int64_t value, int64_t now_ns)
{
    pthread_mutex_lock(&signals->mutex);
    struct unsent *unsent = find_unsent(signals, name, source);
    if (unsent == NULL && signals->count < REDIS_SIGNALS_MAX_UNSENT)
        unsent = &signals->unsent[signals->count++];
    if (unsent != NULL) {
        *unsent = (struct unsent){.value = value, .at_ns = now_ns};
        text_copy(unsent->name, name);
        text_copy(unsent->source, source);
        signals->has_news = true;
    }
    pthread_mutex_unlock(&signals->mutex);
    return unsent != NULL;
}

static bool is_array(const redisReply *reply, size_t count)
{
    return reply != NULL && reply->type == REDIS_REPLY_ARRAY && reply->elements == count;
}

static struct text text_in(const redisReply *reply)
{
    return reply->type == REDIS_REPLY_STRING ? (struct text){reply->str, reply->len} : text_of("");
}

static int64_t number_in(const redisReply *reply)
{
    return greater(lesser(strtoll(text_in(reply).bytes, NULL, 10), QUOTA_MAX), 0);
}

/* An entry is an id, which starts with its time, and then field names and values in turn. */
static void take_entry(struct redis_signals *signals, const redisReply *entry, int64_t now_ms)
{
    if (!is_array(entry, 2) || text_in(entry->element[0]).length >= sizeof signals->cursor)
        return;
    text_copy(signals->cursor, text_in(entry->element[0]));
    if (!is_array(entry->element[1], 2 * WORDS_PER_READING))
        return;

    redisReply *const *fields = entry->element[1]->element;
    struct text name = text_in(fields[1]);
    struct text source = text_in(fields[3]);
    int64_t age_ms = greater(now_ms - number_in(entry->element[0]), 0) + number_in(fields[7]);
    pthread_mutex_lock(&signals->mutex);
    bool has_newer = find_unsent(signals, name, source) != NULL;
    pthread_mutex_unlock(&signals->mutex);
    if (!has_newer)
        engine_hear_signal(signals->engine, name, source, number_in(fields[5]), age_ms,
                           signals->now_ns);
}

/* After a failure the readings stay, for the next poll. */
static void end_sending(struct redis_signals *signals, bool went_well, bool has_more)
{
    size_t kept = 0;
    pthread_mutex_lock(&signals->mutex);
    for (size_t i = 0; i < signals->count; i++) {
        if (!went_well || !signals->unsent[i].is_out) {
            signals->unsent[i].is_out = false;
            memmove(&signals->unsent[kept++], &signals->unsent[i], sizeof *signals->unsent);
        }
    }
    signals->count = kept;
    signals->has_news = went_well && (kept > 0 || has_more);
    pthread_mutex_unlock(&signals->mutex);
}

static void on_done(const void *memo, struct redis_result result)
{
    struct redis_signals *signals = *(struct redis_signals *const *)memo;
    const redisReply *reply = result.reply;
    bool went_well = is_array(reply, 2) && reply->element[1]->type == REDIS_REPLY_ARRAY;
    size_t count = went_well ? reply->element[1]->elements : 0;

    end_sending(signals, went_well, count == MAX_FETCHED);
    for (size_t i = 0; i < count; i++)
        take_entry(signals, reply->element[1]->element[i], reply->element[0]->integer);
    signals->is_exchanging = false;
}

void redis_signals_exchange(struct redis_signals *signals, bool polls, int64_t now_ns)
{
    struct unsent sent[MAX_SENT];
    size_t count = 0;

    signals->now_ns = now_ns;
    if (signals->is_exchanging)
        return;
    pthread_mutex_lock(&signals->mutex);
    signals->is_exchanging = polls || signals->has_news;
    for (; signals->is_exchanging && count < signals->count && count < MAX_SENT; count++) {
        signals->unsent[count].is_out = true;
        sent[count] = signals->unsent[count];
    }
    pthread_mutex_unlock(&signals->mutex);
    if (!signals->is_exchanging)
        return;

    char most[NUMBER_SIZE];
    char numbers[MAX_SENT][2][NUMBER_SIZE];
    const char *arguments[2 + MAX_SENT * WORDS_PER_READING] = {signals->cursor, most};
    (void)snprintf(most, sizeof most, "%d", MAX_FETCHED);
    for (size_t i = 0; i < count; i++) {
        const char *words[WORDS_PER_READING] = {sent[i].name, sent[i].source, numbers[i][0],
                                                numbers[i][1]};
        (void)snprintf(numbers[i][0], NUMBER_SIZE, "%" PRId64, sent[i].value);
        (void)snprintf(numbers[i][1], NUMBER_SIZE, "%" PRId64,
                       greater(now_ns - sent[i].at_ns, 0) / NS_PER_MS);
        memcpy(&arguments[2 + i * WORDS_PER_READING], words, sizeof words);
    }
    redis_run(signals->redis, &(struct redis_call){REDIS_SCRIPT_SIGNALS, "signals", arguments,
                                                   2 + count * WORDS_PER_READING, on_done, &signals,
                                                   sizeof(struct redis_signals *)});
}
