/* Precedence: of the limits on subjects that cover a check, which are in force. */
#ifndef QUOTA_CLAIMS_COVERAGE_H
#define QUOTA_CLAIMS_COVERAGE_H

#include "quota/ledger/holder.h"
#include "quota/ledger/rule.h"
#include "quota/model/check.h"
#include "quota/model/omission.h"
#include "quota/model/settings.h"

/* The user level has the most subjects. */
#define COVERING_SUBJECTS_MAX 6
/* The rule that a subject has from its plan is a cover too, and follows the subject's own. */
#define COVERS_MAX (2 * COVERING_SUBJECTS_MAX)

/* A check's names, looked up. */
struct resolved_names {
    const struct names *names;
    struct holder *holders[LEVEL_COUNT]; /* NULL if not given, or not in memory */
    bool has_bypass;
};

/* A rule that covers a check, and the check's holder under it. That is NULL if it is not in memory.
 */
struct cover {
    const struct rule *rule;
    struct holder *holder;
};

/* The rules of one level. */
struct coverage {
    struct cover covers[COVERS_MAX]; /* most specific first */
    size_t count;
    int64_t ended_ms;                             /* overrides that end by then are left out */
    const struct rule *suppliers[LAYER_OVERRIDE]; /* of `limits` and `shadow`; never a plan's */
    uint32_t replaced_types;                      /* a bit for each */
};

/* OMISSION_OFF, OMISSION_EXEMPT, or OMISSION_NONE if limits apply to such a check at all. */
enum omission coverage_of_settings(const struct settings *settings, const struct check *check);

void resolved_names_init(struct resolved_names *resolved, const struct holders *holders,
                         const struct names *names);

/* With an `ended_ms` of 0 it is the coverage now. A later time looks past the end of overrides. */
void coverage_init(struct coverage *coverage, const struct holders *holders,
                   const struct resolved_names *resolved, enum level level, int64_t ended_ms);

/* Why a meter of one of those rules is not in force, whatever the work. */
enum omission coverage_omits(const struct coverage *coverage, const struct resolved_names *resolved,
                             const struct meter *meter);

/* The holder whose subject has one of those rules, itself or from a plan. */
const struct holder *cover_owner(const struct coverage *coverage, const struct rule *rule);

/* The rule because of which a meter is displaced or replaced. It is never a plan's. */
const struct rule *coverage_omitted_by(const struct coverage *coverage, const struct meter *meter,
                                       enum omission omission);

#endif
