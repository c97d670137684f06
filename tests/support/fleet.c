#include "tests/support/fleet.h"

#include <signal.h>
#include <stdio.h>
#include <string.h>

#include "tests/support/endpoint.h"
#include "tests/support/folder.h"
#include "tests/support/wait.h"

#define MAX_FLAGS 32

struct member member_create(const char *id)
{
    struct member member = {.id = id, .data = folder_create(), .port = endpoint_reserve_port()};
    snprintf(member.url, sizeof member.url, "http://127.0.0.1:%d", member.port);
    return member;
}

void member_start(struct member *member, const char *primary_url, const char *const *flags)
{
    const char *all[MAX_FLAGS + 1] = {"--node-id", member->id, "--threads", "1"};
    size_t count = 4;

    if (primary_url != NULL) {
        all[count++] = "--primary";
        all[count++] = primary_url;
    }
    for (; flags != NULL && *flags != NULL; flags++) {
        assert_true(count < MAX_FLAGS);
        all[count++] = *flags;
    }
    member->server =
        instance_start(&(struct instance_options){.data = member->data,
                                                  .listen = member->url + strlen("http://"),
                                                  .flags = all,
                                                  .token = member->token});
    /* A connection that has never been used is closed after --request-timeout. */
    if (member->server->client != NULL)
        instance_get(member->server, "/healthz");
}

void member_stop(struct member *member)
{
    if (member->server == NULL)
        return;
    process_signal(member->server->process, SIGCONT);
    instance_stop(member->server);
    member->server = NULL;
}

void member_kill(struct member *member)
{
    instance_kill(member->server);
    member->server = NULL;
}

const json_t *member_entry(struct member *primary, const char *id)
{
    const json_t *nodes = field_find(instance_get(primary->server, "/v1/nodes")->json, "nodes");

    for (size_t i = 0; i < json_array_size(nodes); i++) {
        if (strcmp(field_string(json_array_get(nodes, i), "id"), id) == 0)
            return json_array_get(nodes, i);
    }
    return NULL;
}

static bool is_level(const json_t *entry)
{
    return entry != NULL && field_boolean(entry, "online") && field_integer(entry, "lag") == 0 &&
           json_is_null(field_find(entry, "error"));
}

void member_await_level(struct member *primary, const char *id)
{
    WAIT_UNTIL(is_level(member_entry(primary, id)));
}

int64_t member_amount(struct member *member, const char *user)
{
    char *body = test_format("{\"user\":\"%s\",\"mode\":\"peek\"}", user);
    const json_t *amount = field_find(instance_check(member->server, body)->json, "limit.amount");

    free(body);
    return amount == NULL ? -1 : json_integer_value(amount);
}

void fleet_start(struct fleet *fleet, const char *const *flags)
{
    struct member *followers[] = {&fleet->a, &fleet->b};
    static const char *const ids[] = {"a", "b"};

    fleet->primary = member_create("p");
    member_start(&fleet->primary, NULL, flags);
    for (size_t i = 0; i < COUNT_OF(followers); i++) {
        struct member *follower = followers[i];
        *follower = member_create(ids[i]);
        member_start(follower, fleet->primary.url, flags);
        WAIT_UNTIL(client_call(follower->server->client, "GET", "/readyz", NULL)->status == 200);
        member_await_level(&fleet->primary, follower->id);
    }
}

void fleet_stop(struct fleet *fleet)
{
    member_stop(&fleet->primary);
    member_stop(&fleet->a);
    member_stop(&fleet->b);
}

void fleet_write(struct fleet *fleet, const char *method, const char *path, const char *body)
{
    char *waiting = test_format("%s%cwait=25s", path, strchr(path, '?') == NULL ? '?' : '&');
    const struct client_reply *reply =
        client_call(fleet->primary.server->client, method, waiting, body);

    if (reply->status != 200 && reply->status != 204)
        test_abort("%s %s got %d: %s", method, waiting, reply->status, reply->body);
    free(waiting);
}

int64_t member_metric(struct member *member, const char *series)
{
    char *name = test_format("quotad_%s", series);
    int64_t value = instance_metric(member->server, name);

    free(name);
    return value;
}
