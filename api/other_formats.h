/* The formats that people try to import, and that quotad does not read. */
#ifndef API_OTHER_FORMATS_H
#define API_OTHER_FORMATS_H

#include "quota/status.h"
#include "quota/text.h"

/* For decoded text that an import has refused. If it looks like one of these formats, replaces the
 * message with one that names it and says what would be right. */
void other_formats_explain(struct text text, struct quota_error *err);

#endif
