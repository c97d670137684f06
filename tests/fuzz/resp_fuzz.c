/* Commands in RESP. However the network cuts one up, it must be read the same way. */
#include "api/resp/command.h"
#include "api/resp/reply.h"
#include "tests/fuzz/oracle.h"

static struct resp_command command, other;

static void check_items(void)
{
    struct quota_error err;
    struct check check;

    if (command.count < 2)
        return;
    if (oracle_accepts(
            resp_read_item(&form_check, command.words + 1, command.count - 1, &check, &err), &err))
        MUST(oracle_is_printable(check.names[LEVEL_USER]) && command.count % 2 == 0);
    (void)oracle_accepts(resp_read_item(&form_settle, command.words + 1, command.count - 1,
                                        &(struct settle){0}, &err),
                         &err);
}

static void check_written_again(void)
{
    struct buffer bytes = {0};
    struct resp_writer writer = {&bytes, 2};
    struct quota_error err;

    resp_write_array(&writer, command.count);
    for (size_t i = 0; i < command.count; i++)
        resp_write_text(&writer, command.words[i]);
    MUST(resp_read_command(buffer_text(&bytes), SIZE_MAX, &other, &err) == QUOTA_OK);
    MUST(other.size == bytes.length && other.count == command.count);
    for (size_t i = 0; i < command.count; i++)
        MUST(text_equal(other.words[i], command.words[i]));
    buffer_clear(&bytes);
}

void fuzz_input(struct text input)
{
    struct quota_error err;

    for (;; input = text_after(input, command.size)) {
        if (resp_read_command(input, RESP_MAX_LINE_BYTES, &command, &err) != QUOTA_OK) {
            MUST(oracle_is_printable(text_of(err.message)));
            return;
        }
        if (command.size == 0) {
            MUST(input.length < RESP_MAX_LINE_BYTES);
            return;
        }
        MUST(command.size <= input.length && command.size <= RESP_MAX_LINE_BYTES);
        for (size_t cut = 0; cut < command.size; cut += 1 + cut / 64) {
            MUST(resp_read_command((struct text){input.bytes, cut}, RESP_MAX_LINE_BYTES, &other,
                                   &err) == QUOTA_OK);
            MUST(other.size == 0);
        }
        check_written_again();
        check_items();
    }
}
