/* Reads plain JSON objects where they lie, with no allocation.
 *
 * Plain means known fields, each given once, whose values are strings with no escapes, whole
 * numbers in range, flags or `null`. The scanner reports no errors: it declines anything else, for
 * jansson to judge. Each function takes the unread bytes, from `at` up to `end`. */
#ifndef API_CHECK_SCAN_H
#define API_CHECK_SCAN_H

#include "api/check/form.h"

/* Passes over JSON's white space. */
static inline const char *scan_space(const char *at, const char *end)
{
    while (at < end && *at <= ' ' && (*at == ' ' || *at == '\n' || *at == '\r' || *at == '\t'))
        at++;
    return at;
}

/* Fills an item as form_read_json would, and returns where the object ends; or NULL to decline. */
const char *scan_item(const struct form *form, const char *at, const char *end, void *item);

/* Finds the comma or bracket that ends an array's item, or else `end`. It judges nothing. */
const char *scan_extent(const char *at, const char *end);

#endif
