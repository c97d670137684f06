/* Quotas as the engine takes them. */
#ifndef TESTS_SUPPORT_DOCUMENT_H
#define TESTS_SUPPORT_DOCUMENT_H

#include "quota/model/document.h"

/* Compares all but the path and the revision. */
bool document_equal(const struct document *a, const struct document *b);

#endif
