/* Limits as people type them. Many forms are accepted, but an ambiguous one is refused, with a
 * message that names the cause. */
#ifndef QUOTA_MODEL_LIMIT_PARSE_H
#define QUOTA_MODEL_LIMIT_PARSE_H

#include "quota/model/limit.h"

/* Reads `100req/sec`, `1.5G/hour`, `unlimited` or, for concurrency, `4`. The result has the
 * default of every other field, in LAYER_LIMITS. */
enum quota_status limit_parse(enum type type, struct text text, struct limit *out,
                              struct quota_error *err);

/* Reads a quantity with no period, such as `100`, `3.0`, `10MiB` or `unlimited`. */
enum quota_status limit_parse_amount(enum type type, struct text text, int64_t *out,
                                     struct quota_error *err);

/* Tells what a spelled limit counts, if it has a known unit: `10M/sec` counts bytes. */
bool limit_parse_unit(struct text text, enum unit *out);

/* Adds the choices to the message in err, and yields QUOTA_INVALID. */
enum quota_status limit_list_choices(const char *const *names, size_t count,
                                     struct quota_error *err);

/* Finds text among names, in any letter case. The message has `what` and lists the choices. */
enum quota_status limit_parse_choice(const char *what, struct text text, const char *const *names,
                                     size_t count, int *out, struct quota_error *err);

#endif
