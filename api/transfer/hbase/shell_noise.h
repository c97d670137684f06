/* What a pasted shell session has besides quotas. Only lines known to say nothing are passed over.
 */
#ifndef API_TRANSFER_HBASE_SHELL_NOISE_H
#define API_TRANSFER_HBASE_SHELL_NOISE_H

#include "quota/base/text.h"

/* A trimmed line without the HBase shell's prompt, such as `hbase(main):001:0>`. */
struct text shell_noise_strip_prompt(struct text line);

/* Whether a line has a word of a quota command or of a listing. */
bool shell_noise_may_hide_quota(struct text line);

/* Whether a trimmed line is the shell's banner, a timing, a result or a harmless command. */
bool shell_noise_matches(struct text line);

#endif
