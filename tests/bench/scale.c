#include "tests/bench/scale.h"

#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tests/bench/cores.h"
#include "tests/support/field.h"
#include "tests/support/folder.h"
#include "tests/support/shell.h"
#include "tests/support/wait.h"

#define SECONDS_A_DAY 86400
#define ARRAY_CHECKS 50
#define TOUCH_CONNECTIONS 8

int scale_quotas(const struct scale *scale, enum size size)
{
    return scale->small_quotas * (size == SIZE_LARGE ? SCALE_FACTOR : 1);
}

int scale_rounds(const struct scale *scale, int usual)
{
    return scale->rounds > 0 ? scale->rounds : usual;
}

struct workload scale_workload(const struct scale *scale, enum size size)
{
    int quotas = scale_quotas(scale, size);
    return (struct workload){
        .subjects = {quotas / 100 * 90, quotas / 100 * 9, quotas / 100},
        .rates = {{1000, SECONDS_A_DAY}, {100000, 1}, {100000, 1}},
        .check_count = (size_t)quotas / 100 * 90,
        .gap = size == SIZE_SMALL ? SCALE_FACTOR - 1 : 0,
    };
}

struct instance *scale_launch(const struct scale *scale, const char *data, const char *const *flags)
{
    if (!scale->is_quick)
        cores_move_to(CORE_SERVER);
    struct instance *server = instance_start(&(struct instance_options){
        .data = data, .flags = flags, .environment = WORDS("QUOTAD_THREADS=1")});
    if (!scale->is_quick)
        cores_move_to(CORE_LOAD);
    /* A connection that has yet to ask anything would be cut off during a long measurement. */
    instance_get(server, "/readyz");
    return server;
}

struct instance *scale_serve(const struct scale *scale, const char *data, const char *const *flags)
{
    struct instance *server = scale_launch(scale, data, flags);
    if (data != NULL)
        WAIT_WITHIN(SCALE_PATIENCE_MS,
                    json_is_true(field_find(instance_get(server, "/v1/status")->json, "audit.ok")));
    return server;
}

static void import_table(const struct scale *scale, enum size size, const char *file)
{
    struct workload workload = scale_workload(scale, size);
    struct instance *server = scale_serve(scale, NULL, NULL);
    const char *data = server->data;
    for (int piece = 0; piece < SCALE_FACTOR; piece++) {
        char *quotas = workload_export_piece(&workload, piece, SCALE_FACTOR);
        client_expect(server->client, 200, "POST", "/v1/import", quotas);
        free(quotas);
    }
    instance_stop(server);
    shell_output("mv '%s/quota.db' '%s'", data, file);
}

const char *scale_copy_table(const struct scale *scale, enum size size)
{
    char *file = test_format("%s/%d.db", scale->tables, scale_quotas(scale, size));
    if (access(file, F_OK) != 0)
        import_table(scale, size, file);

    /* Left to the kernel, the copy would be written out during a measurement. */
    const char *data = folder_create();
    shell_output("cp '%s' '%s/quota.db' && sync '%s/quota.db'", file, data, data);
    free(file);
    return data;
}

void scale_discard(struct instance *server)
{
    const char *data = server->data;
    instance_kill(server);
    shell_output("rm -f '%s'/*.db*", data);
}

void scale_touch_users(struct instance *server, const struct workload *workload)
{
    int users = workload->subjects[TIER_USER];
    struct load *load = load_create(workload, &protocol_quotad, ARRAY_CHECKS, "");
    struct stretch once_each = {TOUCH_CONNECTIONS, SCALE_PATIENCE_MS, users};
    struct tally tally = load_run(load, server->url, once_each);
    assert_int_equal(tally.verdicts.admitted, users);
    load_destroy(load);
}

double scale_file_bytes(const char *path)
{
    struct stat file;
    assert_int_equal(stat(path, &file), 0);
    return (double)file.st_size;
}

void samples_add(struct samples *samples, double value)
{
    assert_true(samples->count < SCALE_MAX_ROUNDS);
    samples->values[samples->count++] = value;
}

double samples_median(struct samples samples)
{
    return spread_of(samples.values, samples.count).median;
}

void samples_compare(const char *what, const char *unit, const struct samples *samples,
                     const struct samples *base, double bound)
{
    struct samples ratios = {0};
    for (size_t i = 0; i < samples->count; i++)
        samples_add(&ratios, samples->values[i] / base->values[i]);
    struct spread ratio = spread_of(ratios.values, ratios.count);
    const char *verdict = ratio.median <= bound ? "held" : "MISSED";
    printf("%-6s  %-28s %8.2f against %8.2f %-5s %6.3f x (quartiles %.3f - %.3f)",
           bound == NO_TARGET ? "" : verdict, what, samples_median(*samples), samples_median(*base),
           unit, ratio.median, ratio.low, ratio.high);
    if (bound != NO_TARGET)
        printf("; at most %g", bound);
    putchar('\n');
}
