/* A link to a real Redis whose name is slow to look up, or unknown. No name server is asked. */
#include <dlfcn.h>
#include <netdb.h>
#include <stdatomic.h>

#include "quota/base/instant.h"
#include "storage/redis/redis_link.h"
#include "tests/support/redis_server.h"
#include "tests/support/wait.h"

static atomic_bool name_server_answers;
static atomic_int slow_lookups;

/* Takes the C library's place in this program. */
/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
int getaddrinfo(const char *name, const char *port, const struct addrinfo *hints,
                struct addrinfo **found)
{
    __typeof__(getaddrinfo) *real = dlsym(RTLD_NEXT, "getaddrinfo");
    if (strcmp(name, "unknown.test") == 0)
        return EAI_NONAME;
    if (strcmp(name, "slow.test") != 0)
        return real(name, port, hints, found);
    slow_lookups++;
    WAIT_UNTIL(name_server_answers);
    return real("127.0.0.1", port, hints, found);
}

static void ignore(void *context, struct redis_link *link)
{
    (void)context;
    (void)link;
}

static const struct redis_login login = {.password = REDIS_PASSWORD};
static const struct redis_url url;
static const struct redis_link_terms terms = {
    .url = &url, .login = &login, .timeout_ns = NS_PER_SEC, .changed = ignore};

static struct redis_link *turn(struct redis_link *link, int64_t now_ms)
{
    struct pollfd polled;
    (void)redis_link_prepare(link, now_ms * NS_PER_MS, &polled);
    (void)poll(&polled, 1, 0);
    redis_link_serve(link, now_ms * NS_PER_MS, &polled);
    return link;
}

static void a_slow_name_server_holds_up_nothing_else(void **state)
{
    struct redis_server redis = redis_server_create();
    redis_server_start(&redis, "");
    struct redis_link *slow =
        redis_link_create(&(struct redis_address){"slow.test", redis.port}, &terms);
    struct redis_link *other =
        redis_link_create(&(struct redis_address){"127.0.0.1", redis.port}, &terms);

    (void)state;
    assert_true(redis_link_is_usable(turn(slow, 1)));
    WAIT_UNTIL(turn(other, 1)->is_ready);
    for (int64_t now_ms = 1001; now_ms < 9000; now_ms += 500) {
        assert_false(redis_link_is_usable(turn(slow, now_ms)));
        assert_contains(slow->failure.message, "name server");
    }
    name_server_answers = true;
    WAIT_UNTIL(turn(slow, 9000)->is_ready);
    assert_true(redis_link_is_usable(slow));
    assert_int_equal(slow_lookups, 1);

    /* A name may have moved by the time of the next connection. */
    redis_link_fail(slow, "cut");
    WAIT_UNTIL(turn(slow, 10000)->is_ready);
    assert_int_equal(slow_lookups, 2);
    redis_link_destroy(slow);
    redis_link_destroy(other);
    redis_server_kill(&redis);
}

static void an_unknown_name_is_reported(void **state)
{
    struct redis_link *link = redis_link_create(&(struct redis_address){"unknown.test", 1}, &terms);
    (void)state;
    WAIT_UNTIL(!redis_link_is_usable(turn(link, 1)));
    assert_contains(link->failure.message, gai_strerror(EAI_NONAME));
    redis_link_destroy(link);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_slow_name_server_holds_up_nothing_else),
        cmocka_unit_test(an_unknown_name_is_reported),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
