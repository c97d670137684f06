#include "storage/redis/redis.h"

#include <stdalign.h>
#include <stdlib.h>

#include "quota/base/bounds.h"
#include "quota/base/instant.h"

#define MAX_HOPS 5
#define DIGEST_SIZE 41
/* Longer than the time between the host's retries, so that a lasting refusal is one fault. */
#define REFUSAL_MEMORY_NS (2 * NS_PER_SEC)
/* EVALSHA, the digest, the number of keys, and the key. */
#define LEADING_WORDS 4

extern const char redis_lease_lua[], redis_legacy_lua[], redis_probe_lua[], redis_signals_lua[];

static const char *const sources[REDIS_SCRIPT_COUNT] = {redis_lease_lua, redis_legacy_lua,
                                                        redis_probe_lua, redis_signals_lua};

/* Until its digest is known a script is sent whole. */
struct script {
    struct redis_command load;
    bool is_loading;
    char digest[DIGEST_SIZE];
};

struct redis {
    struct redis_url url;
    struct redis_map map;
    struct script scripts[REDIS_SCRIPT_COUNT];
    struct list held; /* calls whose link is making its first connection */
    size_t calls_out;
    int64_t calls_made;
    int64_t now_ns;
    bool has_reconnected;
    bool is_closing; /* so a call that a callback starts must not touch the links */
    struct quota_error refusal;
    int64_t refusal_lapses_ns;
};

struct call {
    struct redis_command command, asking;
    struct redis *redis;
    struct redis_link *link; /* while it is held */
    enum redis_script script;
    redis_done_fn *done;
    int hops;
    bool is_asking, needs_source;
    size_t word_count;
    const char **words; /* these and their bytes follow the memo */
    alignas(max_align_t) char memo[];
};

static void finish(struct call *call, const redisReply *reply, bool may_have_run)
{
    call->redis->calls_out--;
    call->done(call->memo, (struct redis_result){reply, may_have_run});
    free(call);
}

static void on_load(struct redis_command *command, struct redis_link *link, const redisReply *reply)
{
    struct script *script = OWNER_OF(command, struct script, load);
    (void)link;
    script->is_loading = false;
    if (reply != NULL && reply->type == REDIS_REPLY_STRING && reply->len == DIGEST_SIZE - 1)
        text_copy(script->digest, text_of(reply->str));
}

static void ignore_reply(struct redis_command *command, struct redis_link *link,
                         const redisReply *reply)
{
    (void)command;
    (void)link;
    (void)reply;
}

static bool send_call(struct call *call, struct redis_link *link)
{
    struct script *script = &call->redis->scripts[call->script];
    const char *source = sources[call->script];
    bool has_digest = script->digest[0] != '\0';

    if (!has_digest && !script->is_loading)
        script->is_loading =
            redis_link_send(link, &script->load, 3, (const char *[]){"SCRIPT", "LOAD", source});
    call->words[0] = has_digest && !call->needs_source ? "EVALSHA" : "EVAL";
    call->words[1] = has_digest && !call->needs_source ? script->digest : source;
    if (call->is_asking && !redis_link_send(link, &call->asking, 1, (const char *[]){"ASKING"}))
        return false;
    return redis_link_send(link, &call->command, call->word_count, call->words);
}

static void route_call(struct call *call, struct redis_link *link)
{
    if (link == NULL || call->hops++ == MAX_HOPS) {
        finish(call, NULL, false);
    } else if (!link->is_ready) {
        call->link = link;
        list_move_last(&call->redis->held, &call->command.queue);
    } else if (!send_call(call, link)) {
        redis_link_fail(link, "no memory for a command");
        finish(call, NULL, false);
    }
}

static void on_reply(struct redis_command *command, struct redis_link *link,
                     const redisReply *reply)
{
    struct call *call = OWNER_OF(command, struct call, command);
    struct redis *redis = call->redis;

    if (reply == NULL || reply->type != REDIS_REPLY_ERROR) {
        finish(call, reply, true);
    } else if (redis_reply_is_error(reply, "NOSCRIPT")) {
        call->needs_source = true;
        route_call(call, link);
    } else if (redis_reply_is_error(reply, "MOVED ") || redis_reply_is_error(reply, "ASK ")) {
        call->is_asking = redis_reply_is_error(reply, "ASK ");
        route_call(call, redis_map_redirect(&redis->map, link, reply));
    } else if (strstr(reply->str, "READONLY") != NULL) {
        redis_link_fail(link, "it has become a replica");
        finish(call, NULL, false);
    } else {
        quota_describe(&redis->refusal, "%s:%d: %.200s", link->address.host, link->address.port,
                       reply->str);
        redis->refusal_lapses_ns = redis->now_ns + REFUSAL_MEMORY_NS;
        finish(call, NULL, true);
    }
}

/* Sends or fails the calls that were held for a link, or with NULL for any. */
static void release_held(struct redis *redis, struct redis_link *link)
{
    struct list theirs;
    list_init(&theirs);
    for (struct list *at = redis->held.next, *next; at != &redis->held; at = next) {
        next = at->next;
        if (link == NULL || OWNER_OF(at, struct call, command.queue)->link == link)
            list_move_last(&theirs, at);
    }
    for (struct list *at = theirs.next, *next; at != &theirs; at = next) {
        next = at->next;
        list_remove(at);
        route_call(OWNER_OF(at, struct call, command.queue),
                   link != NULL && link->is_ready ? link : NULL);
    }
}

