#include "tests/scenarios/step.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "quota/base/instant.h"
#include "tests/scenarios/expectation.h"
#include "tests/scenarios/script.h"
#include "tests/support/folder.h"

#define CAPITALS "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define NAME_CHARACTERS CAPITALS "abcdefghijklmnopqrstuvwxyz0123456789_"

static int64_t duration_ms(const char *text)
{
    int64_t ms;
    struct quota_error err;
    if (instant_parse_duration(text_of(text), &ms, &err) != QUOTA_OK)
        test_abort("%s", err.message);
    return ms;
}

static void start_server(struct stage *stage)
{
    int64_t epoch_ms;
    struct quota_error err;
    assert_int_equal(instant_parse(text_of(INSTANCE_EPOCH), &epoch_ms, &err), QUOTA_OK);
    char now[INSTANT_SIZE];
    instant_format(epoch_ms + stage->elapsed_ms, now);

    const char *flags[2 + COUNT_OF(stage->flags)] = {"--manual-clock", now};
    memcpy(flags + 2, stage->flags, sizeof stage->flags);
    stage->server = instance_start(&(struct instance_options){.data = stage->data, .flags = flags});
    stage->client = client_open(stage->server->url);
}

/* Leaves the stage without a server, so that a failure while it stops does not free it twice. */
static struct instance *take_server(struct stage *stage)
{
    struct instance *server = stage->server;
    client_close(stage->client);
    stage->client = NULL;
    stage->reply = NULL;
    stage->server = NULL;
    return server;
}

static const struct client_reply *last_reply(const struct stage *stage)
{
    if (stage->reply == NULL)
        test_abort("there is no reply yet");
    return stage->reply;
}

/* body may be empty, or @FILE. */
static void request(struct stage *stage, const char *method, const char *path, const char *body)
{
    size_t length = strlen(body);
    char *file = body[0] == '@' ? folder_read(stage->folder, body + 1, &length) : NULL;
    client_send(stage->client, method, path, file != NULL ? file : body, length);
    free(file);
    stage->reply = client_receive(stage->client);

    int status = stage->reply->status;
    bool is_fine = status < 300 || (status == 429 && strcmp(path, "/v1/check") == 0);
    if (!is_fine && !stage->takes_any_status)
        test_abort("status %d: %.2000s", status, stage->reply->body);
}

static void run_set(struct stage *stage, char *words)
{
    char *path = test_format("/v1/quotas/%s", script_take_word(&words));
    char *body = test_format("{\"limits\":%s}", words);
    request(stage, "PUT", path, body);
    free(path);
    free(body);
}

static void run_check(struct stage *stage, char *words)
{
    request(stage, "POST", "/v1/check", words);
}

static void run_advance(struct stage *stage, char *words)
{
    stage->elapsed_ms += duration_ms(words);
    instance_advance(stage->server, duration_ms(words));
}

static void run_admits(struct stage *stage, char *words)
{
    int64_t wanted = script_integer(script_take_word(&words));
    if (!script_take_prefix(&words, "of "))
        test_abort("write: admits K of N [every TIME] BODY");
    int64_t count = script_integer(script_take_word(&words));
    char *gap = script_take_prefix(&words, "every ") ? script_take_word(&words) : NULL;

    stage->takes_any_status = false;
    int64_t passed = 0;
    for (int64_t i = 0; i < count; i++) {
        if (gap != NULL && i > 0)
            run_advance(stage, gap);
        run_check(stage, words);
        passed += stage->reply->status == 200;
    }
    if (passed != wanted)
        test_abort("%" PRId64 " passed", passed);
}

static void run_expect(struct stage *stage, char *words)
{
    expectation_require(stage->client, last_reply(stage), words);
}

static void run_header(struct stage *stage, char *words)
{
    const char *name = script_take_word(&words);
    client_add_header(stage->client, name, words);
}

static void run_save(struct stage *stage, char *words)
{
    const char *name = script_take_word(&words);
    json_t *value = expectation_field(last_reply(stage), words);
    if (value == NULL)
        test_abort("no %s in %.2000s", words, stage->reply->body);
    assert_int_equal(json_object_set_new(stage->saved, name, value), 0);
}

static void run_restart(struct stage *stage, char *words)
{
    if (script_take_prefix(&words, "after "))
        stage->elapsed_ms += duration_ms(words);
    else if (words[0] != '\0')
        test_abort("write: restart [after TIME]");
    step_end(stage);
    start_server(stage);
}

static const struct {
    const char *name;
    void (*run)(struct stage *stage, char *words);
} verbs[] = {
    {"set", run_set},         {"check", run_check},     {"admits", run_admits},
    {"advance", run_advance}, {"expect", run_expect},   {"header", run_header},
    {"save", run_save},       {"restart", run_restart},
};

static void dispatch(struct stage *stage, char *words)
{
    const char *verb = script_take_word(&words);
    for (size_t i = 0; i < COUNT_OF(verbs); i++) {
        if (strcmp(verb, verbs[i].name) == 0) {
            verbs[i].run(stage, words);
            return;
        }
    }
    if (verb[0] == '\0' || verb[strspn(verb, CAPITALS)] != '\0')
        test_abort("unknown line");
    const char *path = script_take_word(&words);
    request(stage, verb, path, words);
}

/* Returns line with each $NAME replaced. The caller frees it. */
static char *substitute(const json_t *saved, const char *line)
{
    char *result;
    size_t size;
    FILE *stream = test_allocated(open_memstream(&result, &size));
    while (*line != '\0') {
        size_t length = *line == '$' ? strspn(line + 1, NAME_CHARACTERS) : 0;
        if (length == 0) {
            fputc(*line++, stream);
            continue;
        }
        const json_t *value = json_object_getn(saved, line + 1, length);
        if (value == NULL)
            test_abort("nothing was saved as %.*s", (int)length, line + 1);
        char *text = expectation_text(value);
        fputs(text, stream);
        free(text);
        line += 1 + length;
    }
    assert_int_equal(fclose(stream), 0);
    return result;
}

void step_begin(struct stage *stage, const char *folder, const char *flags)
{
    *stage = (struct stage){.folder = folder,
                            .data = folder_create(),
                            .flag_text = test_format("%s", flags),
                            .saved = test_allocated(json_object())};
    char *rest = stage->flag_text;
    for (size_t count = 0; *rest != '\0'; count++) {
        if (count == STAGE_MAX_FLAGS)
            test_abort("more than %d words of flags", STAGE_MAX_FLAGS);
        stage->flags[count] = script_take_word(&rest);
        rest += strspn(rest, " ");
    }
    start_server(stage);
}

void step_run(struct stage *stage, const char *line, const char *next_line)
{
    static const char status_line[] = "expect status ";
    stage->takes_any_status =
        next_line != NULL && strncmp(next_line, status_line, strlen(status_line)) == 0;
    char *words = substitute(stage->saved, line);
    dispatch(stage, words);
    free(words);
}

void step_end(struct stage *stage)
{
    instance_stop(take_server(stage));
}

void step_clear(struct stage *stage)
{
    free(stage->flag_text);
    json_decref(stage->saved);
    if (stage->server != NULL)
        fprintf(stderr, "The server's log:\n%s", process_errors(stage->server->process));
    instance_kill(take_server(stage));
}
