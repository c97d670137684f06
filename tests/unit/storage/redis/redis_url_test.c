#include <string.h>

#include "storage/redis/redis_map.h"
#include "tests/support/test.h"

static void urls_are_read_as_people_write_them(void **state)
{
    static const struct {
        const char *text, *wanted; /* user|password|last host|port|group|database|prefix */
    } rows[] = {
        {"redis://cache", "||cache|6379||0|quotad:"},
        {" valkey://cache:7000/ ", "||cache|7000||0|quotad:"},
        {"redis://:pw@[::1]/3", "|pw|::1|6379||3|quotad:"},
        {"redis://pw@a,[::1]:7", "|pw|::1|7||0|quotad:"},
        {"redis://me:p@s:s%2Fw%25@h?prefix=x%3A", "me|p@s:s/w%|h|6379||0|x:"},
        {"redis+sentinel://:pw@a:1,b/main", "|pw|b|26379|main|0|quotad:"},
        {"rediss://:pw@cache", "|pw|cache|6379||0|quotad:"},
        {"rediss+sentinel://a/main", "||a|26379|main|0|quotad:"},
        {"redis+sentinel://a/main/2", "||a|26379|main|2|quotad:"},
    };
    (void)state;
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        struct redis_url url;
        struct quota_error err;
        if (redis_url_parse(text_of(rows[i].text), &url, &err) != QUOTA_OK)
            test_abort("%s: %s", rows[i].text, err.message);
        const struct redis_address *last = &url.hosts[url.host_count - 1];
        char *got = test_format("%s|%s|%s|%d|%s|%u|%s", url.login.user, url.login.password,
                                last->host, last->port, url.group, url.database, url.prefix);
        assert_string_equal(got, rows[i].wanted);
        assert_int_equal(url.has_tls, strstr(rows[i].text, "rediss") != NULL);
        free(got);
    }
}

static void sentinels_get_the_servers_login_unless_they_have_their_own(void **state)
{
    struct redis_url url;
    struct quota_error err;

    (void)state;
    assert_int_equal(redis_url_parse(text_of("redis+sentinel://u:p@a/g"), &url, &err), QUOTA_OK);
    assert_string_equal(url.sentinel_login.password, "p");
    assert_int_equal(
        redis_url_parse(text_of("redis+sentinel://u:p@a/g?sentinel_password=s"), &url, &err),
        QUOTA_OK);
    assert_string_equal(url.sentinel_login.user, "");
    assert_string_equal(url.sentinel_login.password, "s");
}

static void a_mistake_is_named_and_no_password_is(void **state)
{
    static const struct {
        const char *text, *cause;
    } rows[] = {
        {"hunter2@cache:6379", "must start with"},
        {"redis+tls://:hunter2@cache", "rediss://"},
        {"redis://:hunter2@", "host 1"},
        {"redis://:hunter2@a,b:70000", "host 2"},
        {"redis://:hunter/2@cache", "%2F"},
        {"redis://:hunter%2@cache", "%25"},
        {"redis://:hunter%00@cache", "%25"},
        {"redis://:hunter2@cache/one", "database"},
        {"redis://cache?password=hunter2", "options"},
        {"redis+sentinel://:hunter2@cache", "group"},
        {"redis://a,b,c,d,e,f,g,h,i,j,k,l,m,n,o,p,q", "at most 16"},
    };
    (void)state;
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        struct redis_url url;
        struct quota_error err;
        assert_int_equal(redis_url_parse(text_of(rows[i].text), &url, &err), QUOTA_INVALID);
        assert_contains(err.message, rows[i].cause);
        assert_lacks(err.message, "hunter");
    }
}

static void slots_are_those_of_redis(void **state)
{
    (void)state;
    assert_int_equal(redis_map_slot("123456789"), 0x31C3);
    assert_int_equal(redis_map_slot("a{123456789}b{c}"), 0x31C3);
    assert_int_not_equal(redis_map_slot("{}{123456789}"), 0x31C3);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(urls_are_read_as_people_write_them),
        cmocka_unit_test(sentinels_get_the_servers_login_unless_they_have_their_own),
        cmocka_unit_test(a_mistake_is_named_and_no_password_is),
        cmocka_unit_test(slots_are_those_of_redis),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