static void on_link_changed(void *context, struct redis_link *link)
{
    struct redis *redis = context;
    redis->has_reconnected |= link->is_ready && !link->terms->is_sentinel;
    release_held(redis, link);
}

enum quota_status redis_create(const struct redis_url *url, int64_t timeout_ms, struct redis **out,
                               struct quota_error *err)
{
    *out = NULL;
    struct redis *redis = calloc(1, sizeof *redis);
    if (redis != NULL) {
        redis->url = *url;
        redis->map.changed = on_link_changed;
        redis->map.context = redis;
        list_init(&redis->held);
        for (size_t i = 0; i < REDIS_SCRIPT_COUNT; i++)
            redis->scripts[i].load.done = on_load;
        if (redis_map_init(&redis->map, &redis->url, timeout_ms * NS_PER_MS)) {
            *out = redis;
            return QUOTA_OK;
        }
    }
    redis_destroy(redis);
    return quota_fail(err, QUOTA_NOMEM, "no memory for the Redis client");
}

void redis_set_credentials(struct redis *redis, struct redis_credentials credentials)
{
    redis->map.credentials = credentials;
}

void redis_destroy(struct redis *redis)
{
    if (redis == NULL)
        return;
    redis->is_closing = true;
    release_held(redis, NULL);
    redis_map_clear(&redis->map);
    explicit_bzero(&redis->url, sizeof redis->url);
    free(redis);
}

static struct call *copy_call(struct redis *redis, const struct redis_call *wanted)
{
    size_t word_count = LEADING_WORDS + wanted->argument_count;
    size_t memo_size = (wanted->memo_size + sizeof(char *) - 1) / sizeof(char *) * sizeof(char *);
    size_t bytes = strlen(redis->url.prefix) + strlen(wanted->key) + 1;
    for (size_t i = 0; i < wanted->argument_count; i++)
        bytes += strlen(wanted->arguments[i]) + 1;
    struct call *call = malloc(sizeof *call + memo_size + word_count * sizeof(char *) + bytes);
    if (call == NULL)
        return NULL;

    *call = (struct call){.command.done = on_reply,
                          .asking.done = ignore_reply,
                          .redis = redis,
                          .script = wanted->script,
                          .done = wanted->done,
                          .word_count = word_count,
                          .words = (const char **)(call->memo + memo_size)};
    list_init(&call->command.queue);
    memcpy(call->memo, wanted->memo, wanted->memo_size);
    char *at = (char *)(call->words + word_count);
    call->words[LEADING_WORDS - 2] = "1";
    call->words[LEADING_WORDS - 1] = at;
    at = stpcpy(stpcpy(at, redis->url.prefix), wanted->key) + 1;
    for (size_t i = 0; i < wanted->argument_count; i++) {
        call->words[LEADING_WORDS + i] = at;
        at = stpcpy(at, wanted->arguments[i]) + 1;
    }
    return call;
}

void redis_run(struct redis *redis, const struct redis_call *call)
{
    struct call *copy = redis->is_closing ? NULL : copy_call(redis, call);
    if (copy == NULL) {
        call->done(call->memo, (struct redis_result){NULL, false});
        return;
    }
    redis->calls_out++;
    redis->calls_made++;
    route_call(copy, redis_map_route(&redis->map, redis_map_slot(copy->words[LEADING_WORDS - 1])));
}

size_t redis_calls_out(const struct redis *redis)
{
    return redis->calls_out;
}

int64_t redis_calls_made(const struct redis *redis)
{
    return redis->calls_made;
}

size_t redis_prepare(struct redis *redis, int64_t now_ns, struct pollfd polled[REDIS_MAX_LINKS],
                     int64_t *due_ns)
{
    struct redis_map *map = &redis->map;
    redis->now_ns = now_ns;
    *due_ns = redis_map_review(map, now_ns);
    for (size_t i = 0; i < map->link_end; i++) {
        polled[i] = (struct pollfd){.fd = -1};
        if (map->links[i] != NULL)
            *due_ns = lesser(*due_ns, redis_link_prepare(map->links[i], now_ns, &polled[i]));
    }
    return map->link_end;
}

void redis_serve(struct redis *redis, int64_t now_ns, const struct pollfd *polled, size_t count)
{
    redis->now_ns = now_ns;
    for (size_t i = 0; i < count; i++) {
        if (redis->map.links[i] != NULL)
            redis_link_serve(redis->map.links[i], now_ns, &polled[i]);
    }
}

const char *redis_fault(const struct redis *redis)
{
    const char *fault = redis_map_fault(&redis->map);
    return fault == NULL && redis->now_ns < redis->refusal_lapses_ns ? redis->refusal.message
                                                                     : fault;
}

bool redis_has_reconnected(struct redis *redis)
{
    bool has_reconnected = redis->has_reconnected;
    redis->has_reconnected = false;
    return has_reconnected;
}
