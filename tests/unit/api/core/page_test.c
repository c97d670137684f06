#include "api/core/page.h"

#include "tests/support/field.h"

static enum quota_status begin(struct page *page, const char *list, const char *after,
                               struct buffer *out)
{
    struct query query;
    struct quota_error err;
    char *raw = test_format("page_size=1&after=%s", after);
    assert_int_equal(query_parse(text_of(raw), "page_size after", &query, &err), QUOTA_OK);
    enum quota_status status = page_begin(page, &query, list, out, &err);
    free(raw);
    return status;
}

static void assert_comes_back(const char *key)
{
    struct page page;
    struct buffer out = {0};
    assert_int_equal(begin(&page, "quotas", "", &out), QUOTA_OK);
    assert_true(page_add(&page, key));
    assert_false(page_add(&page, "one too many"));
    page_end(&page);
    buffer_append(&out, "", 1);
    json_t *json = field_parse(out.bytes);

    assert_int_equal(begin(&page, "quotas", field_string(json, "next"), &out), QUOTA_OK);
    assert_string_equal(page.after, key);
    assert_int_equal(begin(&page, "usage", field_string(json, "next"), &out), QUOTA_INVALID);
    json_decref(json);
    buffer_clear(&out);
}

static void any_key_comes_back_through_a_url_to_its_own_list(void **state)
{
    static const size_t lengths[] = {1, 2, 3, 4, 255, PAGE_KEY_SIZE - 1};
    (void)state;
    for (size_t i = 0; i < COUNT_OF(lengths); i++) {
        char key[PAGE_KEY_SIZE] = "";
        for (size_t at = 0; at < lengths[i]; at++)
            key[at] = (char)(255 - at % 255);
        assert_comes_back(key);
    }
}

static void a_made_up_cursor_is_refused(void **state)
{
    char *too_long = test_format("qu.%0*d", 2 * PAGE_KEY_SIZE, 1);
    const char *const cursors[] = {"q", "null", "users/a", "qu.", "qu.AAAA", "qu.a!", too_long};
    struct buffer out = {0};
    (void)state;
    for (size_t i = 0; i < COUNT_OF(cursors); i++) {
        struct page page;
        assert_int_equal(begin(&page, "quotas", cursors[i], &out), QUOTA_INVALID);
    }
    free(too_long);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_key_comes_back_through_a_url_to_its_own_list),
        cmocka_unit_test(a_made_up_cursor_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
