/* Moves the large table to another server by the commands in docs/guide/operations.md, as they
 * stand there. */
#include <stdio.h>

#include "tests/bench/scale.h"
#include "tests/support/folder.h"
#include "tests/support/shell.h"
#include "tests/support/wait.h"

#define BLOCK_START "```sh\n"

static char *documented_commands(void)
{
    char *page = folder_read(QUOTAD_SOURCE_DIR, "docs/guide/operations.md", NULL);
    const char *section = strstr(page, "\n## Moving ");
    assert_non_null(section);
    const char *start = strstr(section, BLOCK_START);
    assert_non_null(start);
    start += strlen(BLOCK_START);
    char *commands = test_format("%.*s", (int)strcspn(start, "`"), start);
    free(page);
    return commands;
}

void scale_move(const struct scale *scale)
{
    struct instance *old = scale_serve(scale, scale_copy_table(scale, SIZE_LARGE), NULL);
    struct instance *new = scale_serve(scale, NULL, NULL);
    const char *folder = folder_create();
    client_expect(old->client, 200, "PATCH", "/v1/settings", "{\"enforcement\":\"observe\"}");

    /* The quick table must come in several pieces too. */
    char *commands = documented_commands();
    char *piece_size = strstr(commands, "32M");
    assert_non_null(piece_size);
    if (scale->is_quick)
        piece_size[2] = 'K';
    char *script = test_format("cd '%s'; OLD=%s NEW=%s\n%s", folder, old->url, new->url, commands);

    int64_t began_ms = wait_now_ms();
    struct process *shell = process_start(WORDS("bash", "-eo", "pipefail", "-c", script), NULL);
    if (process_wait_within(shell, SCALE_PATIENCE_MS) != 0)
        test_abort("the move failed: %s%s", process_output(shell), process_errors(shell));
    double seconds = (double)(wait_now_ms() - began_ms) / 1e3;

    assert_int_equal(instance_metric(new, "quotad_quotas"), scale_quotas(scale, SIZE_LARGE));
    assert_true(instance_metric(new, "quotad_revision") > 2);
    shell_output("cmp <(curl -fsS %s/v1/export) <(curl -fsS %s/v1/export)", old->url, new->url);
    printf("Moving %d quotas took %.0f s, and the two servers' exports are the same.\n"
           "The new server's resident memory peaked at %d MiB.\n",
           scale_quotas(scale, SIZE_LARGE), seconds,
           (int)(process_figure(new->process, "VmHWM") / 1024));

    process_free(shell);
    free(script);
    free(commands);
    scale_discard(new);
    scale_discard(old);
}
