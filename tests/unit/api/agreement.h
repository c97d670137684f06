/* Holds batch_read to JSON's grammar, and to jansson's reading of the whole body. */
#ifndef TESTS_UNIT_API_AGREEMENT_H
#define TESTS_UNIT_API_AGREEMENT_H

#include "api/check/form.h"

union item {
    struct check check;
    struct settle settle;
};

enum agreement {
    AGREEMENT_NONE, /* the readings differ */
    AGREEMENT_SCANNED,
    AGREEMENT_DECLINED, /* the scanner left some of it to jansson */
    AGREEMENT_MALFORMED,
    AGREEMENT_COUNT
};

/* Takes a body that nests no deeper than jansson reads. */
enum agreement agreement_on(const struct form *form, struct text body);

#endif
