/* The fields of what callers send, each declared once, for the scanner, for jansson and for query
 * strings. These readers decide what is valid: the scanner either agrees with them, or leaves
 * the item to them. */
#ifndef API_CHECK_FORM_H
#define API_CHECK_FORM_H

#include <jansson.h>

#include "api/core/query.h"
#include "api/json/buffer.h"
#include "quota/model/check.h"

/* What lies at a field's offset. */
enum field_kind {
    FIELD_TEXT,   /* struct text */
    FIELD_NUMBER, /* int64_t */
    FIELD_FLAG,   /* bool */
    FIELD_MODE,   /* enum mode */
    FIELD_TICKET, /* struct ticket_id */
    FIELD_LEAST,  /* int64_t: the least of a list of numbers, or `max` if it is empty */
};

struct field {
    struct text name;
    enum field_kind kind;
    size_t offset;
    int64_t min, max;
};

struct form {
    const char *noun; /* with its article */
    const struct field *fields;
    size_t field_count;
    bool needs_first_field;
    size_t item_size;
    void (*init)(void *item);
    /* Checks what no single field shows, and fills in defaults. May be NULL. */
    enum quota_status (*prepare)(void *item, struct quota_error *err);
};

struct signal_report {
    struct text source;
    int64_t value; /* once prepared, also when indexes were given */
    int64_t leader_index, least_follower_index;
};

/* Their items are a struct check, a struct settle and a struct signal_report. */
extern const struct form form_check, form_settle, form_signal;

/* Each fills an item, not yet prepared, that borrows its texts from the source. A `null` in JSON
 * and an empty parameter in a query count as left out. Unknown fields are passed over. */
enum quota_status form_read_json(const struct form *form, const json_t *object, void *item,
                                 struct quota_error *err);
enum quota_status form_read_query(const struct form *form, const struct query *query, void *item,
                                  struct quota_error *err);

/* Sets one field of an item from a value that was sent as plain text, which it may borrow. */
enum quota_status form_read_text(const struct field *field, struct text given, void *item,
                                 struct quota_error *err);

static inline enum quota_status form_prepare(const struct form *form, void *item,
                                             struct quota_error *err)
{
    return form->prepare != NULL ? form->prepare(item, err) : QUOTA_OK;
}

/* Adds the member `ignored` to an answer, if the object has unknown fields. */
void form_write_ignored(const struct form *form, json_t *object, struct buffer *out);

#endif
