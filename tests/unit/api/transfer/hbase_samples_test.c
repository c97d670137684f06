/* The files in tests/samples/, as they are and as editors, wikis and terminals pass them on. */
#include <stdio.h>

#include "tests/support/folder.h"
#include "tests/support/test.h"
#include "tests/unit/api/heard.h"

#define LISTED(sandbox, invoices)                                              \
    "namespaces/billing request_number 5000/sec\n"                             \
    "namespaces/billing write_size 209715200/sec cluster\n"                    \
    "namespaces/sandbox request_size " sandbox "/day\n"                        \
    "servers/* request_number 30000/sec\n"                                     \
    "servers/* write_number 20000/sec\n"                                       \
    "tables/billing:invoices request_number 1200/sec\n"                        \
    "tables/billing:invoices read_size " invoices "/sec\n"                     \
    "tables/default:click-stream.v2 write_capacity_unit 900/sec\n"             \
    "users/etl_nightly request_number 400/sec\n"                               \
    "users/etl_nightly read_size 10485760/sec\n"                               \
    "users/etl_nightly/tables/billing:invoices request_size 5120/min\n"        \
    "users/etl_nightly/namespaces/sandbox request_number 10000/hour cluster\n" \
    "users/ops_admin bypass on\n"                                              \
    "users/web-frontend write_number 750/sec\n"

static const struct {
    const char *name, *meaning;
} samples[] = {
    {"list_quotas_piped.txt", LISTED("2144047674163", "1572864")},
    {"list_quotas_terminal.txt", LISTED("2144047674163", "1572864")},
    {"list_quotas_old.txt", LISTED("1099511627776", "1048576")},
    {"set_quota.rb", "namespaces/billing request_number 5000/sec\n"
                     "namespaces/billing write_size 209715200/sec cluster\n"
                     "namespaces/sandbox request_size 2147483648000/day\n"
                     "tables/billing:invoices request_number 1200/sec\n"
                     "tables/billing:invoices read_size 1572864/sec\n"
                     "tables/default:click-stream.v2 write_capacity_unit 900/sec\n"
                     "users/etl_nightly request_number 300/sec\n"
                     "users/etl_nightly request_number 400/sec\n"
                     "users/etl_nightly read_size 10485760/sec\n"
                     "users/etl_nightly/tables/billing:invoices request_size 5120/min\n"
                     "users/etl_nightly/namespaces/sandbox request_number 10000/hour cluster\n"
                     "users/web-frontend write_number 750/sec\n"
                     "users/web-frontend write_size 512/sec\n"
                     "users/intern.kim request_number 10/day\n"
                     "users/ops_admin bypass on\n"
                     "servers/* request_number 30000/sec\n"
                     "servers/* write_number 20000/sec\n"
                     "exceed on\n"
                     "users/web-frontend write_size none\n"
                     "users/intern.kim none\n"},
};

static char *read_sample(size_t index)
{
    return folder_read(QUOTAD_SOURCE_DIR "/tests/samples", samples[index].name, NULL);
}

/* Frees text, and returns it with `to` in place of each `from`. */
static char *replace(char *text, const char *from, const char *to)
{
    char *result = NULL;
    size_t size = 0;
    FILE *out = test_allocated(open_memstream(&result, &size));
    const char *rest = text;

    for (const char *found = strstr(rest, from); found != NULL; found = strstr(rest, from)) {
        fprintf(out, "%.*s%s", (int)(found - rest), rest, to);
        rest = found + strlen(from);
    }
    fputs(rest, out);
    fclose(out);
    free(text);
    return result;
}

static void every_way_of_saving_means_the_same(void **state)
{
    static const struct {
        const char *why, *before, *after;
        const char *swaps[5]; /* from, to, from, to */
    } variants[] = {
        {"as it is", "", "", {NULL}},
        {"Notepad", "\xef\xbb\xbf", "", {"\n", "\r\n"}},
        {"CR alone", "", "", {"\n", "\r"}},
        {"CRLF converted twice", "", "\x1a", {"\n", "\r\r\n"}},
        {"double spacing", "\n\n", "", {"\n", "\n\n"}},
        {"trailing spaces added", "", "", {"\n", " \t\n"}},
        {"curly quotes", "", "", {" '", " ‘", "'", "’"}},
        {"curly double quotes", "", "", {" \"", " “", "\"", "”"}},
        {"Windows-1252 quotes", "", "", {" '", " \x91", "'", "\x92"}},
        {"no inset", "", "", {"\n ", "\n"}},
        {"no-break spaces", "", "", {" ", "\u00a0"}},
        {"zero-width spaces", "", "", {"_", "_\u200b", "\n", "\n\ufeff"}},
        {"Markdown fence", "```ruby\n", "```\n", {NULL}},
        {"Jira fence", "{code:title=quotas}\n", "{code}\n", {NULL}},
        {"indented", "    ", "", {"\n", "\n    "}},
        {"indented, then trimmed", "", "", {"\n", "\n\t"}},
        {"quoted in a mail", "> ", "", {"\n", "\n> "}},
        {"HTML", "<pre><code class=\"ruby\">", "</code></pre>", {">", "&gt;", "'", "&#39;"}},
        {"colours", "\x1b]0;title\a", "", {"=>", "\x1b[1;32m=>\x1b(B\x1b[m", "\n", "\x1b[K\n"}},
        {"prompts", "", "", {"\nset_", "\nTook 0.01 seconds\nhbase(main):007:0> set_"}},
    };

    (void)state;
    for (size_t sample = 0; sample < COUNT_OF(samples); sample++) {
        for (size_t i = 0; i < COUNT_OF(variants); i++) {
            char *text = read_sample(sample);
            for (const char *const *swap = variants[i].swaps; *swap != NULL; swap += 2)
                text = replace(text, swap[0], swap[1]);
            char *body = test_format("%s%s%s", variants[i].before, text, variants[i].after);
            heard_expect(variants[i].why, body, samples[sample].meaning);
            free(body);
            free(text);
        }
    }
}

static void trailing_spaces_may_be_stripped(void **state)
{
    (void)state;
    for (size_t sample = 0; sample < COUNT_OF(samples); sample++) {
        char *text = read_sample(sample);
        while (strstr(text, " \n") != NULL)
            text = replace(text, " \n", "\n");
        heard_expect("stripped", text, samples[sample].meaning);
        free(text);
    }
}

static void joined_lines_are_refused(void **state)
{
    (void)state;
    for (size_t sample = 0; sample < COUNT_OF(samples); sample++) {
        char *text = replace(read_sample(sample), "\n", "");
        heard_expect_refusal(text, 1, "--data-binary");
        free(text);
    }
}

/* The old listing is left out: its "voices" line holds only the end of a name, and nothing can show
 * that such a line is missing. */
static void a_lost_line_is_not_misread(void **state)
{
    (void)state;
    for (size_t sample = 0; sample < 2; sample++) {
        char *text = read_sample(sample);
        for (const char *line = text; *line != '\0'; line = strchr(line, '\n') + 1) {
            char *body = test_format("%.*s%s", (int)(line - text), text, strchr(line, '\n') + 1);
            struct heard heard = heard_from(text_of(body));
            if (heard.error[0] == '\0')
                assert_string_equal(heard.statements, samples[sample].meaning);
            heard_clear(&heard);
            free(body);
        }
        free(text);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_way_of_saving_means_the_same),
        cmocka_unit_test(trailing_spaces_may_be_stripped),
        cmocka_unit_test(joined_lines_are_refused),
        cmocka_unit_test(a_lost_line_is_not_misread),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
