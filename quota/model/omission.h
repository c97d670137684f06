/* Why a limit that covers a check is not in force for it. */
#ifndef QUOTA_MODEL_OMISSION_H
#define QUOTA_MODEL_OMISSION_H

/* clang-format off */
#define OMISSIONS(X)                                                                   \
    X(NONE,           "",               "")                                            \
    X(OFF,            "off",            "enforcement is off")                          \
    X(EXEMPT,         "exempt",         "the namespace is exempt")                     \
    X(BYPASS,         "bypass",         "the user has a bypass")                       \
    X(DISPLACED,      "displaced",      "a more specific subject supplies this level") \
    X(REPLACED,       "replaced",       "an override replaces this type")              \
    X(NOT_APPLICABLE, "not_applicable", "the check does no work of this type")
/* clang-format on */

#define AS_ENUM(id, ...) OMISSION_##id,
enum omission { OMISSIONS(AS_ENUM) OMISSION_COUNT };
#undef AS_ENUM

#endif
