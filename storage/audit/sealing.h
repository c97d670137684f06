/* The steps of sealing, for the parts of storage/ that have a write transaction open. */
#ifndef STORAGE_AUDIT_SEALING_H
#define STORAGE_AUDIT_SEALING_H

#include "storage/sqlite/db.h"

/* Whether the seals end where the trail does. A snapshot is enough for this one. */
enum quota_status sealing_is_done(struct db *db, bool *out, struct quota_error *err);

/* Seals the entries that other programs have added since the last seal, after noting what is amiss
 * with them and correcting what the tables do not back. */
enum quota_status sealing_admit_edits(struct db *db, struct quota_error *err);

/* The same, and it also records whatever was edited without leaving an entry. */
enum quota_status sealing_admit_all(struct db *db, struct quota_error *err);

/* Seals the entries that this transaction has added, of its own or from the primary. */
enum quota_status sealing_extend(struct db *db, struct quota_error *err);

#endif
