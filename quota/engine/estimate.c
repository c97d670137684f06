#include "quota/engine/estimate.h"

#include <stdlib.h>

#include "quota/base/bounds.h"

/* Without this, one huge scan would set what a user's checks are charged for good. */
#define REMEMBERED_NS (3600 * NS_PER_SEC)

static const int64_t first_guess[WORK_KINDS] = {
    [WORK_READS] = 100, [WORK_WRITES] = 100, [WORK_SCANS] = 1000};

struct estimate {
    struct entry entry;
    struct list by_use;
    struct {
        int64_t bytes, forgotten_ns;
    } sizes[WORK_KINDS];
    struct entry user_entry; /* its hash is set even if another stands for the user */
    struct list of_same_user;
};

bool estimates_init(struct estimates *estimates)
{
    list_init(&estimates->by_use);
    return table_init(&estimates->all) && table_init(&estimates->by_user);
}

void estimates_destroy(struct estimates *estimates)
{
    estimates->by_user.count = 0; /* its items are those of the other table */
    table_destroy(&estimates->by_user, NULL);
    table_destroy(&estimates->all, free);
}

static uint64_t hash_of(struct estimate_key key)
{
    return table_mix(table_mix(0, key.user), key.table);
}

static struct estimate *find(const struct estimates *estimates, struct estimate_key key)
{
    /* Even an empty table's slots would take room in the cache. */
    if (estimates->all.count == 0)
        return NULL;
    return (struct estimate *)table_find(&estimates->all, hash_of(key));
}

static struct estimate *find_any_of(const struct estimates *estimates, uint64_t user)
{
    struct entry *entry = table_find(&estimates->by_user, user);
    return entry != NULL ? OWNER_OF(entry, struct estimate, user_entry) : NULL;
}

static bool knows(const struct estimates *estimates, const struct estimate *estimate, int kind)
{
    return estimate != NULL && estimates->now->ns < estimate->sizes[kind].forgotten_ns;
}

static int64_t bytes_for(const struct estimates *estimates, const struct estimate *estimate,
                         const struct work *work, int kind)
{
    int64_t each =
        knows(estimates, estimate, kind) ? estimate->sizes[kind].bytes : first_guess[kind];
    int64_t bytes;
    return __builtin_mul_overflow(work->amounts[kind], each, &bytes) ? QUOTA_MAX
                                                                     : lesser(bytes, QUOTA_MAX);
}

void estimate_fill(struct estimates *estimates, struct estimate_key key, bool is_use,
                   struct work *work)
{
    int64_t *amounts = work->amounts;
    struct estimate *estimate = find(estimates, key);

    if (estimate != NULL && is_use)
        list_move_last(&estimates->by_use, &estimate->by_use);
    if (amounts[WORK_READ_BYTES] == WORK_UNSTATED)
        amounts[WORK_READ_BYTES] = lesser(bytes_for(estimates, estimate, work, WORK_READS) +
                                              bytes_for(estimates, estimate, work, WORK_SCANS),
                                          QUOTA_MAX);
    if (amounts[WORK_WRITE_BYTES] == WORK_UNSTATED)
        amounts[WORK_WRITE_BYTES] = bytes_for(estimates, estimate, work, WORK_WRITES);
}

static void drop(struct estimates *estimates, struct estimate *estimate)
{
    uint64_t user = estimate->user_entry.hash;
    if (find_any_of(estimates, user) == estimate) {
        struct estimate *heir =
            OWNER_OF(estimate->of_same_user.next, struct estimate, of_same_user);
        table_remove(&estimates->by_user, &estimate->user_entry);
        if (heir != estimate)
            table_insert(&estimates->by_user, &heir->user_entry, user);
    }
    list_remove(&estimate->of_same_user);
    list_remove(&estimate->by_use);
    table_remove(&estimates->all, &estimate->entry);
    free(estimate);
}

static struct estimate *add(struct estimates *estimates, struct estimate_key key)
{
    if ((int64_t)estimates->all.count >= estimates->max_count) {
        estimates->metrics->estimate_overflows_total++;
        if (list_is_empty(&estimates->by_use))
            return NULL;
        drop(estimates, OWNER_OF(estimates->by_use.next, struct estimate, by_use));
    }
    struct estimate *estimate = malloc(sizeof *estimate);
    if (estimate == NULL)
        return NULL;
    *estimate = (struct estimate){.user_entry.hash = key.user};
    list_init(&estimate->by_use);
    list_init(&estimate->of_same_user);
    table_insert(&estimates->all, &estimate->entry, hash_of(key));

    struct estimate *sibling = find_any_of(estimates, key.user);
    if (sibling != NULL)
        list_move_last(&sibling->of_same_user, &estimate->of_same_user);
    else
        table_insert(&estimates->by_user, &estimate->user_entry, key.user);
    return estimate;
}

static void learn(struct estimates *estimates, struct estimate_key key, int kind,
                  int64_t operations, int64_t bytes)
{
    if (operations == 0 || bytes == WORK_UNSTATED)
        return;
    struct estimate *estimate = find(estimates, key);
    if (estimate == NULL)
        estimate = add(estimates, key);
    if (estimate == NULL)
        return;

    int64_t seen = bytes / operations;
    int64_t *known = &estimate->sizes[kind].bytes;
    *known = knows(estimates, estimate, kind) ? *known + (seen - *known) / 4 : seen;
    estimate->sizes[kind].forgotten_ns = estimates->now->ns + REMEMBERED_NS;
    list_move_last(&estimates->by_use, &estimate->by_use);
}

void estimate_learn(struct estimates *estimates, struct estimate_key key,
                    const struct settle *settle, const struct work *actual)
{
    const int64_t *done = actual->amounts;
    learn(estimates, key, WORK_WRITES, done[WORK_WRITES], settle->amounts[WORK_WRITE_BYTES]);
    if (done[WORK_SCANS] == 0)
        learn(estimates, key, WORK_READS, done[WORK_READS], settle->amounts[WORK_READ_BYTES]);
    else if (done[WORK_READS] == 0)
        learn(estimates, key, WORK_SCANS, done[WORK_SCANS], settle->amounts[WORK_READ_BYTES]);
}

void estimates_forget(struct estimates *estimates, struct estimate_key key)
{
    struct estimate *estimate;
    while ((estimate = key.table != 0 ? find(estimates, key) : find_any_of(estimates, key.user)))
        drop(estimates, estimate);
}
