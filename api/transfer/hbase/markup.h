/* What wikis, Markdown and mail put around a block of code. */
#ifndef API_TRANSFER_HBASE_MARKUP_H
#define API_TRANSFER_HBASE_MARKUP_H

#include "quota/base/text.h"

/* Whether a trimmed line only opens or closes a block, as ```ruby and {code} do. */
bool markup_is_fence(struct text line);

/* The line without quoting marks, HTML tags or backticks around it. Its indentation is kept. */
struct text markup_strip(struct text line);

#endif
