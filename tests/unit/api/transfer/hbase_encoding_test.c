#include "api/transfer/encoding.h"

#include "api/transfer/hbase/pasted_json.h"
#include "tests/support/test.h"

#define BYTES(literal)               \
    {                                \
        literal, sizeof(literal) - 1 \
    }

static void assert_text(const char *why, struct text text, const char *expected)
{
    if (!text_equal(text, text_of(expected)))
        test_abort("%s: expected %s, but got %.*s", why, expected, TEXT_SHOWN(text));
}

static void every_encoding_gives_the_same_characters(void **state)
{
    static const struct {
        const char *why;
        struct text body;
        const char *text;
        bool is_guess;
    } rows[] = {
        {"nothing", BYTES(""), "", false},
        {"UTF-8 is not cleaned", BYTES("‘é\u00a0\r\n"), "‘é\u00a0\r\n", false},
        {"a UTF-8 mark", BYTES("\xef\xbb\xbfxé"), "xé", false},
        {"UTF-16 LE", BYTES("\xff\xfex\0\xe9\0\x3d\xd8\x00\xde"), "xé😀", false},
        {"UTF-16 BE", BYTES("\xfe\xff\0x\0\xe9\xd8\x3d\xde\x00"), "xé😀", false},
        {"UTF-16 LE with no mark", BYTES("x\0y\0\x00\x4e"), "xy一", false},
        {"UTF-16 BE with no mark", BYTES("\0x\0y\x4e\x00"), "xy一", false},
        {"Windows-1252 quotes", BYTES("\x91x\x92\xa0"), "‘x’\u00a0", false},
        {"Windows-1252 letters", BYTES("zo\xeb"), "zoë", true},
    };

    (void)state;
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        struct decoded decoded;
        struct quota_error err;
        if (encoding_decode(rows[i].body, &decoded, &err) != QUOTA_OK)
            test_abort("%s: %s", rows[i].why, err.message);
        assert_text(rows[i].why, decoded.text, rows[i].text);
        assert_int_equal(decoded.warning != NULL, rows[i].is_guess);
        encoding_release(&decoded);
    }
}

static void a_long_file_is_converted_whole(void **state)
{
    enum { PAIRS = 3000 };
    static uint16_t utf16[1 + 2 * PAIRS] = {0xfeff};
    struct decoded decoded;
    struct quota_error err;

    (void)state;
    for (size_t i = 0; i < PAIRS; i++)
        memcpy(&utf16[1 + 2 * i], u"😀", 4);
    assert_int_equal(encoding_decode((struct text){(char *)utf16, sizeof utf16}, &decoded, &err),
                     QUOTA_OK);
    assert_int_equal(decoded.text.length, 4 * PAIRS);
    for (size_t i = 0; i < PAIRS; i++)
        assert_memory_equal(decoded.text.bytes + 4 * i, "😀", 4);
    encoding_release(&decoded);
}

static void what_is_not_text_is_refused(void **state)
{
    static const struct {
        struct text body;
        const char *cause;
    } rows[] = {
        {BYTES("é\r\n\r\n\xe9"), "line 3: a byte is not UTF-8"},
        {BYTES("a long enough line\n\0"), "line 2: a NUL"},
        {BYTES("x\n\x81"), "line 2: a byte is not UTF-8 or Windows-1252"},
        {BYTES("\xff\xfex\0y"), "not UTF-16"},
        {BYTES("\xff\xfe\x3d\xd8x\0"), "not UTF-16"},
        {BYTES("\xff\xfe\0\0x\0\0\0"), "not UTF-16"},
    };

    (void)state;
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        struct decoded decoded;
        struct quota_error err;
        assert_int_equal(encoding_decode(rows[i].body, &decoded, &err), QUOTA_INVALID);
        assert_contains(err.message, rows[i].cause);
    }
}

static void json_is_told_from_hbase_text(void **state)
{
    static const struct {
        const char *text;
        bool is_json;
    } rows[] = {
        {"\n\u00a0{\"quotas\": []}", true},
        {"[]", true},
        {"```json\n{}\n```", true},
        {"{code}\n{}\n{code}", true},
        {"{code}\nset_quota\n{code}", false},
        {"[ops@gate ~]$ hbase shell", false},
        {"# {}", false},
        {"", false},
    };

    (void)state;
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        if (pasted_json_detect(text_of(rows[i].text)) != rows[i].is_json)
            test_abort("%s", rows[i].text);
    }
}

static void pasted_json_is_mended_but_names_are_kept(void **state)
{
    static const struct {
        const char *why, *text, *mended;
    } rows[] = {
        {"valid JSON stays", "{\"“a”, \u00a0\\\"\u200b\\\\\": \"”\"}",
         "{\"“a”, \u00a0\\\"\u200b\\\\\": \"”\"}"},
        {"curly quotes", "{“a”:\u00a0“o’neil”}", "{\"a\": \"o’neil\"}"},
        {"curly quotes inside", "[“a “b” \\”c”]", "[\"a “b” \\\"c\"]"},
        {"fences keep the line numbers", "\n```json\n{}\n```\n", "\n\n{}\n"},
        {"closing braces are no fence", "{\"é\": {\"b\": {\n}}}\n", "{\"é\": {\"b\": {\n}}}\n"},
    };

    (void)state;
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        struct decoded mended;
        struct quota_error err;
        assert_int_equal(pasted_json_repair(text_of(rows[i].text), &mended, &err), QUOTA_OK);
        assert_text(rows[i].why, mended.text, rows[i].mended);
        encoding_release(&mended);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_encoding_gives_the_same_characters),
        cmocka_unit_test(a_long_file_is_converted_whole),
        cmocka_unit_test(what_is_not_text_is_refused),
        cmocka_unit_test(json_is_told_from_hbase_text),
        cmocka_unit_test(pasted_json_is_mended_but_names_are_kept),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
