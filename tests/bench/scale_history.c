/* What a day of history costs to write and to keep, and how fast a month is read. The archive is
 * filled in this process, since real checks would take as long as the days. */
#include <inttypes.h>
#include <sqlite3.h>
#include <stdio.h>
#include <time.h>

#include "quota/base/instant.h"
#include "storage/history/archive.h"
#include "tests/bench/scale.h"
#include "tests/support/folder.h"
#include "tests/support/rng.h"
#include "tests/support/wait.h"

/* INSTANCE_EPOCH, and 30 days later. */
#define START_SEC INT64_C(1893456000)
#define DAYS 30
#define END "2030-01-31T00:00:00Z"
#define SAVE_SEC (ARCHIVE_SAVE_MS / 1000)
#define MIB (1 << 20)

#define MOST_DAY_MIB 450
#define MOST_CORE_PERCENT 5
#define MOST_TENANT_MS 50
#define MOST_CSV_MS 2000
/* For ten times the tenants, with a fifth to spare for deeper trees. */
#define MOST_GROWTH 12

struct filling {
    const char *data;
    struct archive *archive;
    int tenants;
    struct rng rng;
    int64_t now_sec, saving_ns;
};

static const char *verdict(double figure, double most)
{
    return figure <= most ? "held" : "MISSED";
}

static int tenants_of(const struct scale *scale, enum size size)
{
    return scale_quotas(scale, size) / 10;
}

static bool has_no_quota(void *context, const struct text texts[LEVEL_COUNT], enum level level)
{
    (void)context, (void)texts, (void)level;
    return false;
}

static struct filling start_filling(int tenants)
{
    struct filling filling = {folder_create(), .tenants = tenants, .now_sec = START_SEC};
    struct archive_options options = {{1, tenants, .has_quota = has_no_quota},
                                      .max_bytes = INT64_C(2048) * MIB};
    struct quota_error err;

    assert_int_equal(archive_create(folder_path(filling.data, "history.db"), &options, START_SEC,
                                    &filling.archive, &err),
                     QUOTA_OK);
    return filling;
}

static int64_t cpu_ns(void)
{
    struct timespec now;

    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * NS_PER_SEC + now.tv_nsec;
}

/* In each stride every tenant does about ten reads of 1 KB and two writes a second. */
static void fill(struct filling *filling, int64_t until_sec, int64_t stride_sec)
{
    struct quota_error err;
    char name[16];

    while (filling->now_sec < until_sec) {
        for (int i = 0; i < filling->tenants; i++) {
            int64_t reads = rng_between(&filling->rng, 1, 20 * stride_sec);
            int64_t writes = rng_between(&filling->rng, 1, 4 * stride_sec);
            struct use_event event = {
                .now_ns = filling->now_sec * NS_PER_SEC,
                .work.amounts = {reads, writes, 0, 1000 * reads, 500 * writes, 2 * reads},
                .names = name,
                .lengths[LEVEL_USER] = (uint8_t)snprintf(name, sizeof name, "tenant%d", i)};

            totals_count(archive_totals(filling->archive), &event, 1);
        }
        filling->now_sec += stride_sec;
        filling->saving_ns -= cpu_ns();
        if (archive_save(filling->archive, filling->now_sec, false, &err) != QUOTA_OK)
            test_abort("%s", err.message);
        filling->saving_ns += cpu_ns();
    }
}

/* Every hour costs the same, so a few stand for the day. The day's own rows are then counted more
 * than once, which errs on the safe side. */
void scale_history_day(const struct scale *scale)
{
    int hours = scale_rounds(scale, 2);
    struct filling filling = start_filling(tenants_of(scale, SIZE_SMALL));
    const char *path = folder_path(filling.data, "history.db");

    printf("History of %d tenants who are active in every save, for %d h:\n", filling.tenants,
           hours);
    fill(&filling, START_SEC + hours * SEC_PER_HOUR, scale->is_quick ? SEC_PER_MINUTE : SAVE_SEC);
    archive_destroy(filling.archive);
    double mib = scale_file_bytes(path) / MIB * 24 / hours;
    double percent = 100 * (double)filling.saving_ns / (double)(hours * SEC_PER_HOUR * NS_PER_SEC);
    printf("%-6s  a day takes %.0f MiB; at most %d\n", verdict(mib, MOST_DAY_MIB), mib,
           MOST_DAY_MIB);
    printf("%-6s  writing takes %.2f%% of a core; at most %d%%\n",
           verdict(percent, MOST_CORE_PERCENT), percent, MOST_CORE_PERCENT);
    (void)remove(path);
}

