/* What a pasted shell session has besides quotas. Only lines known to say nothing are passed over.
 */
#ifndef API_TRANSFER_HBASE_CHATTER_H
#define API_TRANSFER_HBASE_CHATTER_H

#include "quota/base/text.h"

/* A trimmed line without the HBase shell's prompt, such as `hbase(main):001:0>`. */
struct text chatter_strip_prompt(struct text line);

/* Whether a line has a word of a quota command or of a listing. */
bool chatter_may_hide_quota(struct text line);

/* Whether a trimmed line is the shell's banner, a timing, a result or a harmless command. */
bool chatter_matches(struct text line);

#endif
