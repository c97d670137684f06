#include "tests/support/instance.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "tests/support/field.h"
#include "tests/support/folder.h"
#include "tests/support/wait.h"

#define MAX_ARGUMENTS 64
#define READY "listening on "

struct command {
    const char *words[MAX_ARGUMENTS + 1];
    size_t count;
};

static void append(struct command *command, const char *const *words)
{
    for (; words != NULL && *words != NULL; words++) {
        if (command->count == MAX_ARGUMENTS)
            test_abort("more than %d arguments", MAX_ARGUMENTS);
        command->words[command->count++] = *words;
    }
}

static struct instance_options with_defaults(const struct instance_options *given)
{
    struct instance_options options = given != NULL ? *given : (struct instance_options){0};
    if (options.data == NULL)
        options.data = folder_create();
    if (options.listen == NULL)
        options.listen = "127.0.0.1:0";
    if (options.program == NULL)
        options.program = QUOTAD_BINARY;
    return options;
}

struct process *instance_spawn(const struct instance_options *options)
{
    struct instance_options all = with_defaults(options);
    struct command command = {0};
    append(&command, all.wrapper);
    append(&command, WORDS(all.program, "--data", all.data, "--listen", all.listen));
    append(&command, all.flags);
    return process_start(command.words, all.environment);
}

static char *await_url(struct process *process)
{
    WAIT_UNTIL(strchr(process_output(process), '\n') != NULL || !process_is_running(process));
    const char *output = process_output(process);
    if (strncmp(output, READY, strlen(READY)) != 0)
        test_abort("quotad did not start:\n%s%s", output, process_errors(process));
    output += strlen(READY);
    return test_format("%.*s", (int)strcspn(output, "\n"), output);
}

struct instance *instance_start(const struct instance_options *options)
{
    struct instance_options all = with_defaults(options);
    struct instance *instance = test_allocated(calloc(1, sizeof *instance));
    instance->data = all.data;
    instance->process = instance_spawn(&all);
    instance->url = await_url(instance->process);

    bool is_unix = strncmp(all.listen, "unix:", strlen("unix:")) == 0;
    const char *colon = strrchr(instance->url, ':');
    if (!is_unix && colon != NULL)
        instance->port = (int)strtol(colon + 1, NULL, 10);
    if (strncmp(instance->url, "https", strlen("https")) != 0) {
        instance->client = client_open(is_unix ? all.listen : instance->url);
        client_use_token(instance->client, all.token);
    }
    return instance;
}

const char *instance_endpoint(struct instance *instance, const char *scheme)
{
    static char endpoint[256];

    process_await(instance->process, scheme);
    const char *found = strstr(process_output(instance->process), scheme);
    assert_non_null(found);
    found += strlen(scheme);
    snprintf(endpoint, sizeof endpoint, "%.*s", (int)strcspn(found, "\n"), found);
    return endpoint;
}

struct process *instance_detach(struct instance *instance)
{
    struct process *process = instance->process;
    client_close(instance->client);
    free(instance->url);
    free(instance);
    return process;
}

void instance_stop(struct instance *instance)
{
    process_stop(instance_detach(instance));
}

void instance_kill(struct instance *instance)
{
    if (instance != NULL)
        process_free(instance_detach(instance));
}

const struct client_reply *instance_set(struct instance *instance, const char *subject,
                                        const char *limits)
{
    char *path = test_format("/v1/quotas/%s", subject);
    char *body = test_format("{\"limits\":%s}", limits);
    const struct client_reply *reply = client_expect(instance->client, 200, "PUT", path, body);
    free(path);
    free(body);
    return reply;
}

const struct client_reply *instance_check(struct instance *instance, const char *body)
{
    const struct client_reply *reply = client_call(instance->client, "POST", "/v1/check", body);
    if (reply->status != 200 && reply->status != 429)
        test_abort("a check got %d: %s", reply->status, reply->body);
    return reply;
}

const struct client_reply *instance_get(struct instance *instance, const char *path)
{
    return client_expect(instance->client, 200, "GET", path, NULL);
}

void instance_advance(struct instance *instance, int64_t ms)
{
    char body[64];
    snprintf(body, sizeof body, "{\"advance_ms\":%" PRId64 "}", ms);
    const struct client_reply *reply = client_call(instance->client, "POST", "/v1/clock", body);
    if (reply->status >= 300)
        test_abort("the clock answered %d: %s", reply->status, reply->body);
}

int64_t instance_metric(struct instance *instance, const char *series)
{
    char *label = test_format("\n%s ", series);
    const char *line = strstr(instance_get(instance, "/metrics")->body, label);
    if (line == NULL)
        test_abort("there is no metric %s", series);
    int64_t value = strtoll(line + strlen(label), NULL, 10);
    free(label);
    return value;
}

int64_t instance_revision(struct instance *instance)
{
    return field_integer(instance_get(instance, "/v1/status")->json, "revision");
}
