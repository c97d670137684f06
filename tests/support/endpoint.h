/* Where a local server listens: `127.0.0.1:PORT`, `[::1]:PORT` or `unix:PATH`, with or without a
 * leading `http://`. */
#ifndef TESTS_SUPPORT_ENDPOINT_H
#define TESTS_SUPPORT_ENDPOINT_H

#include <stdbool.h>

/* Returns a blocking socket whose sends and receives give up after WAIT_PATIENCE_MS, or -1. */
int endpoint_connect(const char *endpoint);

bool endpoint_accepts(const char *endpoint);

/* What a Host header for it holds. */
const char *endpoint_host(const char *endpoint);

/* A loopback port that is this test's until it ends, for programs that cannot pick their own. */
int endpoint_reserve_port(void);

#endif
