#include "tests/endurance/tenant.h"

#include <string.h>

void tenant_set_up(struct instance *server)
{
    client_expect(server->client, 200, "PUT", "/v1/quotas/users/blocked", TENANT_QUOTA);
    instance_set(server, "users/spent", "{\"request_number\":\"1/day\"}");
    assert_int_equal(instance_check(server, "{\"user\":\"spent\"}")->status, 200);
}

void tenant_assert_served(struct instance *server)
{
    assert_int_equal(instance_check(server, "{\"user\":\"blocked\"}")->status, 429);
    /* At the cap on buckets a newcomer shares one, which a flood may have spent. */
    const struct client_reply *late =
        instance_check(server, "{\"user\":\"late\",\"mode\":\"peek\"}");
    if (late->status != 200) {
        assert_true(field_boolean(late->json, "overflow"));
        assert_string_equal(field_string(late->json, "reason"), "quota_exceeded");
    }
    instance_get(server, "/readyz");
}

bool tenant_is_spent(struct instance *server)
{
    return instance_check(server, "{\"user\":\"spent\",\"mode\":\"peek\"}")->status == 429;
}

void tenant_assert_write_fails(struct instance *server, const char *cause)
{
    assert_contains(
        client_expect(server->client, 503, "PUT", "/v1/quotas/users/late", TENANT_QUOTA)->body,
        cause);
    tenant_assert_served(server);
}

void tenant_assert_write_works(struct instance *server)
{
    client_expect(server->client, 200, "PUT", "/v1/quotas/users/late", TENANT_QUOTA);
    assert_int_equal(instance_check(server, "{\"user\":\"late\"}")->status, 429);
    instance_get(server, "/v1/quotas/users/late");
    client_expect(server->client, 204, "DELETE", "/v1/quotas/users/late", NULL);
}
