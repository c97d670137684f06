#include "tests/system/simulation.h"

#include <string.h>

#include "tests/support/folder.h"

struct simulation simulation_start(const char *subject, const char *limits)
{
    struct simulation simulation = {
        .server = instance_start(
            &(struct instance_options){.flags = WORDS("--manual-clock", INSTANCE_EPOCH)}),
        .rng = {1},
        .batch = test_allocated(json_array()),
    };
    instance_set(simulation.server, subject, limits);
    return simulation;
}

void simulation_stop(struct simulation *simulation)
{
    json_decref(simulation->batch);
    instance_stop(simulation->server);
}

void simulation_advance_to(struct simulation *simulation, int64_t ms)
{
    if (ms > simulation->now_ms)
        instance_advance(simulation->server, ms - simulation->now_ms);
    simulation->now_ms = ms;
}

void simulation_add(struct simulation *simulation, json_t *item)
{
    assert_int_equal(json_array_append_new(simulation->batch, item), 0);
}

const json_t *simulation_send(struct simulation *simulation, const char *path)
{
    if (json_array_size(simulation->batch) == 0)
        return NULL;
    char *body = test_allocated(json_dumps(simulation->batch, JSON_COMPACT));
    const json_t *answers =
        client_expect(simulation->server->client, 200, "POST", path, body)->json;
    free(body);
    json_array_clear(simulation->batch);
    return answers;
}

void simulation_report_row(const char *path, const char *row)
{
    char *page = folder_read(QUOTAD_SOURCE_DIR, path, NULL);
    print_message("%s\n", row);
    if (strstr(page, row) == NULL)
        test_abort("%s lacks that row", path);
    free(page);
}

void simulation_report(const char *format, ...)
{
    va_list values;
    va_start(values, format);
    char *row = test_format_list(format, values);
    va_end(values);
    simulation_report_row("docs/guide/protection.md", row);
    free(row);
}
