/* Files of secrets, read so that no copy stays in memory. */
#ifndef SERVER_AUTH_SECRETS_H
#define SERVER_AUTH_SECRETS_H

#include "quota/base/status.h"
#include "quota/base/text.h"

/* Reads a file's bytes as they are, at most 16 MiB. `what` names the file in the message. */
enum quota_status secrets_read_bytes(const char *what, const char *path, struct text *out,
                                     struct quota_error *err);

/* Reads a file that holds one secret, in any encoding that an editor saves, and gives the secret
 * without the blanks and quotes around it. */
enum quota_status secrets_read(const char *what, const char *path, struct text *out,
                               struct quota_error *err);

/* Takes one pair of straight quotes or backticks from around a word, if it has them. It fails for a
 * quote at either end that has no partner, and for a comma after a closing quote: both are left
 * over from pasting, and would change the word. The message says `what`, and never the word. */
enum quota_status secrets_unquote(const char *what, struct text *word, struct quota_error *err);

/* Wipes and frees what either reader gave. Accepts an empty text. */
void secrets_forget(struct text secrets);

#endif
