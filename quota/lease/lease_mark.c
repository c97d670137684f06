#include "quota/lease/lease_mark.h"

#include <stdlib.h>

#include "quota/base/bounds.h"

/* A counter takes a mark with the first order after it. One that has had no order for this long has
 * refilled and expired, unless it needs over a month to refill. */
#define MARK_LASTS_US (32 * period_ns(PERIOD_DAY) / NS_PER_US)

/* A limit's mark is known by its hash alone. A refill's is filed under its subject's first name,
 * which is the name of the rule or of the holder of each bucket that it covers. */
struct change_mark {
    struct entry entry;
    struct list by_age;
    int64_t edited_us, renewed_us;
    char path[]; /* of a refill's subject; else "" */
};

static uint64_t hash_of_name(const struct leases *leases, enum level level, const char *name)
{
    return table_mix(name_hash(leases->ledger->holders.seed, text_of(name)), level);
}

static uint64_t hash_of_limit(const struct leases *leases, const struct limit_key *limit)
{
    char path[SUBJECT_PATH_SIZE];
    size_t length = subject_path(&limit->subject, path);
    uint64_t hash = name_hash(leases->ledger->holders.seed, (struct text){path, length});
    return table_mix(table_mix(table_mix(hash, limit->layer), limit->type), limit->period);
}

static struct change_mark *find(const struct leases *leases, uint64_t hash, const char *path)
{
    for (struct entry *at = *table_chain(&leases->marks, hash); at != NULL; at = at->next) {
        if (at->hash == hash && strcmp(((struct change_mark *)at)->path, path) == 0)
            return (struct change_mark *)at;
    }
    return NULL;
}

static bool record(struct leases *leases, uint64_t hash, const char *path, int64_t edited_us,
                   int64_t renewed_us)
{
    struct change_mark *mark = find(leases, hash, path);
    if (mark == NULL) {
        mark = calloc(1, sizeof *mark + strlen(path) + 1);
        if (mark != NULL) {
            list_init(&mark->by_age);
            text_copy(mark->path, text_of(path));
            table_insert(&leases->marks, &mark->entry, hash);
        }
    }
    if (mark != NULL) {
        mark->edited_us = greater(mark->edited_us, edited_us);
        mark->renewed_us = greater(mark->renewed_us, renewed_us);
        list_move_last(&leases->marks_by_age, &mark->by_age);
        leases->mark_count++;
    }
    return mark != NULL;
}

bool lease_marks_add_edit(struct leases *leases, const struct limit_key *limit, bool is_removal,
                          int64_t mark_us)
{
    return record(leases, hash_of_limit(leases, limit), "", mark_us, is_removal ? mark_us : 0);
}

bool lease_marks_add_reset(struct leases *leases, const struct subject *subject, int64_t mark_us)
{
    char path[SUBJECT_PATH_SIZE];
    subject_path(subject, path);
    return record(leases, hash_of_name(leases, subject->shape.level, subject->name), path, 0,
                  mark_us);
}

void lease_marks_expire(struct leases *leases, int steps)
{
    int64_t oldest_us = timeline_wall_ns(&leases->ledger->time) / NS_PER_US - MARK_LASTS_US;
    for (; steps > 0 && !list_is_empty(&leases->marks_by_age); steps--) {
        struct change_mark *mark = OWNER_OF(leases->marks_by_age.next, struct change_mark, by_age);
        if (greater(mark->edited_us, mark->renewed_us) >= oldest_us)
            return;
        list_remove(&mark->by_age);
        table_remove(&leases->marks, &mark->entry);
        free(mark);
    }
}

static void read_refills(const struct leases *leases, const struct bucket *bucket, const char *name,
                         struct lease_order *order)
{
    uint64_t hash = hash_of_name(leases, order->key.limit.subject.shape.level, name);
    for (struct entry *at = *table_chain(&leases->marks, hash); at; at = at->next) {
        const struct change_mark *mark = (struct change_mark *)at;
        struct subject subject;
        struct quota_error err;
        if (at->hash == hash && mark->renewed_us > order->renewed_us &&
            subject_parse(text_of(mark->path), &subject, &err) == QUOTA_OK &&
            bucket_is_reset_by(bucket, &subject))
            order->renewed_us = mark->renewed_us;
    }
}

void lease_marks_read(struct leases *leases, const struct bucket *bucket, struct lease_order *order)
{
    const struct limit_key *limit = &order->key.limit;
    order->edited_us = order->renewed_us = 0;
    if (leases->marks.count == 0)
        return;

    const struct change_mark *mark = find(leases, hash_of_limit(leases, limit), "");
    if (mark != NULL) {
        order->edited_us = mark->edited_us;
        order->renewed_us = mark->renewed_us;
    }
    read_refills(leases, bucket, limit->subject.name, order);
    if (limit->subject.shape.is_default)
        read_refills(leases, bucket, order->key.holder, order);
}
