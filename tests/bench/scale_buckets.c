/* The resident memory that live buckets under a default add, with all that saving them takes. */
#include <sqlite3.h>
#include <stdio.h>

#include "tests/bench/scale.h"
#include "tests/support/folder.h"
#include "tests/support/wait.h"

#define MOST_BYTES 200

static int64_t number_in(const char *path, const char *sql)
{
    sqlite3 *db = NULL;
    sqlite3_stmt *query = NULL;
    sqlite3_open_v2(path, &db, SQLITE_OPEN_READONLY, NULL);
    sqlite3_prepare_v2(db, sql, -1, &query, NULL);
    int64_t number = sqlite3_step(query) == SQLITE_ROW ? sqlite3_column_int64(query, 0) : -1;
    sqlite3_finalize(query);
    sqlite3_close(db);
    return number;
}

static int64_t saved_balances(const char *path)
{
    wait_ms(500); /* counting competes with the save */
    return number_in(path, "SELECT count(*) FROM balance");
}

/* The file's own size would leave out the pages that are still in its log. */
static double saved_bytes(const char *path)
{
    return (double)(number_in(path, "PRAGMA page_count") * number_in(path, "PRAGMA page_size"));
}

static void measure(const struct scale *scale, enum size size, int buckets)
{
    /* These users have no quota of their own, and nor will their one table and namespace. */
    int quotas = scale_quotas(scale, size);
    struct workload users = {
        .subjects = {buckets, 1, 1}, .check_count = (size_t)buckets, .first_user = buckets};
    struct instance *server = scale_serve(scale, scale_copy_table(scale, size), NULL);
    const char *usage = folder_path(server->data, "usage.db");

    instance_set(server, "users/*", "{\"request_number\":\"10/day\"}");
    client_expect(server->client, 204, "DELETE", "/v1/quotas/namespaces/ns0?cascade=true", NULL);
    int64_t before_kib = process_figure(server->process, "VmRSS");
    scale_touch_users(server, &users);
    WAIT_WITHIN(SCALE_PATIENCE_MS, scale->is_quick || saved_balances(usage) == buckets);
    double bytes = (double)(process_figure(server->process, "VmRSS") - before_kib) * 1024 / buckets;
    assert_int_equal(instance_metric(server, "quotad_buckets"), buckets);

    printf("%-6s  at %7d quotas: %.0f bytes each; at most %d. usage.db has %.0f bytes for each\n",
           bytes <= MOST_BYTES ? "held" : "MISSED", quotas, bytes, MOST_BYTES,
           saved_bytes(usage) / buckets);
    scale_discard(server);
}

void scale_buckets(const struct scale *scale)
{
    int buckets = scale_quotas(scale, SIZE_LARGE);
    printf("Resident memory for %d live buckets under a default:\n", buckets);
    for (enum size size = 0; size < SIZE_COUNT; size++)
        measure(scale, size, buckets);
}
