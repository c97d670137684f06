#include "quota/model/settings.h"

const char *const settings_enforcement_names[ENFORCEMENT_COUNT] = {"on", "observe", "off"};

void settings_init(struct settings *settings)
{
    *settings = (struct settings){.enforcement = ENFORCEMENT_ON,
                                  .exceed_reserve_percent = 10,
                                  .exempt_count = 1,
                                  .exempt_namespaces = {"hbase"}};
}

enum quota_status settings_exempt(struct settings *settings, struct text namespace,
                                  struct quota_error *err)
{
    enum quota_status status = subject_check_namespace(namespace, err);
    if (status != QUOTA_OK || settings_is_exempt(settings, namespace))
        return status;
    if (settings->exempt_count == SETTINGS_MAX_EXEMPT)
        return quota_fail(err, QUOTA_INVALID, "exempt_namespaces holds at most %d namespaces",
                          SETTINGS_MAX_EXEMPT);
    text_copy(settings->exempt_namespaces[settings->exempt_count++], namespace);
    return QUOTA_OK;
}

bool settings_is_exempt(const struct settings *settings, struct text namespace)
{
    if (namespace.length == 0 || namespace.length > NAME_MAX_BYTES)
        return false;
    for (size_t i = 0; i < settings->exempt_count; i++) {
        const char *exempt = settings->exempt_namespaces[i];
        /* Every check asks, and the first byte nearly always answers. */
        if (exempt[0] == namespace.bytes[0] && text_equal(text_of(exempt), namespace))
            return true;
    }
    return false;
}
