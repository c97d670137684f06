/* cmocka with the headers it needs, and what every test shares.
 *
 * A helper in this folder fails the running test when it cannot do its job, so callers check
 * nothing. Outside a test it ends the program. On another thread than the test's, use only
 * functions that report failure by their result, such as client_try_call. */
#ifndef TESTS_SUPPORT_TEST_H
#define TESTS_SUPPORT_TEST_H

#include <setjmp.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#include <cmocka.h>

#include "quota/base/status.h"

/* A NULL-ended list of strings, for arguments and environments. */
#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

#define PRINTF_LIKE(position) __attribute__((format(printf, position, (position) + 1)))

/* Like fail_msg, but compilers know that it does not return, and long messages are kept whole. */
PRINTF_LIKE(1) _Noreturn void test_abort(const char *format, ...);

/* Returns what an allocation gave, unless that is NULL. */
__attribute__((returns_nonnull)) void *test_allocated(void *memory);

/* The caller frees the result. */
PRINTF_LIKE(1) char *test_format(const char *format, ...);
__attribute__((format(printf, 1, 0))) char *test_format_list(const char *format, va_list values);

void assert_contains(const char *text, const char *part);
void assert_lacks(const char *text, const char *part);

/* cmocka does not declare that a failed assertion ends the test, so the analyzer would follow it.
 */
#ifdef __clang_analyzer__
#undef fail
#undef assert_true
#undef assert_false
#undef assert_non_null
#undef assert_int_equal
#define fail() abort()
#define assert_true(held) ((held) ? (void)0 : abort())
#define assert_false(held) assert_true(!(held))
#define assert_non_null(pointer) assert_true((pointer) != NULL)
#define assert_int_equal(a, b) assert_true((uintmax_t)(a) == (uintmax_t)(b))
#endif

#endif
