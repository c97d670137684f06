#include "server/auth/tokens.h"

#include <sys/mman.h>
#include <unistd.h>

#include "server/auth/secrets.h"
#include "tests/support/test.h"

static void assert_holds_ann_and_app(struct text file)
{
    struct tokens *tokens = NULL;
    struct quota_error err;
    if (tokens_parse(file, 7, &tokens, &err) != QUOTA_OK)
        test_abort("%s", err.message);

    const struct identity *ann = tokens_find(tokens, text_of("s3#cret"));
    const struct identity *app = tokens_find(tokens, text_of("other="));
    assert_true(ann != NULL && app != NULL);
    assert_string_equal(ann->name, "ann");
    assert_int_equal(ann->role, ROLE_ADMIN);
    assert_int_equal(app->role, ROLE_CALLER);

    static const char *const near_misses[] = {"", "s3", "s3#cre", "s3#crets", "S3#CRET", "ann"};
    for (size_t i = 0; i < COUNT_OF(near_misses); i++)
        assert_null(tokens_find(tokens, text_of(near_misses[i])));
    tokens_destroy(tokens);
}

static void a_file_reads_the_same_however_it_was_saved(void **state)
{
    static const char *const files[] = {
        "ann admin s3#cret\napp caller other=\n",
        "ann admin \"s3#cret\"\napp caller 'other=' # quoted\n",
        "\"ann\" \"admin\" \"s3#cret\"\napp caller `other=`\n",
        "ann admin s3#cret\rapp caller other=",
        "\xEF\xBB\xBF"
        "ann admin s3#cret\r\n\r\napp caller other=\r\n",
        "# staff\n  ann\tAdmin   s3#cret  # on call\n\xEF\xBB\xBF"
        "app\xC2\xA0"
        "caller other= \n",
    };
    (void)state;
    for (size_t i = 0; i < COUNT_OF(files); i++)
        assert_holds_ann_and_app(text_of(files[i]));

    static const uint16_t utf16[] = u"\uFEFFann admin s3#cret\r\napp caller other=\r\n";
    assert_holds_ann_and_app((struct text){(const char *)utf16, sizeof utf16 - sizeof *utf16});
}

static void a_mistake_names_its_line_and_quotes_no_word(void **state)
{
    static const struct {
        const char *file, *message;
    } cases[] = {
        {"", "no token"},
        {"# SECRET\n", "no token"},
        {"a admin x\r\nSECRET\r\n", "line 2: write three words"},
        {"a admin # SECRET", "line 1: write three words"},
        {"a admin SECRET words", "line 1: write three words"},
        {"a admin x users/a SECRET", "and then only subjects"},
        {"a admin users/SECRET", "the third word is a subject"},
        {"a admin x users/a user/SECRET", "word 2 of the scope is not a subject"},
        {"a admin x users/SECRET,users/b", "word 1 of the scope is not a subject"},
        {"a admin x users/SECRET, users/b", "only spaces between subjects"},
        {"a admin x users/SECRET# comment", "only spaces between subjects"},
        {"a admin x users/*", "is a default"},
        {"a node x users/SECRET", "takes no scope"},
        {"'a admin x users/SECRET'", "take away the quotes"},
        {"a any SECRET", "must be a role"},
        {"a SECRET admin", "line 1: the second word must be a role"},
        {"a none SECRET", "must be a role"},
        {"SECRET* admin x", "line 1: a name has"},
        {"\"a admin SECRET\"", "line 1: take away the quotes"},
        {"a admin \"SECRET\",", "line 1: take away the comma after the quote that ends the secret"},
        {"a admin 'SECRET';", "line 1: take away the semicolon"},
        {"a admin \"SECRET", "line 1: the secret has a stray quote"},
        {"a admin SECRET\"", "line 1: the secret has a stray quote"},
        {"a admin \"SECRET'", "line 1: the secret has a stray quote"},
        {"a admin \"SECRET\"\"", "line 1: the secret has a stray quote"},
        {"a admin \"", "line 1: the secret has a stray quote"},
        {"SECRET\" admin x", "line 1: the name has a stray quote"},
        {"a admin ''", "line 1: a secret has 1 to"},
        {"a admin SECRET\nb admin 'SECRET'", "same secret"},
        {"sql admin SECRET", "reserves"},
        {"a admin \xE2\x80\x9CSECRET\xE2\x80\x9D", "printable ASCII"},
        {"a admin SECRET\n\nb reader SECRET", "line 3: line 1 has the same secret"},
    };
    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct tokens *tokens = NULL;
        struct quota_error err;
        assert_int_equal(tokens_parse(text_of(cases[i].file), 7, &tokens, &err), QUOTA_INVALID);
        assert_null(tokens);
        assert_contains(err.message, cases[i].message);
        assert_lacks(err.message, "SECRET");
    }
}

