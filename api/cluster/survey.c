#include "api/cluster/survey.h"

#include <stdlib.h>

#include "api/core/query.h"
#include "api/core/sequel.h"
#include "api/json/input.h"

enum quota_status survey_is_asked(const struct query *query, bool *out, struct quota_error *err)
{
    static const char *const choices[] = {"local", "all"};
    int choice = 0;

    TRY(query_choice(query, "nodes", choices, COUNT_OF(choices), &choice, err));
    *out = choice == 1;
    return QUOTA_OK;
}

enum quota_status survey_begin(const struct request *request, const struct reply *reply,
                               const struct survey_kind *kind, size_t limit,
                               struct quota_error *err)
{
    struct survey *survey = reply->body.failed ? NULL : malloc(sizeof *survey);
    if (survey == NULL)
        return quota_fail(err, QUOTA_NOMEM, "no memory to ask the other nodes");

    *survey = (struct survey){.kind = kind, .limit = limit};
    request->sequel->survey = survey;
    TRY(input_parse(buffer_text(&reply->body), &survey->own, err));
    return kind->add(survey, survey->own, err);
}

enum quota_status survey_add(struct survey *survey, struct text answer, struct quota_error *err)
{
    json_t *root = NULL;

    TRY(input_parse(answer, &root, err));
    enum quota_status status = survey->kind->add(survey, root, err);
    json_decref(root);
    return status;
}

void survey_name_unavailable(struct survey *survey, const char *id)
{
    sequel_list_node(&survey->unavailable, id);
}

void survey_write(struct survey *survey, struct reply *reply)
{
    buffer_reset(&reply->body);
    survey->kind->write(survey, &reply->body);
    sequel_add_nodes(reply, "unavailable", &survey->unavailable);
}

void survey_destroy(struct survey *survey)
{
    if (survey == NULL)
        return;
    json_decref(survey->own);
    json_decref(survey->rows);
    buffer_clear(&survey->unavailable);
    free(survey);
}

json_t *survey_first_rows(const json_t *rows, int (*compare)(const void *, const void *),
                          size_t limit)
{
    size_t count = json_array_size(rows);
    json_t **sorted = calloc(count + 1, sizeof(json_t *));
    if (sorted == NULL)
        return NULL;
    for (size_t i = 0; i < count; i++)
        sorted[i] = json_array_get(rows, i);
    qsort(sorted, count, sizeof(json_t *), compare);

    json_t *first = json_array();
    for (size_t i = 0; first != NULL && i < count && i < limit; i++) {
        if (json_array_append(first, sorted[i]) != 0) {
            json_decref(first);
            first = NULL;
        }
    }
    free(sorted);
    return first;
}

static int append_piece(const char *bytes, size_t length, void *out)
{
    buffer_append(out, bytes, length);
    return 0;
}

void survey_write_json(struct buffer *out, const json_t *value)
{
    out->failed |= json_dump_callback(value, append_piece, out, JSON_COMPACT) != 0;
}
