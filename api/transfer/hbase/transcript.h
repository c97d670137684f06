/* Reads HBase text: a `set_quota` script, `list_quotas` output, or a shell session with both. */
#ifndef API_TRANSFER_HBASE_TRANSCRIPT_H
#define API_TRANSFER_HBASE_TRANSCRIPT_H

#include "api/transfer/hbase/statement.h"

/* What a call is shown lasts only for the call. A failure ends the reading and is returned. */
struct transcript_sink {
    /* Statements come in the order written. The message of a failure is given the line. */
    enum quota_status (*statement)(void *context, const struct statement *statement,
                                   struct quota_error *err);
    /* Warnings come last, one for each kind however many lines it concerns. */
    enum quota_status (*warning)(void *context, const char *message, struct quota_error *err);
    void *context;
};

/* Takes what encoding_decode gives, and needs the same few kilobytes for text of any size.
 * An error starts with `line N: ` unless the text has no statement at all. Statements before it
 * have been delivered, so keep none of them until this returns QUOTA_OK. */
enum quota_status transcript_read(struct text text, const struct transcript_sink *sink,
                                  struct quota_error *err);

#endif
