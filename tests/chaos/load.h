/* Steady writes and checks on one node, each from a thread of its own. A write that is redirected
 * is not sent on, so only a node that takes itself for the primary can acknowledge one. */
#ifndef TESTS_CHAOS_LOAD_H
#define TESTS_CHAOS_LOAD_H

#include <pthread.h>
#include <stdatomic.h>

#include "tests/support/fleet.h"

#define LOAD_MAX_WRITES 200000

/* The write with the number N creates the subject users/ID-N. */
struct load_write {
    int64_t number, revision;
};

struct load {
    const char *id;
    struct client *writer_client, *checker_client;
    pthread_t writer, checker;
    atomic_bool is_stopping;

    /* It is odd while the node is dead or stopping, and a check that overlaps that may fail. */
    _Atomic int64_t life;
    _Atomic int64_t checks, failed_checks;
    _Atomic int64_t unclear_refusals; /* writes that failed without saying whether they may stand */

    _Atomic int64_t last_sent_ms, last_acknowledged_ms; /* of the latest acknowledged write */
    _Atomic size_t count;
    struct load_write acknowledged[LOAD_MAX_WRITES];
};

/* Takes a zeroed load. The node must be up, and must hold the user `steady` to 1,000,000 a second.
 */
void load_start(struct load *load, const struct member *member);

void load_stop(struct load *load);

#endif
