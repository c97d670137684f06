/* Warnings of a new limit that will hold back less, or more, than it says. */
#ifndef API_ADMIN_EFFICACY_H
#define API_ADMIN_EFFICACY_H

#include "api/core/request.h"
#include "api/core/warnings.h"
#include "quota/model/document.h"
#include "quota/model/settings.h"

/* What a write has set so far. Each warning is given once, for the first subject that earns it, so
 * that a large import has one of each. A zeroed value has seen nothing. */
struct efficacy {
    char override[SUBJECT_PATH_SIZE];           /* that is new or changed */
    char skippable_override[SUBJECT_PATH_SIZE]; /* the same, on a subject that a bypass skips */
    char split[SUBJECT_PATH_SIZE];              /* has a new or changed limit of cluster scope */
    struct limit split_limit;                   /* that limit, without its `reduce` */
};

void efficacy_note(struct efficacy *efficacy, const struct document *before,
                   const struct document *after);

enum quota_status efficacy_warn(const struct efficacy *efficacy, const struct request *request,
                                const struct settings *settings, struct warnings *warnings,
                                struct quota_error *err);

#endif
