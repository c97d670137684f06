#include "storage/quotas/plans.h"

#include <assert.h>

#include "storage/quotas/connection.h"
#include "storage/quotas/gather.h"

/* clang-format off */
#define IS_MISSING(name) "NOT EXISTS (SELECT 1 FROM quota WHERE " ROW_IS_OF_PLAN " AND plan = " name ")"
#define HOLDERS "FROM quota INDEXED BY quota_by_plan WHERE type = 'plan' "

/* A missing plan that the entries after ?1 gave to a subject, and that subject. */
static const char unknown_sql[] =
    "SELECT holder.plan, subject FROM quota_audit AS entry NOT INDEXED "
    "CROSS JOIN quota AS holder USING (subject, layer, type, per) "
    "WHERE entry.id > ?1 AND entry.type = 'plan' AND " IS_MISSING("holder.plan");

/* The plans that those entries deleted. */
static const char deleted_sql[] =
    "SELECT DISTINCT subject FROM quota_audit AS entry NOT INDEXED "
    "WHERE id > ?1 AND subject GLOB 'plans/*' "
    "AND NOT EXISTS (SELECT 1 FROM quota WHERE subject = entry.subject)";

/* Any missing plan and a holder. It steps from one plan's holders to the next's. */
static const char missing_sql[] =
    "WITH RECURSIVE held(name) AS (SELECT min(plan) " HOLDERS "UNION ALL "
    "SELECT (SELECT min(plan) " HOLDERS "AND plan > name) FROM held WHERE name IS NOT NULL) "
    "SELECT name, (SELECT subject " HOLDERS "AND plan = name) FROM held "
    "WHERE name IS NOT NULL AND " IS_MISSING("name");

/* The plans that the entries after ?1 gave to a subject, other than those that one of the changed
 * subjects has held before. */
static const char given_sql[] =
    "SELECT json_extract(after, '$') FROM quota_audit NOT INDEXED "
    "WHERE id > ?1 AND type = 'plan' AND after IS NOT NULL "
    "EXCEPT SELECT json_extract(past.after, '$') FROM quota_audit AS entry NOT INDEXED "
    "CROSS JOIN quota_audit AS past USING (subject, layer, type, per) "
    "WHERE entry.id > ?1 AND entry.type = 'plan' AND past.id <= ?1";

/* The holders of plan ?2 that the entries after ?1 left as they were. */
static const char old_holders_sql[] =
    "SELECT subject " HOLDERS "AND plan = ?2 AND subject NOT IN "
    "(SELECT subject FROM quota_audit NOT INDEXED WHERE id > ?1 AND type = 'plan')";

static const char names_sql[] =
    "SELECT group_concat(plan, ', '), count(*) FROM "
    "(SELECT DISTINCT plan FROM quota WHERE " ROW_IS_OF_PLAN " ORDER BY plan LIMIT ?)";
/* clang-format on */

#define NAMES_SHOWN 10

enum quota_status plans_get(struct store *store, const struct document *holder,
                            struct document *out, struct quota_error *err)
{
    struct subject subject;
    struct gathered gathered;
    char path[SUBJECT_PATH_SIZE];

    *out = (struct document){0};
    if (holder->plan == NULL)
        return QUOTA_OK;
    TRY(subject_of_plan(text_of(holder->plan), &subject, err));
    subject_path(&subject, path);
    TRY(gather_one(&store->db, text_of(path), &gathered, err));
    *out = gathered.document;
    return QUOTA_OK;
}

enum quota_status plans_fill(struct store *store, struct document *document,
                             struct quota_error *err)
{
    struct document plan;
    TRY(plans_get(store, document, &plan, err));
    enum quota_status status = document_fill(document, &plan, err);
    document_clear(&plan);
    return status;
}

/* For a cursor that selects missing plans with a holder. */
static enum quota_status refuse_first(struct cursor cursor, struct quota_error *err)
{
    enum quota_status status = QUOTA_OK;
    if (cursor_next(&cursor)) {
        char name[NAME_SIZE];
        char holder[SUBJECT_PATH_SIZE];
        trail_escape(cursor_text(&cursor, 0), name, sizeof name);
        trail_escape(cursor_text(&cursor, 1), holder, sizeof holder);
        status = quota_fail(err, QUOTA_INVALID,
                            "%.300s holds the plan \"%.255s\", but there is no such plan; create "
                            "it under plans/, or name another",
                            holder, name);
    }
    return cursor_end(&cursor, status, err);
}

