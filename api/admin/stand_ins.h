/* The rules of one user, beneath a token's scope, that stand in for a limit outside it.
 *
 * Each such rule has buckets of its own. If `users/bob` allows 100 a day, then rules of 100 a day
 * on ten tables would give him 1,000, and so would one rule that is deleted and written ten times.
 * So the rules are added up, and so is what has been taken from them within the limit's period. */
#ifndef API_ADMIN_STAND_INS_H
#define API_ADMIN_STAND_INS_H

#include <jansson.h>

#include "api/core/request.h"
#include "quota/model/document.h"

/* It starts zeroed but for the request, whose change must be open. */
struct stand_ins {
    const struct request *request;
    json_t
        *withdrawn; /* by type and period, then by user, so that the trail is read once for each */
};

struct stand_in_sum {
    int64_t amount, burst;
    int64_t withdrawn; /* by cuts and deletions, those of the open change too */
};

/* Adds up the user's limits that have the type and period of `bound`, a limit of `outside`. */
enum quota_status stand_ins_add_up(struct stand_ins *stand_ins, const char *user,
                                   const struct document *outside, const struct limit *bound,
                                   struct stand_in_sum *out, struct quota_error *err);

void stand_ins_clear(struct stand_ins *stand_ins);

#endif
