/* A descriptor that polls as readable from when it is signalled until it is cleared. Any thread
 * may signal it. */
#ifndef SERVER_OS_WAKEUP_H
#define SERVER_OS_WAKEUP_H

#include "quota/base/status.h"

/* The caller closes *out, which is -1 after a failure. */
enum quota_status wakeup_open(int *out, struct quota_error *err);

void wakeup_signal(int wakeup);
void wakeup_clear(int wakeup);

#endif
