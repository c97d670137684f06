/* The settings as JSON, both ways. */
#ifndef API_JSON_SETTINGS_JSON_H
#define API_JSON_SETTINGS_JSON_H

#include <jansson.h>

#include "api/json/buffer.h"
#include "quota/model/settings.h"

/* Appends the members to an object that is open. */
void settings_json_write(struct buffer *out, const struct settings *settings);

/* Takes the fields that are given; `null` restores a default. A failure may leave some taken. */
enum quota_status settings_json_merge(json_t *object, struct settings *settings,
                                      struct quota_error *err);

#endif
