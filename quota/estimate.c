#include "quota/estimate.h"

#include <stdlib.h>

#include "quota/state.h"

#define UNLEARNED (-1)

static const int64_t first_guess[WORK_KINDS] = {
    [WORK_READS] = 100, [WORK_WRITES] = 100, [WORK_SCANS] = 1000};

struct estimate {
    struct entry entry;
    struct list by_use;
    int64_t bytes[WORK_KINDS];
};

uint64_t estimate_key(const struct name_keys *keys)
{
    return table_mix(table_mix(0, keys->hashes[LEVEL_USER]), keys->hashes[LEVEL_TABLE]);
}

static int64_t saturate(int64_t bytes)
{
    return bytes < QUOTA_MAX ? bytes : QUOTA_MAX;
}

static int64_t bytes_for(const struct estimate *estimate, const struct work *work, int kind)
{
    bool is_learned = estimate != NULL && estimate->bytes[kind] != UNLEARNED;
    int64_t each = is_learned ? estimate->bytes[kind] : first_guess[kind];
    int64_t bytes;
    return __builtin_mul_overflow(work->amounts[kind], each, &bytes) ? QUOTA_MAX : saturate(bytes);
}

void estimate_fill(struct engine *engine, uint64_t key, bool is_use, struct work *work)
{
    int64_t *amounts = work->amounts;
    const struct table *all = &engine->estimates.all;
    /* Even an empty table's slots would take room in the cache. */
    struct estimate *estimate = all->count > 0 ? (struct estimate *)table_find(all, key) : NULL;

    if (estimate != NULL && is_use)
        list_move_last(&engine->estimates.by_use, &estimate->by_use);
    if (amounts[WORK_READ_BYTES] == WORK_UNSTATED)
        amounts[WORK_READ_BYTES] =
            saturate(bytes_for(estimate, work, WORK_READS) + bytes_for(estimate, work, WORK_SCANS));
    if (amounts[WORK_WRITE_BYTES] == WORK_UNSTATED)
        amounts[WORK_WRITE_BYTES] = bytes_for(estimate, work, WORK_WRITES);
}

static struct estimate *add(struct engine *engine, uint64_t key)
{
    struct estimates *estimates = &engine->estimates;
    struct estimate *estimate;

    if ((int64_t)estimates->all.count < engine->options.max_estimates) {
        estimate = malloc(sizeof *estimate);
        if (estimate == NULL)
            return NULL;
        list_init(&estimate->by_use);
    } else {
        engine->metrics.estimate_overflows_total++;
        if (list_is_empty(&estimates->by_use))
            return NULL;
        estimate = OWNER_OF(estimates->by_use.next, struct estimate, by_use);
        table_remove(&estimates->all, &estimate->entry);
    }
    for (int kind = 0; kind < WORK_KINDS; kind++)
        estimate->bytes[kind] = UNLEARNED;
    table_insert(&estimates->all, &estimate->entry, key);
    return estimate;
}

static void learn(struct engine *engine, uint64_t key, int kind, int64_t operations, int64_t bytes)
{
    if (operations == 0 || bytes == WORK_UNSTATED)
        return;
    struct estimate *estimate = (struct estimate *)table_find(&engine->estimates.all, key);
    if (estimate == NULL)
        estimate = add(engine, key);
    if (estimate == NULL)
        return;

    int64_t seen = bytes / operations;
    int64_t *known = &estimate->bytes[kind];
    *known = *known == UNLEARNED ? seen : *known + (seen - *known) / 4;
    list_move_last(&engine->estimates.by_use, &estimate->by_use);
}

void estimate_learn(struct engine *engine, uint64_t key, const struct settle *settle,
                    const struct work *actual)
{
    const int64_t *done = actual->amounts;
    learn(engine, key, WORK_WRITES, done[WORK_WRITES], settle->amounts[WORK_WRITE_BYTES]);
    if (done[WORK_SCANS] == 0)
        learn(engine, key, WORK_READS, done[WORK_READS], settle->amounts[WORK_READ_BYTES]);
    else if (done[WORK_READS] == 0)
        learn(engine, key, WORK_SCANS, done[WORK_SCANS], settle->amounts[WORK_READ_BYTES]);
}
