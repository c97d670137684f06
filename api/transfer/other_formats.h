/* The formats that people try to import, and that quotad does not read. */
#ifndef API_TRANSFER_OTHER_FORMATS_H
#define API_TRANSFER_OTHER_FORMATS_H

#include "quota/base/status.h"
#include "quota/base/text.h"

/* Refuses a body that starts as a compressed file, an archive or a database does, and names it. */
enum quota_status other_formats_refuse_binary(struct text body, struct quota_error *err);

/* For decoded text that an import has refused. If it looks like one of these formats, replaces the
 * message with one that names it and says what would be right. */
void other_formats_explain(struct text text, struct quota_error *err);

#endif
