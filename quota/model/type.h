/* The throttle types, and what a piece of work costs under each. */
#ifndef QUOTA_MODEL_TYPE_H
#define QUOTA_MODEL_TYPE_H

#include <stdbool.h>
#include <stdint.h>

#include "quota/base/status.h"
#include "quota/base/text.h"

/* The largest number anywhere: every JSON reader keeps it. Sums saturate here. */
#define QUOTA_MAX INT64_C(9007199254740991)

enum unit { UNIT_COUNT, UNIT_BYTES, UNIT_CAPACITY, UNIT_MS, UNIT_SLOTS };
enum side { SIDE_BOTH, SIDE_READ, SIDE_WRITE, SIDE_COUNT };
/* The flag that a check needs before a type applies to it. */
enum mark { MARK_NONE, MARK_ATOMIC, MARK_BACKGROUND };

/* In the order that breaks ties. The last column is the type whose refusal message HBase clients
 * get, since they parse only their own nine. */
/* clang-format off */
#define TYPES(X)                                                                                   \
    X(REQUEST_NUMBER,        "request_number",           COUNT,    BOTH,  NONE,       REQUEST_NUMBER) \
    X(READ_NUMBER,           "read_number",              COUNT,    READ,  NONE,       READ_NUMBER)    \
    X(WRITE_NUMBER,          "write_number",             COUNT,    WRITE, NONE,       WRITE_NUMBER)   \
    X(REQUEST_SIZE,          "request_size",             BYTES,    BOTH,  NONE,       REQUEST_SIZE)   \
    X(READ_SIZE,             "read_size",                BYTES,    READ,  NONE,       READ_SIZE)      \
    X(WRITE_SIZE,            "write_size",               BYTES,    WRITE, NONE,       WRITE_SIZE)     \
    X(REQUEST_CAPACITY,      "request_capacity_unit",    CAPACITY, BOTH,  NONE,       REQUEST_CAPACITY) \
    X(READ_CAPACITY,         "read_capacity_unit",       CAPACITY, READ,  NONE,       READ_CAPACITY)  \
    X(WRITE_CAPACITY,        "write_capacity_unit",      CAPACITY, WRITE, NONE,       WRITE_CAPACITY) \
    X(ATOMIC_REQUEST_NUMBER, "atomic_request_number",    COUNT,    BOTH,  ATOMIC,     REQUEST_NUMBER) \
    X(ATOMIC_READ_SIZE,      "atomic_read_size",         BYTES,    READ,  ATOMIC,     READ_SIZE)      \
    X(ATOMIC_WRITE_SIZE,     "atomic_write_size",        BYTES,    WRITE, ATOMIC,     WRITE_SIZE)     \
    X(BACKGROUND_NUMBER,     "background_number",        COUNT,    BOTH,  BACKGROUND, REQUEST_NUMBER) \
    X(BACKGROUND_SIZE,       "background_size",          BYTES,    BOTH,  BACKGROUND, REQUEST_SIZE)   \
    X(HANDLER_USAGE,         "request_handler_usage_ms", MS,       BOTH,  NONE,       REQUEST_NUMBER) \
    X(CONCURRENCY,           "concurrency",              SLOTS,    BOTH,  NONE,       REQUEST_NUMBER)
/* clang-format on */

#define AS_ENUM(id, ...) TYPE_##id,
enum type { TYPES(AS_ENUM) TYPE_COUNT };
#undef AS_ENUM

struct type_info {
    const char *name;
    enum unit unit;
    enum side side;
    enum mark mark;
    enum type nearest_in_hbase; /* itself, for a type that HBase has */
};

extern const struct type_info type_table[TYPE_COUNT];

/* What a request does. Each amount is 0 to QUOTA_MAX. */
/* clang-format off */
#define WORK_FIELDS(X)               \
    X(READS,       "reads")          \
    X(WRITES,      "writes")         \
    X(SCANS,       "scans")          \
    X(READ_BYTES,  "read_bytes")     \
    X(WRITE_BYTES, "write_bytes")    \
    X(HANDLER_MS,  "handler_ms")
/* clang-format on */

#define AS_ENUM(id, name) WORK_##id,
enum work_field { WORK_FIELDS(AS_ENUM) WORK_FIELD_COUNT };
#undef AS_ENUM

/* Stands for an amount that a caller left out, in a check or a settle. */
#define WORK_UNSTATED INT64_C(-1)

struct work {
    int64_t amounts[WORK_FIELD_COUNT];
    bool atomic, background;
};

/* Takes any letter case. */
enum quota_status type_parse(struct text name, enum type *out, struct quota_error *err);

/* Whether a limit of this type applies to the work, whose amounts must all be stated. */
static inline bool type_applies(enum type type, const struct work *work)
{
    const struct type_info *info = &type_table[type];
    const int64_t *amounts = work->amounts;

    if ((info->mark == MARK_ATOMIC && !work->atomic) ||
        (info->mark == MARK_BACKGROUND && !work->background))
        return false;
    if (info->side == SIDE_READ)
        return (amounts[WORK_READS] | amounts[WORK_SCANS] | amounts[WORK_READ_BYTES]) != 0;
    if (info->side == SIDE_WRITE)
        return (amounts[WORK_WRITES] | amounts[WORK_WRITE_BYTES]) != 0;
    return true;
}

/* What the work costs under a type that applies to it. */
static inline int64_t type_cost(enum type type, const struct work *work)
{
    const struct type_info *info = &type_table[type];
    const int64_t *amounts = work->amounts;
    int64_t read = amounts[WORK_READ_BYTES];
    int64_t written = amounts[WORK_WRITE_BYTES];

    switch (info->unit) {
    case UNIT_COUNT:
        read = amounts[WORK_READS] + amounts[WORK_SCANS];
        written = amounts[WORK_WRITES];
        break;
    case UNIT_BYTES:
        break;
    case UNIT_CAPACITY:
        read = (read + 1023) / 1024;
        written = (written + 1023) / 1024;
        break;
    case UNIT_MS:
        return amounts[WORK_HANDLER_MS];
    case UNIT_SLOTS:
        return 1;
    }
    int64_t cost = (info->side == SIDE_WRITE ? 0 : read) + (info->side == SIDE_READ ? 0 : written);
    return cost < QUOTA_MAX ? cost : QUOTA_MAX;
}

#endif
