/* Import, start-up and memory: the cost of one quota in the large table, against the small. */
#include <signal.h>
#include <stdio.h>

#include "quota/base/instant.h"
#include "tests/bench/errand.h"
#include "tests/bench/scale.h"
#include "tests/support/folder.h"
#include "tests/support/wait.h"

#define IMPORT_ROUNDS 3
#define IMPORT_MOST_TIMES 2
/* A shared host's speed drifts by tens of percent within seconds, so imports take short turns. */
#define TURN_MS 50
#define START_ROUNDS 9
/* A virtual machine may keep freed memory from its host for 2 s. Without a rest, the small table
 * would get the large one's pages for nothing, while the large one paid the host for its own. */
#define REST_MS 3000

/* For each quota. */
struct times {
    struct samples wall_us, cpu_us;
};

static void times_add(struct times *times, int64_t wall_ns, int64_t cpu_ns, int quotas)
{
    samples_add(&times->wall_us, (double)wall_ns / 1e3 / quotas);
    samples_add(&times->cpu_us, (double)cpu_ns / 1e3 / quotas);
}

struct cost {
    int64_t wall_ns, cpu_ns;
};

/* Returns whether the import has ended. */
static bool take_turn(struct instance *server, struct errand *import, struct cost *cost)
{
    int64_t began_ns = wait_now_ns(), began_cpu_ns = process_cpu_ns(server->process);
    bool has_ended = false;

    process_signal(server->process, SIGCONT);
    while (!has_ended && wait_now_ns() - began_ns < TURN_MS * NS_PER_MS)
        has_ended = errand_step(import);
    process_signal(server->process, SIGSTOP);
    cost->wall_ns += wait_now_ns() - began_ns;
    cost->cpu_ns += process_cpu_ns(server->process) - began_cpu_ns;
    return has_ended;
}

static void time_imports(struct instance *servers[SIZE_COUNT], char *bodies[SIZE_COUNT],
                         struct cost costs[SIZE_COUNT])
{
    struct errand *imports[SIZE_COUNT];
    bool has_ended[SIZE_COUNT] = {0};

    for (enum size size = 0; size < SIZE_COUNT; size++) {
        imports[size] = errand_create(servers[size]->url, "/v1/import", bodies[size]);
        process_signal(servers[size]->process, SIGSTOP);
    }
    for (int turn = 0; !has_ended[SIZE_SMALL] || !has_ended[SIZE_LARGE]; turn++) {
        int size = turn % SIZE_COUNT;
        has_ended[size] = has_ended[size] || take_turn(servers[size], imports[size], &costs[size]);
    }
    for (enum size size = 0; size < SIZE_COUNT; size++) {
        process_signal(servers[size]->process, SIGCONT);
        errand_destroy(imports[size]);
    }
}

typedef char *piece_fn(const struct workload *workload, int piece, int pieces);

/* The large table comes in pieces, and each takes turns with a whole small table. */
static void import_both(const struct scale *scale, piece_fn *cut, struct times times[SIZE_COUNT])
{
    int large = scale_quotas(scale, SIZE_LARGE), small = scale_quotas(scale, SIZE_SMALL);
    struct workload large_table = scale_workload(scale, SIZE_LARGE);
    struct workload small_table = scale_workload(scale, SIZE_SMALL);
    struct instance *servers[SIZE_COUNT] = {[SIZE_LARGE] = scale_serve(scale, NULL, NULL)};
    char *bodies[SIZE_COUNT] = {[SIZE_SMALL] = cut(&small_table, 0, 1)};
    struct cost costs[SIZE_COUNT] = {0};

    for (int piece = 0; piece < SCALE_FACTOR; piece++) {
        bodies[SIZE_LARGE] = cut(&large_table, piece, SCALE_FACTOR);
        servers[SIZE_SMALL] = scale_serve(scale, NULL, NULL);
        time_imports(servers, bodies, costs);
        assert_int_equal(instance_metric(servers[SIZE_SMALL], "quotad_quotas"), small);
        scale_discard(servers[SIZE_SMALL]);
        free(bodies[SIZE_LARGE]);
    }
    assert_int_equal(instance_metric(servers[SIZE_LARGE], "quotad_quotas"), large);
    scale_discard(servers[SIZE_LARGE]);
    free(bodies[SIZE_SMALL]);
    for (enum size size = 0; size < SIZE_COUNT; size++)
        times_add(&times[size], costs[size].wall_ns, costs[size].cpu_ns, large);
}

static void compare_imports(const struct scale *scale, piece_fn *cut, const char *how)
{
    struct times times[SIZE_COUNT] = {0};
    for (int round = 0; round < scale_rounds(scale, IMPORT_ROUNDS); round++)
        import_both(scale, cut, times);
    printf("For each quota, at %d against %d, %s:\n", scale_quotas(scale, SIZE_LARGE),
           scale_quotas(scale, SIZE_SMALL), how);
    samples_compare("import", "us", &times[SIZE_LARGE].wall_us, &times[SIZE_SMALL].wall_us,
                    IMPORT_MOST_TIMES);
    samples_compare("import, CPU", "us", &times[SIZE_LARGE].cpu_us, &times[SIZE_SMALL].cpu_us,
                    IMPORT_MOST_TIMES);
}

void scale_import(const struct scale *scale)
{
    compare_imports(scale, workload_export_sorted_piece, "in an export's order");
}

void scale_import_mixed(const struct scale *scale)
{
    compare_imports(scale, workload_export_scattered_piece, "in pieces that interleave");
}

struct starts {
    const char *data;
    struct times times;
    struct samples resident_bytes, file_bytes;
};

static void start_once(const struct scale *scale, int quotas, struct starts *starts)
{
    if (!scale->is_quick)
        wait_ms(REST_MS);
    int64_t began_ns = wait_now_ns();
    struct instance *server = scale_launch(scale, starts->data, NULL);
    times_add(&starts->times, wait_now_ns() - began_ns, process_cpu_ns(server->process), quotas);
    assert_int_equal(instance_metric(server, "quotad_quotas"), quotas);
    samples_add(&starts->resident_bytes,
                (double)process_figure(server->process, "VmRSS") * 1024 / quotas);
    instance_stop(server);
    samples_add(&starts->file_bytes,
                scale_file_bytes(folder_path(starts->data, "quota.db")) / quotas);
}

void scale_start(const struct scale *scale)
{
    struct starts small = {.data = scale_copy_table(scale, SIZE_SMALL)};
    struct starts large = {.data = scale_copy_table(scale, SIZE_LARGE)};

    for (int round = 0; round < scale_rounds(scale, START_ROUNDS); round++) {
        start_once(scale, scale_quotas(scale, SIZE_SMALL), &small);
        start_once(scale, scale_quotas(scale, SIZE_LARGE), &large);
    }
    printf("For each quota, at %d against %d:\n", scale_quotas(scale, SIZE_LARGE),
           scale_quotas(scale, SIZE_SMALL));
    samples_compare("start-up", "us", &large.times.wall_us, &small.times.wall_us, 1);
    samples_compare("start-up, CPU", "us", &large.times.cpu_us, &small.times.cpu_us, 1);
    samples_compare("resident memory", "bytes", &large.resident_bytes, &small.resident_bytes, 1);
    printf("        quota.db has %.0f bytes a quota, against %.0f\n",
           samples_median(large.file_bytes), samples_median(small.file_bytes));
}
