/* Callers that act at whole milliseconds of a real server's manual clock. */
#ifndef TESTS_SYSTEM_SIMULATION_H
#define TESTS_SYSTEM_SIMULATION_H

#include "tests/support/instance.h"
#include "tests/support/rng.h"

struct simulation {
    struct instance *server;
    struct rng rng;
    int64_t now_ms;
    json_t *batch; /* the items for the next call */
};

/* Starts a server with one quota. The seed is fixed, since the docs give the figures. */
struct simulation simulation_start(const char *subject, const char *limits);
void simulation_stop(struct simulation *simulation);

void simulation_advance_to(struct simulation *simulation, int64_t ms);

/* Adds an item to the batch, and takes its reference. */
void simulation_add(struct simulation *simulation, json_t *item);

/* Posts the batch and empties it. The answers last until the next call; NULL if it was empty. */
const json_t *simulation_send(struct simulation *simulation, const char *path);

/* Prints a table row of figures, and requires that page of the manual to have it. */
void simulation_report_row(const char *path, const char *row);

/* The same for docs/guide/protection.md. */
PRINTF_LIKE(1) void simulation_report(const char *format, ...);

#endif
