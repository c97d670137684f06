#include "storage/audit/blocks.h"

#include <pthread.h>

#include "storage/quotas/store.h"

/* Enough for 8 million entries. Past that, blocks share slots and are read again. */
#define KNOWN_BLOCKS 8192

static struct block known[KNOWN_BLOCKS];
static pthread_mutex_t known_mutex = PTHREAD_MUTEX_INITIALIZER;

#define ANY_SUBJECT "SELECT id FROM quota_audit WHERE ?1 IS NULL AND "
#define ONE_SUBJECT \
    "SELECT id FROM quota_audit INDEXED BY quota_audit_by_subject WHERE subject = ?1 AND "

/* By whether there is a subject, then by whether the order is descending. */
static const char *const next_id_sql[2][2] = {
    {ANY_SUBJECT "id > ?2 ORDER BY id", ANY_SUBJECT "id < ?2 ORDER BY id DESC"},
    {ONE_SUBJECT "id > ?2 ORDER BY id", ONE_SUBJECT "id < ?2 ORDER BY id DESC"},
};

static enum quota_status show(struct db *db, struct block block, blocks_visit_fn *visit,
                              void *context, struct quota_error *err)
{
    struct block *slot = &known[block.after_id / BLOCK_ENTRIES % KNOWN_BLOCKS];

    TRY(db_integer(db, "SELECT stamp FROM quota_audit WHERE id = ?", DB_ARGS(DB_INT(block.last_id)),
                   &block.stamp, err));
    if (block.stamp == 0)
        return visit(context, &block, err);

    pthread_mutex_lock(&known_mutex);
    if (slot->last_id == block.last_id && slot->stamp == block.stamp)
        block = *slot;
    pthread_mutex_unlock(&known_mutex);
    TRY(visit(context, &block, err));
    pthread_mutex_lock(&known_mutex);
    *slot = block;
    pthread_mutex_unlock(&known_mutex);
    return QUOTA_OK;
}

enum quota_status blocks_walk(struct db *db, const char *subject, int64_t from_id, bool descending,
                              blocks_visit_fn *visit, void *context, struct quota_error *err)
{
    for (;;) {
        int64_t id = 0;
        TRY(db_integer(db, next_id_sql[subject != NULL][descending],
                       DB_ARGS(db_string(subject), DB_INT(from_id)), &id, err));
        if (id <= 0)
            return QUOTA_OK;

        struct block block = {.after_id = (id - 1) / BLOCK_ENTRIES * BLOCK_ENTRIES};
        if (__builtin_add_overflow(block.after_id, BLOCK_ENTRIES, &block.last_id))
            block.last_id = INT64_MAX;
        enum quota_status status = show(db, block, visit, context, err);
        if (status != QUOTA_OK)
            return status == STORE_STOP ? QUOTA_OK : status;
        from_id = descending ? block.after_id + 1 : block.last_id;
    }
}
