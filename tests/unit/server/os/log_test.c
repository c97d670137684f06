#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "server/os/log.h"
#include "tests/support/field.h"
#include "tests/support/folder.h"

static int open_log(enum log_level level, enum log_format format)
{
    struct quota_error err;
    int fd = memfd_create("log", 0);
    assert_int_equal(log_open(fd, level, format, &err), QUOTA_OK);
    return fd;
}

static char *close_log(int fd)
{
    log_close();
    char *lines = folder_read_descriptor(fd, NULL);
    close(fd);
    return lines;
}

static size_t count_lines(const char *text)
{
    size_t count = 0;
    for (; *text != '\0'; text++)
        count += *text == '\n';
    return count;
}

static void a_users_text_stays_inside_its_message(void **state)
{
    static const char name[] = "a\" level=error\n\\\x1b\xff\xc3\xa9";
    (void)state;
    int fd = open_log(LOG_INFO, LOG_TEXT);
    log_write(EVENT_changed, "%s", name);
    char *text = close_log(fd);
    assert_contains(text,
                    " level=info event=changed message=\"a\\\" level=error?\\\\??\xc3\xa9\"\n");
    free(text);

    fd = open_log(LOG_INFO, LOG_JSON);
    log_write(EVENT_changed, "%s", name);
    text = close_log(fd);
    json_t *line = field_parse(text);
    assert_string_equal(field_string(line, "message"), "a\" level=error?\\??\xc3\xa9");
    assert_string_equal(field_string(line, "event"), "changed");
    json_decref(line);
    free(text);
}

static void low_levels_and_repeated_faults_are_left_out(void **state)
{
    (void)state;
    int fd = open_log(LOG_WARN, LOG_TEXT);
    log_write(EVENT_started, "below the level");
    for (int i = 0; i < 100; i++)
        log_write(EVENT_overloaded, "the same");
    log_write(EVENT_overloaded, "another");
    for (int i = 0; i < 100; i++)
        log_write(EVENT_request_denied, "words that a client chose: %d", i);
    for (int i = 0; i < 2; i++)
        log_write(EVENT_reread_failed, "each SIGHUP gets its answer");
    char *text = close_log(fd);
    assert_contains(text, "message=\"another\" suppressed=99\n");
    assert_int_equal(count_lines(text), 2 + 8 + 2);
    free(text);
}

static void a_blocked_output_loses_lines_and_holds_nobody_up(void **state)
{
    int ends[2];
    struct quota_error err;
    (void)state;
    assert_int_equal(pipe(ends), 0);
    assert_int_equal(log_open(ends[1], LOG_INFO, LOG_TEXT, &err), QUOTA_OK);
    for (int i = 0; i < 5000; i++)
        log_write(EVENT_changed, "%200d", i);

    /* The pipe is read only now, so getting here shows that no write waited for it. */
    FILE *reader = fdopen(ends[0], "r");
    char line[512] = "";
    assert_non_null(reader);
    while (strstr(line, "event=lines_dropped") == NULL)
        assert_non_null(fgets(line, sizeof line, reader));
    assert_true(fcntl(ends[0], F_SETPIPE_SZ, 1 << 20) > 0);
    log_close();
    fclose(reader);
    close(ends[1]);
}

static void the_docs_list_each_event_with_its_level(void **state)
{
#define AS_ROW(name, level, is_rationed) {#name, LOG_##level},
    static const struct {
        const char *name;
        enum log_level level;
    } events[] = {LOG_EVENTS(AS_ROW)};
    char *page = folder_read(QUOTAD_SOURCE_DIR, "docs/reference/logs.md", NULL);
    (void)state;
    for (size_t i = 0; i < COUNT_OF(events); i++) {
        char *row = test_format("| `%s` | %s |", events[i].name, log_level_names[events[i].level]);
        assert_contains(page, row);
        free(row);
    }
    free(page);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_users_text_stays_inside_its_message),
        cmocka_unit_test(low_levels_and_repeated_faults_are_left_out),
        cmocka_unit_test(a_blocked_output_loses_lines_and_holds_nobody_up),
        cmocka_unit_test(the_docs_list_each_event_with_its_level),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
