/* The two cores of a benchmark: the first and the last that the program may use. */
#ifndef TESTS_BENCH_CORES_H
#define TESTS_BENCH_CORES_H

#include <stdbool.h>

enum core { CORE_LOAD, CORE_SERVER, CORE_COUNT };

/* Pins this thread, and so any program that it then starts. */
void cores_move_to(enum core core);

/* Lets a thread on the server's core use a second one too. With only two, that is the load's. */
void cores_add_another(void);

/* Lets no ordinary program interrupt this thread, which must then rest often, or undoes that.
 * Returns false if it is not allowed: it takes root, or `ulimit -r 1`. */
bool cores_keep_to_self(bool is_kept);

#endif
