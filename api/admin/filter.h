/* Choosing subjects by their names: `user`, `group`, `table`, `namespace`, `server`, `name`
 * and `regex`. */
#ifndef API_ADMIN_FILTER_H
#define API_ADMIN_FILTER_H

#include "api/core/query.h"
#include "quota/model/subject.h"

struct filter;

/* The caller owns *out, which is NULL after a failure. */
enum quota_status filter_create(const struct query *query, struct filter **out,
                                struct quota_error *err);

/* Accepts NULL. */
void filter_destroy(struct filter *filter);

/* The name that a subject must have at a level. Empty if any will do, or a pattern decides. */
struct text filter_name(const struct filter *filter, enum level level);

/* What `name` gives, which a subject may have at any level. Empty as above. */
struct text filter_any_name(const struct filter *filter);

/* Fails with QUOTA_INVALID once the patterns have taken too many steps for the names seen. */
enum quota_status filter_match(struct filter *filter, const struct subject *subject, bool *matches,
                               struct quota_error *err);

#endif
