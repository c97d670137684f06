/* The subjects that a token is confined to, and what lies within them.
 *
 * With the scope `namespaces/shop`:
 *
 *     namespaces/shop                            is covered, and is the ceiling
 *     tables/shop:t, users/bob/tables/shop:t     are covered, and beneath the ceiling
 *     users/ *, tables/ *, servers/rs1           are not covered, but are seen, since they bind it
 *     users/bob, namespaces/bank                 are other tenants
 *
 * A scope never changes, so any thread may use it. NULL is the scope of a token that has none:
 * every question about it is answered with true. */
#ifndef QUOTA_MODEL_TOKEN_SCOPE_H
#define QUOTA_MODEL_TOKEN_SCOPE_H

#include "quota/model/subject.h"

/* Of its paths together. With every byte percent-encoded, they still fit in a URL. */
#define TOKEN_SCOPE_MAX_BYTES 4096

struct token_scope;

/* Reads one or more paths with a space between. A message quotes none of them, since a word of the
 * tokens file may be a misplaced secret. The caller frees *out, which is NULL after a failure. */
enum quota_status token_scope_parse(struct text paths, struct token_scope **out,
                                    struct quota_error *err);

/* The canonical paths, with a space between. The scope must not be NULL. */
const char *token_scope_paths(const struct token_scope *scope);

/* The name that everything covered has at a level, or else an empty text. A table's is empty. */
struct text token_scope_common_name(const struct token_scope *scope, enum level level);

/* Sets each of a filter's names that is empty to the common name, so that a search uses an index.
 */
void token_scope_narrow(const struct token_scope *scope, struct text names[LEVEL_COUNT]);

bool token_scope_covers(const struct token_scope *scope, const struct subject *subject);

/* The same for a path. One that is no subject's, such as `settings`, is not covered. */
bool token_scope_covers_path(const struct token_scope *scope, const char *path);

/* Whether it covers all the work of one name, as top and the history count it. A table is in its
 * long form. A namespace does not cover a user, who may work elsewhere too. */
bool token_scope_covers_name(const struct token_scope *scope, enum level level, struct text name);

/* Whether it covers a check with these names, as check_prepare leaves them. */
bool token_scope_covers_check(const struct token_scope *scope,
                              const struct text names[LEVEL_COUNT]);

/* Whether a subject is covered, and is not one that the scope names. An admin writes only these. */
bool token_scope_is_above(const struct token_scope *scope, const struct subject *subject);

/* Whether a subject is covered, or binds the scope and names no other tenant. */
bool token_scope_sees(const struct token_scope *scope, const struct subject *subject);

/* Says that something, such as `users/bob`, is outside a scope, and yields QUOTA_FORBIDDEN. */
enum quota_status token_scope_refuse(const struct token_scope *scope, const char *what,
                                     struct quota_error *err);

/* Each refuses a subject that is not covered, or not beneath the ceiling. */
enum quota_status token_scope_require_covered(const struct token_scope *scope,
                                              const struct subject *subject,
                                              struct quota_error *err);
enum quota_status token_scope_require_beneath(const struct token_scope *scope,
                                              const struct subject *subject,
                                              struct quota_error *err);

#endif
