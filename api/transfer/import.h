/* An import under way, and a reader for each format. A reader stores what the file says in the open
 * change, and leaves `named` sorted. */
#ifndef API_TRANSFER_IMPORT_H
#define API_TRANSFER_IMPORT_H

#include "api/core/warnings.h"
#include "api/transfer/import_index.h"
#include "quota/model/settings.h"
#include "quota/model/token_scope.h"
#include "storage/quotas/quotas.h"

struct import {
    struct store *store;
    const struct token_scope *scope; /* a reader refuses a subject outside it, and any setting */
    int64_t now_ms;
    bool prune;
    bool keeps_overrides;     /* running overrides stay, unless the file gives its own */
    struct settings settings; /* as stored at first; a reader changes only this copy */
    struct import_index named;
    struct warnings *warnings;
};

/* Both take decoded text. */
enum quota_status import_json(struct import *import, struct text text, struct quota_error *err);
enum quota_status import_hbase(struct import *import, struct text text, struct quota_error *err);

#endif
