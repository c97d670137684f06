/* The quota document as requests give it. */
#ifndef API_JSON_DOCUMENT_INPUT_H
#define API_JSON_DOCUMENT_INPUT_H

#include <jansson.h>

#include "quota/model/document.h"

/* Merges a request's fields into a document: limits and shadow by type, and the override whole.
 * An override's `for` counts from now_ms; its `until` may have passed, which is the caller's to
 * judge. After a failure the document is only fit to be cleared. */
enum quota_status document_input_merge(json_t *object, int64_t now_ms, struct document *document,
                                       struct quota_error *err);

#endif
