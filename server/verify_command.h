/* quotad --verify: checks a data folder or a backup, changes nothing, and starts no server. */
#ifndef SERVER_VERIFY_COMMAND_H
#define SERVER_VERIFY_COMMAND_H

#include "server/options.h"

/* Prints what GET /v1/audit/verify would answer. Returns the exit status: 0 if that is ok, 1 if it
 * is not, and 2 if there is no answer. */
int verify_command_run(const struct options *options);

#endif
