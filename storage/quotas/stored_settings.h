/* The settings table. */
#ifndef STORAGE_QUOTAS_STORED_SETTINGS_H
#define STORAGE_QUOTAS_STORED_SETTINGS_H

#include "quota/model/settings.h"
#include "storage/quotas/store.h"

/* A value that cannot be used, which only an edit in SQL can leave, reads as its default. */
enum quota_status stored_settings_get(struct store *store, struct settings *out,
                                      struct quota_error *err);

/* The same, but as if the audit entries after after_id, up to last_id, had not been made. Sets
 * fault to why a value could not be used, or to "". */
enum quota_status stored_settings_without(struct store *store, int64_t after_id, int64_t last_id,
                                          struct settings *out, struct quota_error *fault,
                                          struct quota_error *err);

/* Needs an open change. Each setting that differs gets an audit entry. */
enum quota_status stored_settings_put(struct store *store, const struct settings *settings,
                                      struct quota_error *err);

#endif