static struct instance *serve(const struct scale *scale, const struct filling *filling)
{
    return scale_serve(scale, filling->data, WORDS("--manual-clock", END));
}

/* Filling by the hour leaves each hour its first minute. The other 59 are copied from that, since
 * saving two days of them would take minutes. They give the file its real size, and are not read.
 */
static void copy_minutes(const struct filling *filling)
{
    sqlite3 *db = NULL;

    assert_int_equal(sqlite3_open(folder_path(filling->data, "history.db"), &db), SQLITE_OK);
    for (int64_t sec = filling->now_sec - 2 * SEC_PER_DAY; sec < filling->now_sec; sec += 60) {
        if (sec % SEC_PER_HOUR == 0)
            continue;
        char *sql = test_format(
            "PRAGMA synchronous = OFF; BEGIN; "
            "INSERT INTO period (step, start_sec, end_sec, day) "
            "VALUES ('minute', %" PRId64 ", %" PRId64 ", date(%" PRId64 ", 'unixepoch')); "
            "INSERT INTO use SELECT ((SELECT max(id) FROM period) << 28) + key - (id << 28), "
            "reads / 60, writes / 60, read_bytes / 60, write_bytes / 60, handler_ms / 60, 0, "
            "peak_per_sec / 60 FROM period CROSS JOIN use "
            "ON key >= id << 28 AND key < (id + 1) << 28 "
            "WHERE step = 'minute' AND start_sec = %" PRId64 "; COMMIT",
            sec, sec + 60, sec, sec - sec % SEC_PER_HOUR);

        assert_int_equal(sqlite3_exec(db, sql, NULL, NULL, NULL), SQLITE_OK);
        /* Checks that name no server are also counted under the server `*`. */
        assert_int_equal(sqlite3_changes(db), filling->tenants + 1);
        free(sql);
    }
    sqlite3_close(db);
}

static struct samples time_reads(const struct scale *scale, struct instance *server,
                                 const char *query)
{
    char *path = test_format("/v1/history?from=2030-01-01&to=2030-02-01&%s", query);
    struct samples samples = {0};

    for (int round = 0; round < scale_rounds(scale, 3); round++) {
        int64_t began_ns = wait_now_ns();

        assert_contains(instance_get(server, path)->body, "tenant7");
        samples_add(&samples, (double)(wait_now_ns() - began_ns) / NS_PER_MS);
    }
    free(path);
    return samples;
}

static void print_read(const struct scale *scale, struct instance *server, const char *what,
                       const char *query, int most_ms)
{
    double ms = samples_median(time_reads(scale, server, query));

    printf("%-6s  %s takes %.1f ms; at most %d\n", verdict(ms, most_ms), what, ms, most_ms);
}

static void read_beside_a_month(const struct scale *scale)
{
    struct filling filling = start_filling(tenants_of(scale, SIZE_SMALL));
    int64_t end_sec = START_SEC + DAYS * SEC_PER_DAY;

    printf("Reading history beside %d days of %d tenants:\n", DAYS, filling.tenants);
    fill(&filling, end_sec - 2 * SEC_PER_DAY, scale->is_quick ? SEC_PER_DAY : SEC_PER_HOUR);
    fill(&filling, end_sec, SEC_PER_HOUR);
    archive_destroy(filling.archive);
    copy_minutes(&filling);
    struct instance *server = serve(scale, &filling);
    print_read(scale, server, "one tenant's month by day", "name=tenant7&step=day", MOST_TENANT_MS);
    print_read(scale, server, "one tenant's month by hour", "name=tenant7&step=hour&page_size=1000",
               MOST_TENANT_MS);
    print_read(scale, server, "everyone's CSV by month", "step=month&format=csv", MOST_CSV_MS);
    print_read(scale, server, "everyone's CSV by day", "step=day&format=csv", MOST_CSV_MS);
    scale_discard(server);
}

/* Only days are written here, since the hours of the larger would pass --history-mib. */
void scale_history_reads(const struct scale *scale)
{
    struct samples samples[SIZE_COUNT];

    read_beside_a_month(scale);
    for (enum size size = 0; size < SIZE_COUNT; size++) {
        struct filling filling = start_filling(tenants_of(scale, size));

        fill(&filling, START_SEC + DAYS * SEC_PER_DAY, SEC_PER_DAY);
        archive_destroy(filling.archive);
        struct instance *server = serve(scale, &filling);
        samples[size] = time_reads(scale, server, "step=month&format=csv");
        scale_discard(server);
    }
    samples_compare("the CSV for ten times the tenants", "ms", &samples[SIZE_LARGE],
                    &samples[SIZE_SMALL], MOST_GROWTH);
}
