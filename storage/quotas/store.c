#include "storage/quotas/store.h"

#include <assert.h>
#include <stdlib.h>

#include "storage/quotas/connection.h"

static enum quota_status allocate(const char *path, int busy_ms, struct store **out,
                                  struct quota_error *err)
{
    struct store *store = calloc(1, sizeof *store + strlen(path) + 1);

    *out = store;
    if (store == NULL)
        return quota_fail(err, QUOTA_NOMEM, "no memory to open %s", path);
    text_copy(store->path, text_of(path));
    store->db.path = store->path;
    store->db.busy_ms = busy_ms;
    return QUOTA_OK;
}

enum quota_status store_open(const char *path, int busy_ms, struct store **out,
                             struct quota_error *err)
{
    struct store *store = NULL;
    enum quota_status status = allocate(path, busy_ms, &store, err);

    *out = NULL;
    if (status == QUOTA_OK)
        status = connection_create(store, err);
    if (status == QUOTA_OK)
        *out = store;
    else
        store_close(store);
    return status;
}

enum quota_status store_open_reader(const struct store *writer, struct store **out,
                                    struct quota_error *err)
{
    enum quota_status status = allocate(writer->path, writer->db.busy_ms, out, err);

    if (status == QUOTA_OK)
        (*out)->writer = writer;
    return status;
}

void store_close(struct store *store)
{
    if (store == NULL)
        return;
    connection_close(store);
    free(store);
}

void store_stop_when(struct store *reader, bool (*is_abandoned)(void *context), void *context)
{
    assert(reader->writer != NULL);
    reader->db.is_abandoned = is_abandoned;
    reader->db.abandon_context = context;
}

enum quota_status store_read_begin(struct store *store, struct quota_error *err)
{
    assert(!store->reading && !store->changing);
    enum quota_status status = connection_ready(store, err);

    /* BEGIN alone would leave the snapshot to be taken by the first read. */
    if (status == QUOTA_OK)
        status = db_script(&store->db, "BEGIN; PRAGMA user_version", err);
    if (status == QUOTA_OK)
        store->reading = true;
    else
        connection_release(store);
    return status;
}

void store_read_end(struct store *store)
{
    if (store->reading)
        connection_release(store);
}
