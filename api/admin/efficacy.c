#include "api/admin/efficacy.h"

#include <inttypes.h>

#include "storage/quotas/overrides.h"

static void keep_first(char kept[SUBJECT_PATH_SIZE], const char *path)
{
    if (kept[0] == '\0')
        text_copy(kept, text_of(path));
}

void efficacy_note(struct efficacy *efficacy, const struct document *before,
                   const struct document *after)
{
    for (size_t i = 0; i < after->count; i++) {
        const struct limit *limit = &after->limits[i];
        const struct limit *old = document_find(before, limit);
        if (limit->layer == LAYER_SHADOW || (old != NULL && limit_equal(old, limit)))
            continue;
        if (limit->layer == LAYER_OVERRIDE) {
            struct subject subject;
            document_subject(after, &subject);
            keep_first(efficacy->override, after->path);
            if (subject.shape.level != LEVEL_USER || subject.shape.is_default)
                keep_first(efficacy->skippable_override, after->path);
        }
        if (limit->scope == SCOPE_CLUSTER && limit->amount > 0 && limit->amount < QUOTA_MAX &&
            efficacy->split[0] == '\0') {
            keep_first(efficacy->split, after->path);
            efficacy->split_limit = (struct limit){
                .type = limit->type, .period = limit->period, .amount = limit->amount};
        }
    }
}

static void warn_of_split(const struct efficacy *efficacy, const struct host *host,
                          struct warnings *warnings)
{
    const struct limit *limit = &efficacy->split_limit;
    struct cluster_status status;

    host->cluster.status(host->cluster.context, &status);
    if (host->redis.is_up != NULL || status.node_count <= 1)
        return;
    int64_t tenths = limit->amount * 10 / status.node_count;
    warnings_add(warnings,
                 "there is no Redis, so each of the %" PRId64 " nodes admits only its share of a "
                 "cluster limit: about %.10g of the %" PRId64 " per %s of %s",
                 status.node_count, (double)tenths / 10, limit->amount,
                 period_name(limit->period).text, efficacy->split);
}

struct bypasses {
    const struct token_scope *scope;
    size_t count;
    char first[SUBJECT_PATH_SIZE];
};

/* A warning must not tell of another tenant's quota. */
static void count_bypass(void *context, const struct subject *subject)
{
    struct bypasses *bypasses = context;
    if (token_scope_covers(bypasses->scope, subject) && bypasses->count++ == 0)
        subject_path(subject, bypasses->first);
}

enum quota_status efficacy_warn(const struct efficacy *efficacy, const struct request *request,
                                const struct settings *settings, struct warnings *warnings,
                                struct quota_error *err)
{
    if (efficacy->override[0] != '\0' && settings->enforcement != ENFORCEMENT_ON)
        warnings_add(warnings, "while enforcement is %s, the override of %s refuses nothing",
                     settings_enforcement_names[settings->enforcement], efficacy->override);
    /* The number of nodes is closed to a token with a scope, as the status is. */
    if (efficacy->split[0] != '\0' && request->scope == NULL)
        warn_of_split(efficacy, request->host, warnings);

    struct bypasses bypasses = {.scope = request->scope};
    if (efficacy->skippable_override[0] != '\0')
        TRY(overrides_list_bypasses(request->store, count_bypass, &bypasses, err));
    if (bypasses.count > 0)
        warnings_add(warnings,
                     "the override of %s will not hold back %s%s a bypass; to slow such a user, "
                     "give them an override of their own",
                     efficacy->skippable_override, bypasses.first,
                     bypasses.count > 1 ? " and others, who have" : ", who has");
    return QUOTA_OK;
}
