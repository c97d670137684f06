/* Writes quotas as a `set_quota` script for the HBase shell, with a comment for whatever HBase
 * cannot say. Begin, write each quota, and end; then look at the buffer's `failed`. */
#ifndef API_TRANSFER_HBASE_SCRIPT_H
#define API_TRANSFER_HBASE_SCRIPT_H

#include "api/json/buffer.h"
#include "quota/model/document.h"
#include "quota/model/settings.h"

/* It borrows the buffer and needs no cleanup. */
struct script {
    struct buffer *out;
    /* HBase lends idle capacity only under certain limits for its region servers. */
    bool server_limits_reads, server_limits_writes, server_has_long_period;
};

void script_begin(struct script *script, struct buffer *out);
void script_write_quota(struct script *script, const struct document *document);
void script_end(struct script *script, const struct settings *settings);

#endif
