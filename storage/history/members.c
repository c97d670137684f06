#include "storage/history/members.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include "storage/sqlite/db.h"

struct members {
    pthread_mutex_t mutex;
    size_t count;
    struct membership_record records[MEMBERS_MAX]; /* those that are not used are never touched */
};

struct members *members_create(void)
{
    struct members *members = calloc(1, sizeof *members);

    if (members != NULL)
        pthread_mutex_init(&members->mutex, NULL);
    return members;
}

void members_destroy(struct members *members)
{
    if (members != NULL)
        pthread_mutex_destroy(&members->mutex);
    free(members);
}

/* The caller holds the mutex. */
static void add(struct members *members, const char *id, struct span span, bool is_self,
                bool is_stored)
{
    struct membership_record *records = members->records;

    if (members->count == MEMBERS_MAX) {
        size_t oldest = 0;

        while (oldest < MEMBERS_MAX - 1 &&
               (records[oldest].is_self || records[oldest].span.end == MEMBER_STILL))
            oldest++;
        memmove(&records[oldest], &records[oldest + 1],
                (--members->count - oldest) * sizeof *records);
    }
    struct membership_record *record = &records[members->count++];
    *record = (struct membership_record){.span = span, .is_self = is_self, .is_stored = is_stored};
    (void)snprintf(record->id, sizeof record->id, "%s", id);
}

/* Ends the memberships that are not in the list, and marks the ids of those that are. */
static void end_others(struct members *members, const char *const *others, size_t count,
                       bool *is_known, int64_t now_sec)
{
    for (struct membership_record *record = members->records;
         record < members->records + members->count; record++) {
        if (record->is_self || record->span.end != MEMBER_STILL)
            continue;
        size_t i = 0;
        while (i < count && strcmp(others[i], record->id) != 0)
            i++;
        if (i < count) {
            is_known[i] = true;
        } else {
            record->span.end = greater(now_sec, record->span.start);
            record->is_stored = false;
        }
    }
}

void members_note(struct members *members, const char *self, const char *const *others,
                  size_t count, bool is_told, int64_t now_sec)
{
    bool *is_known = calloc(count + 1, sizeof *is_known);
    bool has_self = false;
    bool has_others = false;

    if (is_known == NULL)
        return;
    pthread_mutex_lock(&members->mutex);
    for (size_t i = 0; i < members->count; i++) {
        has_self |= members->records[i].is_self && strcmp(members->records[i].id, self) == 0;
        has_others |= !members->records[i].is_self;
    }
    if (!has_self)
        add(members, self, (struct span){now_sec, MEMBER_STILL}, true, false);
    end_others(members, others, count, is_known, now_sec);
    for (size_t i = 0; i < count; i++) {
        struct span span = {is_told && !has_others ? MEMBER_EVER : now_sec, MEMBER_STILL};

        if (!is_known[i] && strcmp(others[i], self) != 0)
            add(members, others[i], span, false, false);
    }
    pthread_mutex_unlock(&members->mutex);
    free(is_known);
}

void members_list(struct members *members,
                  void (*visit)(void *context, const struct membership_record *record),
                  void *context)
{
    pthread_mutex_lock(&members->mutex);
    for (size_t i = 0; i < members->count; i++)
        visit(context, &members->records[i]);
    pthread_mutex_unlock(&members->mutex);
}

enum quota_status members_load(struct members *members, struct db *db, struct quota_error *err)
{
    struct cursor cursor = cursor_start(
        db, "SELECT id, start_sec, end_sec, is_self FROM node ORDER BY start_sec", DB_NO_ARGS);

    while (cursor_next(&cursor)) {
        const char *id = cursor_text(&cursor, 0).bytes;
        struct span span = {cursor_int(&cursor, 1), cursor_int(&cursor, 2)};

        pthread_mutex_lock(&members->mutex);
        add(members, id, span, cursor_int(&cursor, 3) != 0, true);
        pthread_mutex_unlock(&members->mutex);
    }
    return cursor_end(&cursor, QUOTA_OK, err);
}

/* Copies the next record to be stored, from *index on, and says whether there was one. */
static bool take_unstored(struct members *members, bool all, size_t *index,
                          struct membership_record *out)
{
    pthread_mutex_lock(&members->mutex);
    while (*index < members->count && members->records[*index].is_stored && !all)
        (*index)++;
    bool has_one = *index < members->count;
    if (has_one) {
        members->records[*index].is_stored = true;
        *out = members->records[(*index)++];
    }
    pthread_mutex_unlock(&members->mutex);
    return has_one;
}

enum quota_status members_store(struct members *members, struct db *db, bool all,
                                struct quota_error *err)
{
    struct membership_record record;

    for (size_t index = 0; take_unstored(members, all, &index, &record);)
        TRY(db_run(db, "INSERT OR REPLACE INTO node VALUES (?, ?, ?, ?)",
                   DB_ARGS(db_string(record.id), DB_INT(record.span.start), DB_INT(record.span.end),
                           DB_INT(record.is_self)),
                   err));
    return QUOTA_OK;
}
