/* One thing that HBase text says, and what it does to a quota or to the settings. */
#ifndef API_TRANSFER_HBASE_STATEMENT_H
#define API_TRANSFER_HBASE_STATEMENT_H

#include "quota/model/document.h"
#include "quota/model/settings.h"

enum statement_kind {
    STATEMENT_SET_LIMIT,     /* `limit` takes the place of its type's limits, of any period */
    STATEMENT_REMOVE_TYPE,   /* of `limit`, only the type is set */
    STATEMENT_REMOVE_LIMITS, /* but not the bypass, the shadow limits or the override */
    STATEMENT_SET_BYPASS,    /* to `on` */
    STATEMENT_SET_ENFORCEMENT,
    STATEMENT_SET_EXCEED,
};

/* A plain value, and always a valid one. */
struct statement {
    enum statement_kind kind;
    size_t line;            /* where it starts, from 1 */
    struct subject subject; /* unset for a setting */
    struct limit limit;
    bool on;
};

bool statement_is_setting(const struct statement *statement);

/* For a setting. */
void statement_apply_setting(const struct statement *statement, struct settings *settings);

/* For all but a setting. The document is that of the statement's subject, and may come out empty.
 * After a failure it is only fit to be cleared. */
enum quota_status statement_apply(const struct statement *statement, struct document *document,
                                  struct quota_error *err);

/* Whether the statement, applied to its subject's document, also drops the user's table and
 * namespace rules. If so, apply it to the document of each of those too. */
bool statement_drops_user_rules(const struct statement *statement, const struct document *document);

#endif
