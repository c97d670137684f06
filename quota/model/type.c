#include "quota/model/type.h"

#include "quota/model/limit_parse.h"

#define AS_INFO(id, name, unit, side, mark, nearest) \
    {name, UNIT_##unit, SIDE_##side, MARK_##mark, TYPE_##nearest},
const struct type_info type_table[TYPE_COUNT] = {TYPES(AS_INFO)};

enum quota_status type_parse(struct text name, enum type *out, struct quota_error *err)
{
#define AS_NAME(id, spelled, ...) spelled,
    static const char *const names[TYPE_COUNT] = {TYPES(AS_NAME)};
    int type = 0;

    enum quota_status status = limit_parse_choice("type", name, names, TYPE_COUNT, &type, err);
    if (status == QUOTA_OK)
        *out = (enum type)type;
    return status;
}
