/* One write through the API, and one edit made in SQL, against the same on an empty table. */
#include <sqlite3.h>
#include <stdio.h>
#include <unistd.h>

#include "quota/base/instant.h"
#include "tests/bench/scale.h"
#include "tests/bench/thread_clock.h"
#include "tests/support/folder.h"
#include "tests/support/rng.h"
#include "tests/support/wait.h"

#define ROUNDS 15
#define WRITES_A_ROUND 20
#define MOST_TIMES 2

enum way { WAY_API, WAY_SQL, WAY_COUNT };

struct table {
    struct instance *server;
    int quotas;
    int numbers; /* that the names of users are spread over */
    int writer_clock;
    sqlite3 *editor;
    int64_t revision;
    struct samples wall_us[WAY_COUNT], cpu_us[WAY_COUNT];
};

struct cost {
    int64_t wall_ns, cpu_ns;
};

static void write_by_api(struct table *table, const char *user, bool adds, struct cost *cost)
{
    char *path = test_format("/v1/quotas/users/%s", user);
    int64_t began_ns = wait_now_ns();
    if (adds)
        client_expect(table->server->client, 200, "PUT", path,
                      "{\"limits\":{\"request_number\":\"5/min\"}}");
    else
        client_expect(table->server->client, 204, "DELETE", path, NULL);
    cost->wall_ns += wait_now_ns() - began_ns;
    table->revision++;
    free(path);
}

/* The wait for the refresh is not timed, since that is set by --refresh. Its work is counted. */
static void write_in_sql(struct table *table, const char *user, bool adds, struct cost *cost)
{
    char *sql = adds ? test_format("INSERT INTO quota(user, type, amount, per) "
                                   "VALUES ('%s', 'request_number', 5, 'min')",
                                   user)
                     : test_format("DELETE FROM quota WHERE user = '%s'", user);
    int64_t began_ns = wait_now_ns(), began_cpu_ns = thread_clock_own_ns();
    if (sqlite3_exec(table->editor, sql, NULL, NULL, NULL) != SQLITE_OK)
        test_abort("%s: %s", sql, sqlite3_errmsg(table->editor));
    cost->cpu_ns += thread_clock_own_ns() - began_cpu_ns;
    cost->wall_ns += wait_now_ns() - began_ns;
    table->revision++;
    WAIT_UNTIL(instance_revision(table->server) == table->revision);
    free(sql);
}

/* Each quota is added between others, at random, and then deleted, so the table keeps its size. */
static void play_round(struct table *table, enum way way, struct rng rng)
{
    struct cost cost = {0};
    int64_t began_cpu_ns = thread_clock_ns(table->writer_clock);

    for (int i = 0; i < WRITES_A_ROUND / 2; i++) {
        char *user = test_format("user%db", (int)rng_below(&rng, (uint64_t)table->numbers));
        (way == WAY_API ? write_by_api : write_in_sql)(table, user, true, &cost);
        (way == WAY_API ? write_by_api : write_in_sql)(table, user, false, &cost);
        free(user);
    }
    cost.cpu_ns += thread_clock_ns(table->writer_clock) - began_cpu_ns;
    assert_int_equal(instance_revision(table->server), table->revision);
    samples_add(&table->wall_us[way], (double)cost.wall_ns / 1e3 / WRITES_A_ROUND);
    samples_add(&table->cpu_us[way], (double)cost.cpu_ns / 1e3 / WRITES_A_ROUND);
}

static void open_table(const struct scale *scale, const char *data, int quotas, struct table *table)
{
    *table = (struct table){.server = scale_serve(scale, data, WORDS("--refresh", "10ms")),
                            .quotas = quotas,
                            .numbers = scale_workload(scale, SIZE_LARGE).subjects[TIER_USER]};
    table->writer_clock = thread_clock_open(table->server->process, "writer");
    table->revision = instance_revision(table->server);
    assert_int_equal(sqlite3_open(folder_path(table->server->data, "quota.db"), &table->editor),
                     SQLITE_OK);
    sqlite3_busy_timeout(table->editor, WAIT_PATIENCE_MS);
}

static void close_table(struct table *table)
{
    assert_int_equal(instance_metric(table->server, "quotad_quotas"), table->quotas);
    sqlite3_close(table->editor);
    close(table->writer_clock);
    scale_discard(table->server);
}

static void compare(const struct table *table, const struct table *empty)
{
    static const char *const rows[WAY_COUNT][2] = {
        {"a write, until its reply", "a write, CPU"},
        {"an SQL edit, until stored", "an SQL edit, CPU"},
    };

    printf("At %d quotas, against none:\n", table->quotas);
    for (enum way way = 0; way < WAY_COUNT; way++) {
        samples_compare(rows[way][0], "us", &table->wall_us[way], &empty->wall_us[way], MOST_TIMES);
        samples_compare(rows[way][1], "us", &table->cpu_us[way], &empty->cpu_us[way], MOST_TIMES);
    }
}

void scale_writes(const struct scale *scale)
{
    struct table tables[SIZE_COUNT + 1], *empty = &tables[SIZE_COUNT];
    struct rng rng = {1};

    for (enum size size = 0; size < SIZE_COUNT; size++)
        open_table(scale, scale_copy_table(scale, size), scale_quotas(scale, size), &tables[size]);
    open_table(scale, NULL, 0, empty);

    for (int round = 0; round < scale_rounds(scale, ROUNDS); round++) {
        for (enum way way = 0; way < WAY_COUNT; way++) {
            int order[COUNT_OF(tables)];
            rng_shuffle(&rng, order, COUNT_OF(order));
            for (size_t i = 0; i < COUNT_OF(order); i++)
                play_round(&tables[order[i]], way, (struct rng){rng_next(&rng)});
        }
    }
    for (enum size size = 0; size < SIZE_COUNT; size++)
        compare(&tables[size], empty);
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        close_table(&tables[i]);
}
