/* Reading JSON that people wrote: forgiving about form, and exact about what is wrong. `what` names
 * the field in a message. A reader refuses a NULL value as missing, and writes *out on success. */
#ifndef API_JSON_INPUT_H
#define API_JSON_INPUT_H

#include <jansson.h>

#include "quota/base/status.h"
#include "quota/base/text.h"

/* Parses a whole body, after any BOM. Refuses an empty one, a NUL and a repeated field, which it
 * names. The caller releases *out with json_decref; it is NULL after a failure. */
enum quota_status input_parse(struct text body, json_t **out, struct quota_error *err);

/* Parses the one value, of at most 1 MiB, that starts at *at in a text with no NUL, and moves *at
 * past it. This reads a large file a piece at a time; a message gives the line in the whole of it.
 */
enum quota_status input_parse_at(struct text whole, size_t *at, json_t **out,
                                 struct quota_error *err);

/* The line, from 1, that holds the byte at an offset. */
size_t input_line(struct text whole, size_t at);

/* Requires an object with no field but those in `fields`, which ends in NULL. */
enum quota_status input_object(const char *what, json_t *value, const char *const *fields,
                               struct quota_error *err);

/* Takes `3`, `3.0`, `3e0` and `"3"`. Both bounds are within 2^53-1 of zero. */
enum quota_status input_integer(const char *what, const json_t *value, int64_t min, int64_t max,
                                int64_t *out, struct quota_error *err);

/* The same for text: `3`, `-3` or `3.0`. */
enum quota_status input_digits(const char *what, struct text text, int64_t min, int64_t max,
                               int64_t *out, struct quota_error *err);

/* Takes `true` and `"true"`. */
enum quota_status input_bool(const char *what, const json_t *value, bool *out,
                             struct quota_error *err);

/* The text is borrowed from value. It is valid UTF-8, and its only NUL follows its end. */
enum quota_status input_text(const char *what, const json_t *value, struct text *out,
                             struct quota_error *err);

/* Gives the index of a string among choices, in any letter case. */
enum quota_status input_choice(const char *what, const json_t *value, const char *const *choices,
                               size_t count, int *out, struct quota_error *err);

/* Fails with "WHAT must be EXPECTED, not a string", or whatever value is. */
enum quota_status input_mismatch(const char *what, const json_t *value, const char *expected,
                                 struct quota_error *err);

/* An object's field, or NULL if it is absent or `null`. */
json_t *input_optional(const json_t *object, const char *name);

#endif
