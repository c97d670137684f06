/* quotas_list: one of the filter's names picks an index, and the rest are tested on what it finds.
 */
#include "storage/quotas/connection.h"
#include "storage/quotas/gather.h"
#include "storage/quotas/quotas.h"

#define ROWS_WHERE(test) \
    "SELECT " ROW_COLUMNS " FROM quota WHERE subject > ?1 AND " test " ORDER BY subject"

struct listing {
    struct document_visitor visitor;
    struct text names[LEVEL_COUNT];
    const char *plan, *after;
};

static enum quota_status show_if_wanted(void *context, struct gathered *gathered)
{
    struct listing *listing = context;

    if (gathered->document.path == NULL)
        return QUOTA_OK;
    const char *held = gathered->document.plan;
    if (listing->plan != NULL && (held == NULL || strcmp(held, listing->plan) != 0))
        return QUOTA_OK;
    for (enum level level = 0; level < LEVEL_COUNT; level++) {
        struct text wanted = listing->names[level];
        if (wanted.length > 0 && !text_equal(wanted, subject_name(&gathered->subject, level)))
            return QUOTA_OK;
    }
    return gather_visit(&listing->visitor, gathered);
}

static enum quota_status walk(struct listing *listing, const char *sql, const char *after,
                              struct text argument)
{
    struct cursor cursor =
        cursor_start(listing->visitor.db, sql, DB_ARGS(db_string(after), DB_SPAN(argument)));
    return gather_all(&cursor, show_if_wanted, listing, listing->visitor.err);
}

/* Walks a subject such as users/a, then those under users/a/. Between them sort other users. */
static enum quota_status walk_holder(struct listing *listing, enum level level)
{
    struct text names[LEVEL_COUNT] = {0};
    struct quota_error reason;
    struct subject subject;
    char path[SUBJECT_PATH_SIZE];

    names[level] = listing->names[level];
    if (subject_from_names(names, &subject, &reason) != QUOTA_OK)
        return QUOTA_OK; /* no subject has such a name */
    size_t length = subject_path(&subject, path);
    TRY(walk(listing, ROWS_WHERE("subject = ?2"), listing->after, text_of(path)));

    text_copy(path + length, text_of("/"));
    return walk(listing, ROWS_WHERE("subject < ?2 || '0'"),
                strcmp(listing->after, path) > 0 ? listing->after : path,
                (struct text){path, length});
}

static enum quota_status walk_holders_of_plan(struct listing *listing)
{
    struct cursor paths =
        cursor_start(listing->visitor.db,
                     "SELECT subject FROM quota INDEXED BY quota_by_plan "
                     "WHERE type = 'plan' AND plan = ? AND subject > ? ORDER BY subject",
                     DB_ARGS(db_string(listing->plan), db_string(listing->after)));
    return gather_each(&paths, show_if_wanted, listing, listing->visitor.err);
}

static enum quota_status walk_by_index(struct listing *listing)
{
    static const enum level holders[] = {LEVEL_USER, LEVEL_GROUP, LEVEL_SERVER};
    const struct text *names = listing->names;

    for (size_t i = 0; i < COUNT_OF(holders); i++) {
        if (names[holders[i]].length > 0)
            return walk_holder(listing, holders[i]);
    }
    if (names[LEVEL_TABLE].length > 0)
        return walk(listing, ROWS_WHERE("subject_table = ?2"), listing->after, names[LEVEL_TABLE]);
    if (names[LEVEL_NAMESPACE].length > 0)
        return walk(listing, ROWS_WHERE("subject_namespace = ?2"), listing->after,
                    names[LEVEL_NAMESPACE]);
    if (listing->plan != NULL)
        return walk_holders_of_plan(listing);
    return walk(listing, ROWS_WHERE("?2 = ''"), listing->after, text_of(""));
}

enum quota_status quotas_list(struct store *store, const struct quota_filter *filter,
                              quotas_visit_fn *visit, void *context, struct quota_error *err)
{
    struct listing listing = {
        .visitor = {&store->db, TRAIL_END, visit, context, err},
        .plan = filter->plan,
        .after = filter->after == NULL ? "" : filter->after,
    };
    struct subject table;

    memcpy(listing.names, filter->names, sizeof listing.names);
    if (filter->names[LEVEL_TABLE].length > 0) {
        const struct text names[LEVEL_COUNT] = {[LEVEL_TABLE] = filter->names[LEVEL_TABLE]};
        struct quota_error reason;
        if (subject_from_names(names, &table, &reason) != QUOTA_OK)
            return QUOTA_OK; /* no subject has such a table */
        listing.names[LEVEL_TABLE] = text_of(table.name);
    }
    enum quota_status status = walk_by_index(&listing);
    return status == STORE_STOP ? QUOTA_OK : status;
}