static void a_secret_may_end_in_a_quote_if_it_is_quoted(void **state)
{
    struct tokens *tokens = NULL;
    struct quota_error err;
    (void)state;
    assert_int_equal(tokens_parse(text_of("a admin 'x\"'\nb admin y'z,"), 7, &tokens, &err),
                     QUOTA_OK);
    assert_non_null(tokens_find(tokens, text_of("x\"")));
    assert_non_null(tokens_find(tokens, text_of("y'z,")));
    tokens_destroy(tokens);
}

static void a_scope_is_kept_in_canonical_form(void **state)
{
    struct buffer file = {0};
    struct tokens *tokens = NULL;
    struct quota_error err;
    (void)state;
    buffer_put(&file, "a admin x\ttables/t  \"users/%61%20b\" # users/c\r\nb reader y");
    assert_int_equal(tokens_parse(buffer_text(&file), 7, &tokens, &err), QUOTA_OK);
    assert_string_equal(token_scope_paths(tokens_find(tokens, text_of("x"))->scope),
                        "tables/default:t users/a%20b");
    assert_null(tokens_find(tokens, text_of("y"))->scope);
    tokens_destroy(tokens);

    while (file.length < (size_t)2 * TOKEN_SCOPE_MAX_BYTES)
        buffer_put(&file, " users/u");
    assert_int_equal(tokens_parse(buffer_text(&file), 7, &tokens, &err), QUOTA_INVALID);
    assert_contains(err.message, "line 2: a scope has at most 4096 bytes");
    buffer_clear(&file);
}

static void each_of_many_tokens_is_found(void **state)
{
    struct buffer file = {0};
    struct tokens *tokens = NULL;
    struct quota_error err;
    (void)state;
    for (int i = 1; i <= TOKEN_MAX_SECRET_BYTES; i++)
        buffer_printf(&file, "t%d reader %0*d\n", i, i, 0);
    assert_int_equal(tokens_parse(buffer_text(&file), 7, &tokens, &err), QUOTA_OK);

    char zeros[TOKEN_MAX_SECRET_BYTES + 1];
    memset(zeros, '0', sizeof zeros);
    for (size_t length = 1; length < sizeof zeros; length++) {
        const struct identity *found = tokens_find(tokens, (struct text){zeros, length});
        assert_non_null(found);
        assert_int_equal(strtoul(found->name + 1, NULL, 10), length);
    }
    assert_null(tokens_find(tokens, (struct text){zeros, sizeof zeros}));
    tokens_destroy(tokens);
    buffer_clear(&file);
}

static void a_file_of_one_secret_reads_the_same_however_it_was_saved(void **state)
{
    static const uint16_t utf16[] = u"\uFEFF\"s3'cret\" \r\n";
    const struct text files[] = {text_of("s3'cret"),
                                 text_of("\uFEFF s3'cret\r\n"),
                                 text_of("\"s3'cret\"\n"),
                                 text_of("'s3'cret'\n"),
                                 {(const char *)utf16, sizeof utf16 - sizeof *utf16}};
    (void)state;
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        int fd = memfd_create("secret", MFD_CLOEXEC);
        assert_int_equal(write(fd, files[i].bytes, files[i].length), files[i].length);
        char *path = test_format("/proc/self/fd/%d", fd);
        struct text secret;
        struct quota_error err;
        assert_int_equal(secrets_read("secret file", path, &secret, &err), QUOTA_OK);
        assert_true(text_equal(secret, text_of("s3'cret")));
        secrets_forget(secret);
        free(path);
        close(fd);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_file_reads_the_same_however_it_was_saved),
        cmocka_unit_test(a_mistake_names_its_line_and_quotes_no_word),
        cmocka_unit_test(a_file_of_one_secret_reads_the_same_however_it_was_saved),
        cmocka_unit_test(a_secret_may_end_in_a_quote_if_it_is_quoted),
        cmocka_unit_test(a_scope_is_kept_in_canonical_form),
        cmocka_unit_test(each_of_many_tokens_is_found),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
