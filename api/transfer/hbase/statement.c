#include "api/transfer/hbase/statement.h"

#include <assert.h>

bool statement_is_setting(const struct statement *statement)
{
    return statement->kind == STATEMENT_SET_ENFORCEMENT || statement->kind == STATEMENT_SET_EXCEED;
}

void statement_apply_setting(const struct statement *statement, struct settings *settings)
{
    assert(statement_is_setting(statement));
    if (statement->kind == STATEMENT_SET_EXCEED)
        settings->exceed = statement->on;
    else
        settings->enforcement = statement->on ? ENFORCEMENT_ON : ENFORCEMENT_OFF;
}

enum quota_status statement_apply(const struct statement *statement, struct document *document,
                                  struct quota_error *err)
{
    assert(!statement_is_setting(statement));
    if (statement->kind == STATEMENT_SET_LIMIT || statement->kind == STATEMENT_REMOVE_TYPE)
        document_remove_type(document, LAYER_LIMITS, statement->limit.type);
    else if (statement->kind == STATEMENT_REMOVE_LIMITS)
        document_remove_layer(document, LAYER_LIMITS);
    else
        document->bypass = statement->on;
    return statement->kind == STATEMENT_SET_LIMIT ? document_put(document, &statement->limit, err)
                                                  : QUOTA_OK;
}

bool statement_drops_user_rules(const struct statement *statement, const struct document *document)
{
    return statement->kind == STATEMENT_REMOVE_LIMITS &&
           statement->subject.shape.within == LEVEL_USER && !document->bypass;
}
