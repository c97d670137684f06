/* The manual's links resolve. tests/packaging/run checks the installed copies in the same way. */
#include "tests/support/folder.h"
#include "tests/support/shell.h"
#include "tests/support/test.h"

#define CHECK_LINKS "python3 '" QUOTAD_SOURCE_DIR "/tests/packaging/links.py' "

static void every_link_and_anchor_resolves(void **state)
{
    (void)state;
    shell_output(CHECK_LINKS "'%s'", QUOTAD_SOURCE_DIR);
}

static void each_kind_of_broken_link_is_named(void **state)
{
    (void)state;
    const char *folder = folder_create();
    folder_write(folder, "README.md", "# Top\n[a](docs/gone.md) [b](#nowhere) [c](main.c)\n");
    struct shell_result result = shell_run(
        "cd '%s' && mkdir docs && touch main.c docs/orphan.md && " CHECK_LINKS ".", folder);
    assert_int_equal(result.status, 1);
    assert_contains(result.errors, "docs/gone.md is not in the manual");
    assert_contains(result.errors, "#nowhere names no heading");
    assert_contains(result.errors, "main.c is not in the manual");
    assert_contains(result.errors, "orphan.md: the README does not link to it");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_link_and_anchor_resolves),
        cmocka_unit_test(each_kind_of_broken_link_is_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
