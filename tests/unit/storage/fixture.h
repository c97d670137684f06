/* A store in a temporary folder, with an engine behind it and a second client that edits in SQL. */
#ifndef TESTS_UNIT_STORAGE_FIXTURE_H
#define TESTS_UNIT_STORAGE_FIXTURE_H

#include <sqlite3.h>

#include "quota/base/instant.h"
#include "storage/quotas/change.h"
#include "storage/quotas/quotas.h"
#include "storage/reload/refresh.h"
#include "tests/support/folder.h"
#include "tests/support/test.h"

#define START_MS INT64_C(1893456000000) /* 2030-01-01T00:00:00Z */
#define BUSY_MS 20

#define FIXTURE_TEST(test) cmocka_unit_test_setup_teardown(test, fixture_setup, fixture_teardown)

/* Both expect the call to take &fixture.err. */
#define assert_ok(call) fixture_expect((call), QUOTA_OK, "", #call)
#define assert_fails(call, status, part) fixture_expect((call), status, part, #call)

extern struct fixture {
    const char *folder, *path;
    struct store *store;
    struct engine *engine;
    struct refresh *refresh;
    int64_t now_ms;
    struct quota_error err;
} fixture;

int fixture_setup(void **state);
int fixture_teardown(void **state);
void fixture_expect(enum quota_status got, enum quota_status wanted, const char *part,
                    const char *call);

/* Close and open the store, the engine and the refresh, as a server would. */
void fixture_stop(void);
void fixture_start(void);

/* Runs SQL on a connection of its own under trusted_schema=OFF. Gives the rows as the shell prints
 * them, with spaces between them in place of newlines, or "error: " and the message. */
PRINTF_LIKE(1) const char *sql_try(const char *format, ...);

/* The same, and it must succeed. */
const char *sql(const char *text);

struct subject subject_at(const char *path);

/* A document with one request_number limit a day, or an empty one if amount is negative. */
struct document daily(const char *path, int64_t amount);

void begin(void);

/* Commits, catches up, and gives the revision. */
int64_t commit(void);

/* Puts daily(path, amount) in the open change, or as a change of its own. */
void put_daily(const char *path, int64_t amount);
int64_t set_daily(const char *path, int64_t amount);

/* Reads in a snapshot of its own. The caller clears the result. */
struct document stored(const char *path);

enum quota_status try_catch_up(void);
void catch_up(void);

/* The amount of the limit that the engine applies to a user, or -1. */
int64_t amount_in_force(const char *user);

/* Charges one request, and gives what is left. */
int64_t charge(const char *user);

/* Words joined by spaces. Zeroed, it is empty. */
struct words {
    char text[4096];
    int count, most; /* if `most` is set, words_add stops a walk there */
};

enum quota_status words_add(struct words *words, const char *word);

/* A quotas_visit_fn that adds each path to a struct words. */
enum quota_status words_add_path(void *context, struct document *document);

#endif
