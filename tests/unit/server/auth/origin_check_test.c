#include "server/auth/origin_check.h"
#include "tests/support/test.h"

static void only_this_servers_names_pass(void **state)
{
    static const struct {
        const char *host;
        bool on_loopback, in_public;
    } cases[] = {
        {"localhost:8420", true, true},
        {"LocalHost.", true, true},
        {"127.0.0.1:1", true, true},
        {"127.8.9.1", true, true},
        {"[::1]:8420", true, true},
        {"listened.test:8420", true, true},
        {"two.test", true, true},
        {"192.0.2.1:8420", false, true},
        {"[2001:db8::1]", false, true},
        {"box:8420", false, true},
        {"other.test", false, false},
        {"localhost.other.test", false, false},
        {"127.0.0.1.other.test", false, false},
        {"localhost:80@other.test", false, false},
        {"[::1", false, false},
        {"", false, false},
    };
    static const struct addresses listen = {{{.name = "listened.test"}}, 1};
    struct origin_check origin_check = {&listen, "one.test, two.test", false, "box"};

    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        origin_check.is_public = false;
        bool on_loopback = origin_check_knows_host(&origin_check, text_of(cases[i].host));
        origin_check.is_public = true;
        bool in_public = origin_check_knows_host(&origin_check, text_of(cases[i].host));
        if (on_loopback != cases[i].on_loopback || in_public != cases[i].in_public)
            test_abort("Host: %s", cases[i].host);
    }
}

static void an_origin_must_match_the_host_and_port(void **state)
{
    struct text host = text_of("localhost:8420");
    (void)state;
    assert_true(origin_check_is_same_origin(text_of("http://localhost:8420"), host));
    assert_true(origin_check_is_same_origin(text_of("https://localhost:8420"), host));
    assert_false(origin_check_is_same_origin(text_of("http://localhost:3000"), host));
    assert_false(origin_check_is_same_origin(text_of("http://other.test:8420"), host));
    assert_false(origin_check_is_same_origin(text_of("null"), host));
    assert_false(origin_check_is_same_origin(text_of("http://"), (struct text){0}));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_this_servers_names_pass),
        cmocka_unit_test(an_origin_must_match_the_host_and_port),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
