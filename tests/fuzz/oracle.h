/* What the fuzz targets share. A broken rule aborts, so that libFuzzer keeps the input. */
#ifndef TESTS_FUZZ_ORACLE_H
#define TESTS_FUZZ_ORACLE_H

#include "quota/base/status.h"
#include "quota/base/text.h"

#define MUST(condition) ((condition) ? (void)0 : oracle_fail(__FILE__, __LINE__, #condition))

/* Each target defines this. The input lies in memory of its exact size. */
void fuzz_input(struct text input);

/* libFuzzer's entry point, which calls fuzz_input. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

_Noreturn void oracle_fail(const char *file, int line, const char *condition);

/* Whether the status is QUOTA_OK. Any other must be QUOTA_INVALID, with a message fit to show. */
bool oracle_accepts(enum quota_status status, const struct quota_error *err);

/* By jansson's reading, not ours. */
bool oracle_is_utf8(struct text text);

/* Has no control character of either range, C0 or C1, and is UTF-8. */
bool oracle_is_printable(struct text text);

/* A copy that ends in a NUL, for the caller to free. */
char *oracle_string(struct text text);

#endif
