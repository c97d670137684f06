/* A descriptor that polls as readable from a ring until it is hushed. Any thread may ring it. */
#ifndef SERVER_OS_BELL_H
#define SERVER_OS_BELL_H

#include "quota/base/status.h"

/* The caller closes *out, which is -1 after a failure. */
enum quota_status bell_open(int *out, struct quota_error *err);

void bell_ring(int bell);
void bell_hush(int bell);

#endif
