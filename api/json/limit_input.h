/* One limit as requests give it: a string such as "100req/sec", or an object. */
#ifndef API_JSON_LIMIT_INPUT_H
#define API_JSON_LIMIT_INPUT_H

#include <jansson.h>

#include "quota/model/limit.h"

/* Gives a valid limit in LAYER_LIMITS. The name of its signal is borrowed from value. */
enum quota_status limit_input_read(enum type type, json_t *value, struct limit *out,
                                   struct quota_error *err);

#endif
