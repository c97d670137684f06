#include "tests/system/scope_fixture.h"

#include <string.h>

#include "tests/support/folder.h"

const char *scope_write_tokens(void)
{
    return folder_write(folder_create(), "tokens",
                        "root admin root\n"
                        "ci reader ci\n"
                        "node node node\n"
                        "lead admin lead namespaces/shop\n"
                        "shop-ci reader shop-ci namespaces/shop\n"
                        "shop-app caller shop-app namespaces/shop users/robot\n"
                        "orders admin orders tables/shop:orders\n"
                        "alice reader alice users/alice\n"
                        "alice-admin admin alice-admin users/alice\n");
}

struct instance *scope_start(void)
{
    return instance_start(&(struct instance_options){
        .flags = WORDS("--tokens", scope_write_tokens(), "--manual-clock", INSTANCE_EPOCH),
        .token = "root"});
}

void scope_populate(struct instance *server)
{
    static const char *const quotas[][2] = {
        {"users/*", "{\"request_number\":\"100/day\"}"},
        {"namespaces/shop", "{\"request_number\":\"1000/day\"}"},
        {"tables/shop:orders", "{\"request_number\":\"500/day\"}"},
        {"users/alice", "{\"request_number\":\"200/day\"}"},
        {"users/bob", "{\"request_number\":\"7777/day\"}"},
        {"users/hidden", "{\"request_number\":\"7777/day\"}"},
        {"groups/hidden", "{\"request_number\":\"7777/day\"}"},
        {"namespaces/bank", "{\"request_number\":\"7777/day\"}"},
        {"tables/bank:hidden", "{\"request_number\":\"7777/day\"}"},
        {"users/*/tables/bank:hidden", "{\"request_number\":\"7777/day\"}"},
        {"tables/shopping:hidden", "{\"request_number\":\"7777/day\"}"},
    };
    for (size_t i = 0; i < COUNT_OF(quotas); i++)
        instance_set(server, quotas[i][0], quotas[i][1]);
    client_expect(server->client, 200, "PATCH", "/v1/settings",
                  "{\"exempt_namespaces\":[\"hidden\"]}");
    instance_check(server, "[{\"user\":\"alice\",\"table\":\"shop:orders\",\"reads\":3},"
                           "{\"user\":\"bob\",\"table\":\"shop:orders\",\"reads\":4},"
                           "{\"user\":\"alice-hidden\",\"table\":\"shopping:hidden\"},"
                           "{\"user\":\"hidden\",\"group\":\"hidden\",\"table\":\"bank:hidden\"}]");
}

const struct client_reply *scope_expect(struct instance *server, const char *token, int status,
                                        const char *method, const char *path, const char *body)
{
    client_use_token(server->client, token);
    const struct client_reply *reply = client_expect(server->client, status, method, path, body);
    client_use_token(server->client, "root");
    if (strstr(path, HIDDEN) == NULL && (body == NULL || strstr(body, HIDDEN) == NULL)) {
        assert_lacks(reply->head, HIDDEN);
        assert_lacks(reply->body, HIDDEN);
    }
    assert_lacks(reply->body, "7777");
    return reply;
}