static enum quota_status refuse_if_held(struct db *db, struct text path, struct quota_error *err)
{
    struct subject plan;
    if (subject_parse(path, &plan, err) != QUOTA_OK)
        return QUOTA_OK; /* Nobody could use it. */

    enum quota_status status = QUOTA_OK;
    struct cursor holders =
        cursor_start(db, "SELECT subject " HOLDERS "AND plan = ?", DB_ARGS(db_string(plan.name)));
    if (cursor_next(&holders)) {
        char holder[SUBJECT_PATH_SIZE];
        trail_escape(cursor_text(&holders, 0), holder, sizeof holder);
        status = quota_fail(err, QUOTA_CONFLICT,
                            "%.300s would be gone, but %.300s holds it; first give its holders "
                            "another plan or none: /v1/quotas?plan=NAME lists them",
                            path.bytes, holder);
    }
    return cursor_end(&holders, status, err);
}

static enum quota_status check_entries(struct db *db, int64_t after_id, struct quota_error *err)
{
    TRY(refuse_first(cursor_start(db, unknown_sql, DB_ARGS(DB_INT(after_id))), err));
    enum quota_status status = QUOTA_OK;
    struct cursor deleted = cursor_start(db, deleted_sql, DB_ARGS(DB_INT(after_id)));
    while (status == QUOTA_OK && cursor_next(&deleted))
        status = refuse_if_held(db, cursor_text(&deleted, 0), err);
    return cursor_end(&deleted, status, err);
}

static enum quota_status add_names(struct db *db, struct quota_error *err)
{
    struct cursor cursor = cursor_start(db, names_sql, DB_ARGS(DB_INT(NAMES_SHOWN)));
    if (cursor_next(&cursor) && cursor_int(&cursor, 1) > 0) {
        char names[300];
        trail_escape(cursor_text(&cursor, 0), names, sizeof names);
        quota_describe(err, "%s: %s%s", err->message, names,
                       cursor_int(&cursor, 1) == NAMES_SHOWN ? ", ..." : "");
    }
    return cursor_end(&cursor, QUOTA_INVALID, err);
}

static enum quota_status require_seen(struct store *store, const struct token_scope *scope,
                                      struct text plan, struct quota_error *err)
{
    bool is_seen = false;
    struct cursor holders =
        cursor_start(&store->db, old_holders_sql, DB_ARGS(DB_INT(store->id_before), DB_SPAN(plan)));
    while (!is_seen && cursor_next(&holders)) {
        struct subject holder;
        is_seen = subject_parse(cursor_text(&holders, 0), &holder, err) == QUOTA_OK &&
                  token_scope_sees(scope, &holder);
    }
    TRY(cursor_end(&holders, QUOTA_OK, err));
    if (is_seen)
        return QUOTA_OK;
    return quota_fail(err, QUOTA_FORBIDDEN,
                      "the plan \"%.*s\" is outside this token's scope; name one that a default "
                      "or a subject in the scope already holds, or write the limits out",
                      TEXT_SHOWN(plan));
}

/* A token reads the plans of its subjects, so giving one any plan would show it other tenants'. */
static enum quota_status require_given_seen(struct store *store, const struct token_scope *scope,
                                            struct quota_error *err)
{
    enum quota_status status = QUOTA_OK;
    struct cursor given = cursor_start(&store->db, given_sql, DB_ARGS(DB_INT(store->id_before)));
    while (status == QUOTA_OK && cursor_next(&given))
        status = require_seen(store, scope, cursor_text(&given, 0), err);
    return cursor_end(&given, status, err);
}

enum quota_status plans_check_change(struct store *store, const struct token_scope *scope,
                                     struct quota_error *err)
{
    assert(store->changing);
    if (scope != NULL)
        TRY(require_given_seen(store, scope, err));
    enum quota_status status = check_entries(&store->db, store->id_before, err);
    return status == QUOTA_INVALID && scope == NULL ? add_names(&store->db, err) : status;
}

enum quota_status plans_find_missing(struct store *store, int64_t after_id,
                                     struct quota_error *fault, struct quota_error *err)
{
    enum quota_status status =
        after_id > 0 ? check_entries(&store->db, after_id, err) : QUOTA_INVALID;
    if (status == QUOTA_INVALID || status == QUOTA_CONFLICT)
        status = refuse_first(cursor_start(&store->db, missing_sql, DB_NO_ARGS), err);
    if (status != QUOTA_INVALID)
        return status;
    *fault = *err;
    return QUOTA_OK;
}
