/* Applies HBase text. Its statements are gathered by subject first, so that each quota is written
 * once, and the audit trail shows what the script leaves rather than each step on the way. */
#include "api/transfer/import.h"

#include "api/transfer/hbase/transcript.h"
#include "storage/quotas/quotas.h"

/* A statement without its subject, which is most of its size. */
struct step {
    struct limit limit;
    enum statement_kind kind;
    bool on;
};

struct plan {
    struct import *import;
    struct buffer steps; /* an entry's place is an index into these */
    /* The latest `users/U` whose narrower rules a statement dropped, and that statement's place. */
    struct import_entry dropped;
    struct import_index unnamed; /* the rules so dropped that are stored, and not in the file */
    struct quota_error *err;
};

static enum quota_status gather(void *context, const struct statement *statement,
                                struct quota_error *err)
{
    struct plan *plan = context;
    const struct token_scope *scope = plan->import->scope;
    if (statement_is_setting(statement)) {
        if (scope != NULL)
            return token_scope_refuse(scope, "a switch of the throttle", err);
        statement_apply_setting(statement, &plan->import->settings);
        return QUOTA_OK;
    }
    TRY(token_scope_require_covered(scope, &statement->subject, err));
    const struct step step = {statement->limit, statement->kind, statement->on};
    buffer_append(&plan->steps, (const char *)&step, sizeof step);
    if (plan->steps.failed)
        return quota_fail(err, QUOTA_NOMEM, "no memory for the import");

    char path[SUBJECT_PATH_SIZE];
    subject_path(&statement->subject, path);
    return import_index_add(&plan->import->named, path, plan->import->named.count, err);
}

static void pass_warning(void *context, const char *message)
{
    const struct plan *plan = context;
    warnings_add(plan->import->warnings, "%s", message);
}

static bool is_under(const char *path, const char *user_path)
{
    size_t length = strlen(user_path);
    return strncmp(path, user_path, length) == 0 && path[length] == '/';
}

static enum quota_status note_unnamed(void *context, struct document *document)
{
    struct plan *plan = context;
    if (import_index_contains(&plan->import->named, document->path))
        return QUOTA_OK;
    return import_index_add(&plan->unnamed, document->path, 0, plan->err);
}

/* Pruning goes by subject, which may not be what someone who mirrors a cluster expects. */
static void warn_of_kept_types(struct import *import, const struct document *document,
                               bool stated[TYPE_COUNT])
{
    for (size_t i = 0; i < document->count; i++) {
        const struct limit *limit = &document->limits[i];
        if (limit->layer != LAYER_LIMITS || stated[limit->type])
            continue;
        stated[limit->type] = true;
        warnings_add(import->warnings,
                     "%s keeps %s, which the file lacks, since prune removes only whole subjects",
                     document->path, type_table[limit->type].name);
    }
}

/* Applies the statements of the entries from `first` to before `end`, all for this document. */
static enum quota_status apply_steps(struct plan *plan, size_t first, size_t end,
                                     struct document *document)
{
    size_t from_place = 0;
    if (plan->dropped.path != NULL && is_under(document->path, plan->dropped.path)) {
        document_remove_layer(document, LAYER_LIMITS);
        from_place = plan->dropped.place;
    }

    if (!plan->import->keeps_overrides)
        document_remove_layer(document, LAYER_OVERRIDE);

    bool stated[TYPE_COUNT] = {false};
    struct statement statement = {0};
    document_subject(document, &statement.subject);
    for (size_t i = first; i < end; i++) {
        struct import_entry entry = import_index_at(&plan->import->named, i);
        if (entry.place < from_place)
            continue;
        struct step step;
        memcpy(&step, plan->steps.bytes + entry.place * sizeof step, sizeof step);
        statement.kind = step.kind;
        statement.limit = step.limit;
        statement.on = step.on;
        TRY(statement_apply(&statement, document, plan->err));
        if (step.kind == STATEMENT_SET_LIMIT)
            stated[step.limit.type] = true;
        if (statement_drops_user_rules(&statement, document))
            plan->dropped = entry;
    }
    if (plan->import->prune)
        warn_of_kept_types(plan->import, document, stated);
    return QUOTA_OK;
}

static enum quota_status load(const struct plan *plan, const char *path, struct subject *subject,
                              struct document *out)
{
    TRY(subject_parse(text_of(path), subject, plan->err));
    return quotas_get(plan->import->store, subject, out, plan->err);
}

static enum quota_status apply_subject(struct plan *plan, size_t first, size_t end)
{
    struct store *store = plan->import->store;
    const char *path = import_index_at(&plan->import->named, first).path;
    struct subject subject;
    struct document document;
    TRY(load(plan, path, &subject, &document));
    enum quota_status status = apply_steps(plan, first, end, &document);
    if (status == QUOTA_OK)
        status = quotas_write(plan->import->store, &document, plan->err);
    document_clear(&document);
    if (status != QUOTA_OK || plan->dropped.path == NULL || strcmp(plan->dropped.path, path) != 0)
        return status;

    const struct quota_filter same_user = {.names[LEVEL_USER] = text_of(subject.name)};
    return quotas_list(store, &same_user, note_unnamed, plan, plan->err);
}

static enum quota_status drop_limits(const struct plan *plan, const char *path)
{
    struct subject subject;
    struct document document;
    TRY(load(plan, path, &subject, &document));
    document_remove_layer(&document, LAYER_LIMITS);
    enum quota_status status = quotas_write(plan->import->store, &document, plan->err);
    document_clear(&document);
    return status;
}

static enum quota_status apply_plan(struct plan *plan)
{
    struct import_index *named = &plan->import->named;
    import_index_sort(named);
    for (size_t first = 0, end = 0; first < named->count; first = end) {
        const char *path = import_index_at(named, first).path;
        while (end < named->count && strcmp(import_index_at(named, end).path, path) == 0)
            end++;
        TRY(apply_subject(plan, first, end));
    }
    for (size_t i = 0; i < plan->unnamed.count; i++)
        TRY(drop_limits(plan, import_index_at(&plan->unnamed, i).path));
    return QUOTA_OK;
}

enum quota_status import_hbase(struct import *import, struct text text, struct quota_error *err)
{
    struct plan plan = {.import = import, .err = err};
    const struct transcript_sink sink = {gather, pass_warning, &plan};
    enum quota_status status = transcript_read(text, &sink, err);
    if (status == QUOTA_OK)
        status = apply_plan(&plan);
    buffer_clear(&plan.steps);
    import_index_clear(&plan.unnamed);
    return status;
}
