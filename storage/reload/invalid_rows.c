#include "storage/reload/invalid_rows.h"

#include <search.h>
#include <stdio.h>
#include <stdlib.h>

struct skip {
    const char *subject, *reason; /* both in `strings` */
    int64_t rows;
    char strings[];
};

static int compare(const void *a, const void *b)
{
    return strcmp(((const struct skip *)a)->subject, ((const struct skip *)b)->subject);
}

static void forget(struct invalid_rows *invalid_rows, const char *subject)
{
    const struct skip key = {.subject = subject};
    struct skip **found = tfind(&key, &invalid_rows->tree, compare);

    if (found == NULL)
        return;
    struct skip *skip = *found;
    tdelete(&key, &invalid_rows->tree, compare);
    invalid_rows->rows -= skip->rows;
    invalid_rows->changed = true;
    free(skip);
}

enum quota_status invalid_rows_set(struct invalid_rows *invalid_rows, const char *subject,
                                   int64_t rows, const char *reason, struct quota_error *err)
{
    forget(invalid_rows, subject);
    if (rows == 0)
        return QUOTA_OK;

    size_t subject_size = strlen(subject) + 1;
    struct skip *skip = malloc(sizeof *skip + subject_size + strlen(reason) + 1);
    if (skip != NULL) {
        text_copy(skip->strings, text_of(subject));
        text_copy(skip->strings + subject_size, text_of(reason));
        skip->subject = skip->strings;
        skip->reason = skip->strings + subject_size;
        skip->rows = rows;
    }
    if (skip == NULL || tsearch(skip, &invalid_rows->tree, compare) == NULL) {
        free(skip);
        return quota_fail(err, QUOTA_NOMEM, "no memory to note an unusable row");
    }
    invalid_rows->rows += rows;
    invalid_rows->changed = true;
    return QUOTA_OK;
}

void invalid_rows_clear(struct invalid_rows *invalid_rows)
{
    tdestroy(invalid_rows->tree, free);
    *invalid_rows = (struct invalid_rows){.changed = true};
}

static void show(const void *node, VISIT visit, void *context)
{
    struct refresh_report *report = context;
    const struct skip *skip = *(struct skip *const *)node;

    if ((visit != postorder && visit != leaf) || report->shown_count == REFRESH_MAX_SHOWN)
        return;
    struct skipped *shown = &report->shown[report->shown_count++];
    snprintf(shown->subject, sizeof shown->subject, "%s", skip->subject);
    quota_describe(&shown->reason, "%s", skip->reason);
    shown->rows = skip->rows;
}

void invalid_rows_report(struct invalid_rows *invalid_rows, struct refresh_report *report)
{
    if (!invalid_rows->changed)
        return;
    invalid_rows->changed = false;
    report->skipped_rows = invalid_rows->rows;
    report->shown_count = 0;
    twalk_r(invalid_rows->tree, show, report);
}
