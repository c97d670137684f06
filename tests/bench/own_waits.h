/* The latencies that the server answers for. A spell lasts while any request is unanswered, and is
 * left out if the server or the load was kept off its core: by another program, by the kernel's
 * threads, or by a virtual machine's host. One in which the server slept is left out too, so this
 * explains a p99 and does not replace it. */
#ifndef TESTS_BENCH_OWN_WAITS_H
#define TESTS_BENCH_OWN_WAITS_H

#include "tests/bench/figures.h"

#define OWN_WAITS_MOST_LOST_US 200
#define OWN_WAITS_MOST_HELD 4096

/* The clocks as a reply came. The load spins, so it uses all the CPU time that it is given. */
struct reading {
    int64_t now_ns, server_cpu_ns, load_cpu_ns;
};

/* Zeroed, it is ready. */
struct own_waits {
    struct reading before, last; /* the last reply before the spell, and its own last */
    int64_t began_ns;
    bool is_open;
    size_t count;
    struct {
        struct histogram *latencies;
        int64_t ns;
    } held[OWN_WAITS_MOST_HELD];
};

/* Takes each reply; `latencies` may be NULL. A spell's latencies are added, or not, at the reply
 * after its last, since a running thread's CPU time shows late. */
void own_waits_take(struct own_waits *waits, struct reading reading, int64_t due_ns, bool is_last,
                    struct histogram *latencies);

#endif
