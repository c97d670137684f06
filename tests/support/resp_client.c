#include "tests/support/resp_client.h"

#include <errno.h>
#include <stdio.h>
#include <sys/socket.h>

#include "quota/base/text.h"
#include "tests/support/endpoint.h"

struct resp_client {
    FILE *input;
    char *shown;
};

struct resp_client *resp_open(const char *endpoint)
{
    struct resp_client *client = test_allocated(calloc(1, sizeof *client));
    int fd = endpoint_connect(endpoint);
    if (fd < 0)
        test_abort("cannot connect to %s", endpoint);
    client->input = test_allocated(fdopen(fd, "r"));
    return client;
}

void resp_close(struct resp_client *client)
{
    fclose(client->input);
    free(client->shown);
    free(client);
}

int resp_socket(const struct resp_client *client)
{
    return fileno(client->input);
}

char *resp_encode(const char *commands)
{
    char *bytes = NULL;
    size_t size = 0;
    FILE *out = test_allocated(open_memstream(&bytes, &size));

    for (const char *at = commands; *at != '\0';) {
        struct text command = {at, strcspn(at, "|")};
        size_t count = 1;
        at += command.length + (at[command.length] == '|');
        for (size_t i = 0; i < command.length; i++)
            count += command.bytes[i] == ' ';
        fprintf(out, "*%zu\r\n", count);
        while (count-- > 0) {
            struct text word = text_take_until(&command, " ");
            fprintf(out, "$%zu\r\n%.*s\r\n", word.length, (int)word.length, word.bytes);
        }
    }
    assert_int_equal(fclose(out), 0);
    return bytes;
}

bool resp_send_raw(struct resp_client *client, const char *bytes)
{
    size_t length = strlen(bytes);
    return send(resp_socket(client), bytes, length, MSG_NOSIGNAL) == (ssize_t)length;
}

bool resp_send(struct resp_client *client, const char *commands)
{
    char *bytes = resp_encode(commands);
    bool is_sent = resp_send_raw(client, bytes);
    free(bytes);
    return is_sent;
}

static void show_value(FILE *input, FILE *out)
{
    char line[2048];

    if (fgets(line, sizeof line, input) == NULL) {
        if (ferror(input) && errno == EAGAIN)
            test_abort("no reply came");
        fputs("(closed)", out);
        return;
    }
    assert_true(text_ends_with(text_of(line), "\r\n"));
    line[strlen(line) - 2] = '\0';
    long count = strtol(line + 1, NULL, 10);
    if (line[0] == '*' || line[0] == '%') {
        fputc(line[0] == '*' ? '[' : '{', out);
        for (long i = 0; i < (line[0] == '*' ? count : 2 * count); i++) {
            fputs(i > 0 ? "," : "", out);
            show_value(input, out);
        }
        fputc(line[0] == '*' ? ']' : '}', out);
    } else if (line[0] == '$' && count >= 0) {
        while (count-- > 0)
            fputc(fgetc(input), out);
        assert_string_equal(fgets(line, sizeof line, input), "\r\n");
    } else if (line[0] == '$' || line[0] == '_') {
        fputs(line[0] == '$' ? "nil" : "null", out);
    } else {
        assert_non_null(strchr("+-:", line[0]));
        fputs(line + (line[0] != '-'), out);
    }
}

const char *resp_receive(struct resp_client *client)
{
    size_t size = 0;

    free(client->shown);
    FILE *out = test_allocated(open_memstream(&client->shown, &size));
    show_value(client->input, out);
    assert_int_equal(fclose(out), 0);
    return client->shown;
}

const char *resp_call(struct resp_client *client, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    char *command = test_format_list(format, values);
    va_end(values);
    (void)resp_send(client, command);
    free(command);
    return resp_receive(client);
}
