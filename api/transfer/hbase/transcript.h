/* Reads HBase text: a `set_quota` script, `list_quotas` output, or a shell session with both. */
#ifndef API_TRANSFER_HBASE_TRANSCRIPT_H
#define API_TRANSFER_HBASE_TRANSCRIPT_H

#include "api/transfer/hbase/findings.h"

/* Takes what encoding_decode gives, and needs the same few kilobytes for text of any size.
 * An error starts with `line N: ` unless the text has no statement at all. Statements before it
 * have been delivered, so keep none of them until this returns QUOTA_OK. */
enum quota_status transcript_read(struct text text, const struct transcript_sink *sink,
                                  struct quota_error *err);

#endif
