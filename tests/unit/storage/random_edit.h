/* Valid documents that use every column of the quota table. */
#ifndef TESTS_UNIT_STORAGE_RANDOM_EDIT_H
#define TESTS_UNIT_STORAGE_RANDOM_EDIT_H

#include "quota/model/document.h"
#include "tests/support/rng.h"

/* Puts three limits in the document, and may first remove a layer. */
void random_edit(struct rng *rng, struct document *document);

#endif
