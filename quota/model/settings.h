/* The switches that hold for every quota. */
#ifndef QUOTA_MODEL_SETTINGS_H
#define QUOTA_MODEL_SETTINGS_H

#include "quota/model/subject.h"

#define SETTINGS_MAX_EXEMPT 64

enum enforcement { ENFORCEMENT_ON, ENFORCEMENT_OBSERVE, ENFORCEMENT_OFF, ENFORCEMENT_COUNT };

extern const char *const settings_enforcement_names[ENFORCEMENT_COUNT];

/* A plain value: copy it by assignment. */
struct settings {
    enum enforcement enforcement;
    bool exceed;
    int exceed_reserve_percent; /* 0 to 100 */
    size_t exempt_count;
    char exempt_namespaces[SETTINGS_MAX_EXEMPT][NAME_MAX_BYTES + 1];
};

/* Enforcement on, no exceed, a reserve of 10%, and `hbase` exempt. */
void settings_init(struct settings *settings);

/* Validates a namespace and adds it to the exempt ones, unless it is there. */
enum quota_status settings_exempt(struct settings *settings, struct text namespace,
                                  struct quota_error *err);

bool settings_is_exempt(const struct settings *settings, struct text namespace);

#endif
