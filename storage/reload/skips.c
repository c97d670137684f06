#include "storage/reload/skips.h"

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

static void forget(struct skips *skips, const char *subject)
{
    const struct skip key = {.subject = subject};
    struct skip **found = tfind(&key, &skips->tree, compare);

    if (found == NULL)
        return;
    struct skip *skip = *found;
    tdelete(&key, &skips->tree, compare);
    skips->rows -= skip->rows;
    skips->changed = true;
    free(skip);
}

enum quota_status skips_set(struct skips *skips, const char *subject, int64_t rows,
                            const char *reason, struct quota_error *err)
{
    forget(skips, subject);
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
    if (skip == NULL || tsearch(skip, &skips->tree, compare) == NULL) {
        free(skip);
        return quota_fail(err, QUOTA_NOMEM, "no memory to note an unusable row");
    }
    skips->rows += rows;
    skips->changed = true;
    return QUOTA_OK;
}

void skips_clear(struct skips *skips)
{
    tdestroy(skips->tree, free);
    *skips = (struct skips){.changed = true};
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

void skips_report(struct skips *skips, struct refresh_report *report)
{
    if (!skips->changed)
        return;
    skips->changed = false;
    report->skipped_rows = skips->rows;
    report->shown_count = 0;
    twalk_r(skips->tree, show, report);
}
