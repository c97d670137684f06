/* Only text is handled here: no name is looked up, and no address is reached. */
#include "api/cluster/node_address.h"

#include "tests/support/test.h"

static void a_url_is_a_scheme_a_host_and_a_port(void **state)
{
    static const char *const rows[][2] = {
        {"http://rs1.example:8420", "http://rs1.example:8420"},
        {"https://rs1.example/", "https://rs1.example:443"},
        {"http://[::1]:9", "http://[::1]:9"},
        {"http://2130706433:9", "http://127.0.0.1:9"},
        {"http://rs_1:8420", "http://rs_1:8420"},
        {"http://rs1.example/a/..", NULL},
        {"http://rs%31.example", NULL},
        {"http://[fe80::1%25eth0]:9", NULL},
        {"rs1.example:8420", NULL},
        {"file:///tmp/x", NULL},
        {"http://", NULL},
        {"http://user:secret@rs1.example", NULL},
        {"http://127.0.0.1:80@rs1.example", NULL},
        {"http://rs1.example:8420/path", NULL},
        {"http://rs1.example:8420?query", NULL},
        {"http://rs1.example#:8420", NULL},
        {"http://rs1.example\r\nX: y", NULL},
        {"http://rs1.example:0", NULL},
        {"http://rs1.example:65536", NULL},
        {"http://rs1.example:", NULL},
        {"http://[::1", NULL},
        {"http://[1.2]:80", NULL},
    };
    (void)state;
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        struct quota_error err;
        struct node_url url;
        char spelled[NODE_URL_SIZE];
        bool is_read = node_url_parse(text_of(rows[i][0]), &url, &err) == QUOTA_OK;
        if (is_read != (rows[i][1] != NULL))
            test_abort("%s", rows[i][0]);
        if (is_read) {
            node_url_format(&url, spelled);
            assert_string_equal(spelled, rows[i][1]);
        } else {
            assert_lacks(err.message, "secret");
        }
    }
}

static void without_a_token_a_node_may_name_only_itself(void **state)
{
    static const struct {
        const char *why, *url, *peer;
        bool has_token;
        const char *host;
    } rows[] = {
        {"its own address", "http://192.0.2.7:1", "192.0.2.7", false, "192.0.2.7"},
        {"the same, mapped", "http://192.0.2.7:1", "::ffff:192.0.2.7", false, "192.0.2.7"},
        {"a wildcard is the peer", "http://0.0.0.0:1", "192.0.2.7", false, "192.0.2.7"},
        {"so is that of IPv6", "http://[::]:1", "2001:db8::7", true, "2001:db8::7"},
        {"loopback from loopback", "http://localhost:1", "::1", false, "localhost"},
        {"another machine", "http://192.0.2.8:1", "192.0.2.7", false, NULL},
        {"another, from loopback", "http://192.0.2.8:1", "127.0.0.1", false, NULL},
        {"the primary's loopback", "http://127.0.0.1:1", "192.0.2.7", false, NULL},
        {"the same, as a number", "http://2130706433:1", "192.0.2.7", false, NULL},
        {"a wildcard as a number", "http://0:1", "192.0.2.7", false, "192.0.2.7"},
        {"a name can lead anywhere", "http://rs1.example:1", "192.0.2.7", false, NULL},
        {"a token may give a name", "http://rs1.example:1", "192.0.2.7", true, "rs1.example"},
        {"a Unix socket has no address", "http://127.0.0.1:1", "", false, NULL},
    };
    (void)state;
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        struct quota_error err;
        struct node_url url;
        assert_int_equal(node_url_parse(text_of(rows[i].url), &url, &err), QUOTA_OK);
        bool is_taken = node_url_vet(&url, rows[i].peer, rows[i].has_token, &err) == QUOTA_OK;
        if (is_taken != (rows[i].host != NULL) || (is_taken && strcmp(url.host, rows[i].host) != 0))
            test_abort("%s", rows[i].why);
    }
}

static void an_id_needs_no_escaping(void **state)
{
    static const char *const bad[] = {"", "..", "a/b", "a b", "a\"", "\xC3\xA9"};
    struct quota_error err;
    char longest[NODE_ID_SIZE];
    (void)state;
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        assert_int_equal(node_id_check(text_of(bad[i]), &err), QUOTA_INVALID);
    assert_int_equal(node_id_check(text_of("rs-1.dc_2:8420"), &err), QUOTA_OK);
    memset(longest, 'a', sizeof longest);
    assert_int_equal(node_id_check((struct text){longest, NODE_ID_SIZE - 1}, &err), QUOTA_OK);
    assert_int_equal(node_id_check((struct text){longest, NODE_ID_SIZE}, &err), QUOTA_INVALID);
}

static void a_target_cannot_break_out_of_its_header(void **state)
{
    struct buffer out = {0};
    (void)state;
    node_url_append_target(&out, text_of("/a%2Fb/\xC3\xA9\r"), text_of("x=#y z"));
    assert_true(text_equal(buffer_text(&out), text_of("/a%2Fb/%C3%A9%0D?x=%23y%20z")));
    buffer_clear(&out);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_url_is_a_scheme_a_host_and_a_port),
        cmocka_unit_test(without_a_token_a_node_may_name_only_itself),
        cmocka_unit_test(an_id_needs_no_escaping),
        cmocka_unit_test(a_target_cannot_break_out_of_its_header),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
