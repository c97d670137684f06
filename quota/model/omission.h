/* Why a limit that covers a check is not in force for it. */
#ifndef QUOTA_MODEL_OMISSION_H
#define QUOTA_MODEL_OMISSION_H

#include <stdbool.h>

/* clang-format off */
#define OMISSIONS(X)                                                                   \
    X(NONE,           "",               "")                                            \
    X(OFF,            "off",            "enforcement is off")                          \
    X(EXEMPT,         "exempt",         "the namespace is exempt")                     \
    X(BYPASS,         "bypass",         "the user has a bypass")                       \
    X(DISPLACED,      "displaced",      "a more specific subject supplies this level") \
    X(OWN_LIMIT,      "own_limit",      "the plan's holder sets this type itself")     \
    X(REPLACED,       "replaced",       "an override replaces this type")              \
    X(NOT_APPLICABLE, "not_applicable", "the check does no work of this type")
/* clang-format on */

#define AS_ENUM(id, ...) OMISSION_##id,
enum omission { OMISSIONS(AS_ENUM) OMISSION_COUNT };
#undef AS_ENUM

/* Whether another subject is the cause. */
static inline bool omission_has_cause(enum omission omission)
{
    return omission >= OMISSION_DISPLACED && omission <= OMISSION_REPLACED;
}

#endif
