/* Who may call: the tokens file, parsed. It does no I/O, and any thread may look a secret up. */
#ifndef SERVER_AUTH_TOKENS_H
#define SERVER_AUTH_TOKENS_H

#include "api/core/routes.h"

#define TOKEN_MAX_SECRET_BYTES 1024

struct tokens;

/* Reads lines of `name role secret [subject]...`, in any encoding that an editor saves. A message
 * names the line and quotes nothing from it, since any word might be a misplaced secret. The salt
 * should be random. The caller owns *out, which is NULL after a failure. */
enum quota_status tokens_parse(struct text file, uint64_t salt, struct tokens **out,
                               struct quota_error *err);

/* Accepts NULL. */
void tokens_destroy(struct tokens *tokens);

/* Whose secret this is, or NULL. The time taken does not tell how near a guess was. */
const struct identity *tokens_find(const struct tokens *tokens, struct text secret);

#endif
