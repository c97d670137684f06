/* What the reader of HBase text makes of a body, written down so that tests compare strings. */
#ifndef TESTS_UNIT_API_HEARD_H
#define TESTS_UNIT_API_HEARD_H

#include "quota/base/text.h"

struct heard {
    /* A line each, such as `users/a read_size 1024/sec cluster`, `users/a read_size none`,
     * `users/a none`, `users/a bypass on` or `exceed off`. Empty after a failure. */
    char *statements;
    char *warnings; /* a line each */
    char *error;    /* empty unless the body was refused */
};

struct heard heard_from(struct text body);
void heard_clear(struct heard *heard);

/* Fails the test, quoting why, unless the body is read as exactly these statements. */
void heard_expect(const char *why, const char *body, const char *statements);

/* Fails the test unless the body is refused on this line, for this cause. */
void heard_expect_refusal(const char *body, int line, const char *cause);

#endif
