/* Runs the `console` blocks of the docs: each `$ command` must succeed and print what follows it.
 *
 * A page is one bash script with a server of its own, in a folder that has its `quotad-data`.
 * The server is on the manual clock, which `sleep SECONDS` moves. If the page has a `tokens` block,
 * that is its tokens file. */
#include <glob.h>
#include <stdio.h>

#include "quota/base/text.h"
#include "tests/support/folder.h"
#include "tests/support/instance.h"
#include "tests/support/shell.h"

#define ADDRESS "localhost:8420"
#define MAX_STEPS 200
/* Printed after each command, to tell its output from the next one's. */
#define SEPARATOR "\036"

static const char prelude[] = "set -eo pipefail\n"
                              "sleep() { curl -fsS -o /dev/null " ADDRESS
                              "/v1/clock -d \"{\\\"advance_ms\\\":${1}000}\"; }\n";

struct step {
    struct text command, output;
};

static struct text take_line(const char **at)
{
    struct text line = {*at, strcspn(*at, "\n")};
    *at += line.length + ((*at)[line.length] == '\n');
    return line;
}

static void extend(struct text *text, struct text line)
{
    text->length = (size_t)(line.bytes + line.length - text->bytes);
}

/* A command goes on after a backslash, or inside single quotes. */
static bool goes_on(struct text command)
{
    size_t quotes = 0;
    for (size_t i = 0; i < command.length; i++)
        quotes += command.bytes[i] == '\'';
    return quotes % 2 == 1 || command.bytes[command.length - 1] == '\\';
}

static size_t read_steps(const char *page, struct step steps[MAX_STEPS])
{
    size_t count = 0;
    bool in_block = false;
    for (const char *at = page; *at != '\0';) {
        struct text line = take_line(&at);
        if (text_starts_with(line, "```")) {
            in_block = text_is_word(line, "```console");
        } else if (in_block && text_starts_with(line, "$ ")) {
            assert_true(count < MAX_STEPS);
            struct text command = text_after(line, 2);
            while (goes_on(command) && *at != '\0')
                extend(&command, take_line(&at));
            steps[count++] = (struct step){command, {at, 0}};
        } else if (in_block) {
            assert_true(count > 0);
            extend(&steps[count - 1].output, line);
        }
    }
    return count;
}

static void write_for_port(FILE *script, struct text text, int port)
{
    for (size_t at; (at = text_find(text, ADDRESS)) < text.length;) {
        fprintf(script, "%.*slocalhost:%d", (int)at, text.bytes, port);
        text = text_after(text, at + strlen(ADDRESS));
    }
    fprintf(script, "%.*s\n", (int)text.length, text.bytes);
}

/* Gives the variable that names the page's tokens file, or NULL. The caller frees it. */
static char *write_tokens(const char *folder, const char *page)
{
    struct text rest = text_of(page);
    (void)text_take_until(&rest, "```tokens\n");
    struct text block = text_take_until(&rest, "```");
    if (block.length == 0)
        return NULL;
    return test_format("QUOTAD_TOKENS=%s",
                       folder_write_bytes(folder, "tokens", block.bytes, block.length));
}

static void run_steps(const char *path, const char *page, const struct step *steps, size_t count)
{
    const char *folder = folder_create();
    char *tokens = write_tokens(folder, page);
    struct instance *server =
        instance_start(&(struct instance_options){.data = folder_path(folder, "quotad-data"),
                                                  .flags = WORDS("--manual-clock", INSTANCE_EPOCH),
                                                  .environment = WORDS(tokens)});
    free(tokens);
    FILE *script = test_allocated(fopen(folder_path(folder, "page.sh"), "w"));
    write_for_port(script, text_of(prelude), server->port);
    for (size_t i = 0; i < count; i++) {
        write_for_port(script, steps[i].command, server->port);
        fputs("printf '" SEPARATOR "'\n", script);
    }
    assert_int_equal(fclose(script), 0);

    struct shell_result result =
        shell_run("cd '%s' && ln -s '%s/tests' tests && bash page.sh", folder, QUOTAD_SOURCE_DIR);
    const char *at = result.output;
    for (size_t i = 0; i < count; i++) {
        struct text got = {at, strcspn(at, SEPARATOR)};
        if (at[got.length] == '\0' || !text_equal(text_trim(got), text_trim(steps[i].output)))
            test_abort("%s: $ %.*s\nprinted:\n%.*s\n%s", path, (int)steps[i].command.length,
                       steps[i].command.bytes, (int)got.length, got.bytes, result.errors);
        at += got.length + 1;
    }
    instance_stop(server);
}

static void every_page_does_what_it_shows(void **state)
{
    glob_t pages;
    size_t total = 0;
    (void)state;
    assert_int_equal(glob(QUOTAD_SOURCE_DIR "/{README.md,docs/*/*.md}", GLOB_BRACE, NULL, &pages),
                     0);
    for (size_t i = 0; i < pages.gl_pathc; i++) {
        struct step steps[MAX_STEPS];
        char *page = folder_read("", pages.gl_pathv[i], NULL);
        size_t count = read_steps(page, steps);
        if (count > 0)
            run_steps(pages.gl_pathv[i], page, steps, count);
        total += count;
        free(page);
    }
    globfree(&pages);
    assert_true(total > 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_page_does_what_it_shows)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
