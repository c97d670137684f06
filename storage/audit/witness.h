/* The file audit.head, which remembers the trail's head outside quota.db. So a restore or a cut is
 * noticed also when it was made while the server was stopped. It is one line: the seal, and then
 * the entry's id, revision and stamp. */
#ifndef STORAGE_AUDIT_WITNESS_H
#define STORAGE_AUDIT_WITNESS_H

#include "storage/audit/seal.h"

#define WITNESS_FILE "audit.head"

/* A file that is missing or makes no sense gives CHAIN_START, which every trail passes. */
struct chain_head witness_read(const char *path);

/* Replaces the file whole, and says whether it could. It does not wait for the disk: a crash leaves
 * an earlier head or none, and so no false alarm. */
bool witness_write(const char *path, const struct chain_head *head);

#endif
