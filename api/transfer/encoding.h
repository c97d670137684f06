/* A file's bytes as UTF-8, whichever way an editor saved them. No character is altered. */
#ifndef API_TRANSFER_ENCODING_H
#define API_TRANSFER_ENCODING_H

#include "quota/base/status.h"
#include "quota/base/text.h"

struct decoded {
    struct text text;    /* valid UTF-8, with no byte order mark at the start and no NUL */
    char *owned;         /* NULL when text borrows the body, as it does for UTF-8 */
    const char *warning; /* static; NULL unless the encoding is a guess that could matter */
};

/* Reads UTF-8, UTF-16 of either byte order, with or without a mark, or else Windows-1252. Refuses
 * binary data and mixed encodings, naming the line. After a failure out is zeroed. */
enum quota_status encoding_decode(struct text body, struct decoded *out, struct quota_error *err);

/* Frees what decoded owns and zeroes it. The text may hold secrets, so it is wiped first. */
void encoding_release(struct decoded *decoded);

#endif
