/* JSON that has been through a word processor, a wiki or a chat. */
#ifndef API_TRANSFER_HBASE_PASTED_JSON_H
#define API_TRANSFER_HBASE_PASTED_JSON_H

#include "api/transfer/encoding.h"

/* Whether decoded text is meant as JSON rather than as HBase text: past blanks and a code fence,
 * it starts with an object or a list of objects. */
bool pasted_json_detect(struct text text);

/* Straightens the curly quotes around strings, and blanks code fences and the odd spaces between
 * strings. Valid JSON comes out as it went in, and every line keeps its number. Release out with
 * encoding_release; after a failure it is zeroed. */
enum quota_status pasted_json_repair(struct text text, struct decoded *out,
                                     struct quota_error *err);

#endif
