/* Every command of RESP. Besides quotad's own, there are those that Redis clients send by
 * themselves: as they connect, to test a pooled connection, and around a pipeline. */
#ifndef SERVER_RESP_COMMANDS_H
#define SERVER_RESP_COMMANDS_H

#include "server/resp/session.h"

#define RESP_CHECK "QUOTA.CHECK"

/* Runs, queues or refuses a command, and writes its reply. Checks are gathered by the frontend, so
 * one comes here only in a transaction, or when it has no arguments. */
void resp_run_command(struct resp_session *session, struct text as_sent,
                      const struct resp_command *command);

/* Writes the error for any admission but ADMISSION_GRANTED. */
void resp_deny(struct resp_session *session, enum admission admission,
               const struct quota_error *why);

void resp_end_transaction(struct resp_session *session);

#endif
