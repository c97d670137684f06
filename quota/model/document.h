/* A subject's whole quota: what the API shows, storage keeps and the engine is given. */
#ifndef QUOTA_MODEL_DOCUMENT_H
#define QUOTA_MODEL_DOCUMENT_H

#include "quota/model/limit.h"
#include "quota/model/subject.h"

#define DOCUMENT_MAX_WEIGHT 1000

/* A zeroed document is empty and owns nothing. It is small, since an import holds very many. */
struct document {
    char *path;           /* canonical */
    struct limit *limits; /* of all layers, in key order; the document owns their signal names */
    size_t count;
    char *plan; /* the name of the plan that it holds, or NULL */
    int64_t revision;
    int64_t override_until_ms; /* 0 when there are no override limits */
    int weight;                /* in fair shares; 0 when unset */
    bool override_replaces;
    bool bypass;
};

/* Starts an empty document. After a failure it is zeroed. */
enum quota_status document_init(struct document *document, const struct subject *subject,
                                struct quota_error *err);

/* Makes out a deep copy. After a failure it is zeroed. */
enum quota_status document_copy(const struct document *document, struct document *out,
                                struct quota_error *err);

/* Frees what the document owns and zeroes it. */
void document_clear(struct document *document);

void document_subject(const struct document *document, struct subject *out);

/* Adds a copy of limit, in place of any with its key. More than LIMIT_MAX_PERIODS for a type are
 * QUOTA_INVALID. A failure changes nothing. */
enum quota_status document_put(struct document *document, const struct limit *limit,
                               struct quota_error *err);

/* Names the plan that it holds, or with NULL none. A failure changes nothing. */
enum quota_status document_set_plan(struct document *document, const char *name,
                                    struct quota_error *err);

/* Adds what the document gets from its plan: the weight unless it has one, and in each layer the
 * limits of the types that it does not limit there. */
enum quota_status document_fill(struct document *document, const struct document *plan,
                                struct quota_error *err);

/* A bit for each type that the layer limits. */
uint32_t document_types(const struct document *document, enum layer layer);

/* The limit with key's layer, type and period, or NULL. */
const struct limit *document_find(const struct document *document, const struct limit *key);

bool document_has_layer(const struct document *document, enum layer layer);

/* TYPE_COUNT stands for every type. Removing the last override limit also resets override_until_ms
 * and override_replaces. */
void document_remove_type(struct document *document, enum layer layer, enum type type);
void document_remove_layer(struct document *document, enum layer layer);

/* Leaves only the subject and the revision. */
void document_remove_all(struct document *document);

/* Removes the override if it is over at now_ms, and says whether it did. */
bool document_expire(struct document *document, int64_t now_ms);

/* Whether it has no limits, bypass, plan or weight. Writing an empty document deletes the quota. */
bool document_is_empty(const struct document *document);

/* Validates each limit, that only `users/U` has a bypass, that an override has an end, and that a
 * plan has neither an override nor a plan. */
enum quota_status document_validate(const struct document *document, struct quota_error *err);

#endif
