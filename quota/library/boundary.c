#include "quota/library/boundary.h"

#include <stdatomic.h>
#include <stdlib.h>

#include <stdio.h>

/* No struct will grow this far, so a larger size is memory that was never set. */
#define MAX_SIZE 4096

enum quota_status boundary_require(const char *what, const void *pointer, struct quota_error *err)
{
    return pointer != NULL ? QUOTA_OK : quota_fail(err, QUOTA_INVALID, "%s is NULL", what);
}

enum quota_status boundary_size(const struct layout *layout, const void *theirs, size_t *out,
                                struct quota_error *err)
{
    if (theirs == NULL)
        return quota_fail(err, QUOTA_INVALID, "the %s is NULL", layout->name);
    memcpy(out, theirs, sizeof *out);
    if (*out < layout->first_size || *out > MAX_SIZE)
        return quota_fail(err, QUOTA_INVALID, "the %s has size %zu; start it from %s", layout->name,
                          *out, layout->macro);
    return QUOTA_OK;
}

static void copy_and_pad(void *to, size_t to_size, const void *from, size_t from_size)
{
    memcpy(to, from, from_size < to_size ? from_size : to_size);
    if (from_size < to_size)
        memset((char *)to + from_size, 0, to_size - from_size);
}

enum quota_status boundary_copy_in(const struct layout *layout, const void *theirs, size_t size,
                                   void *ours, struct quota_error *err)
{
    copy_and_pad(ours, layout->size, theirs, size);
    for (size_t i = layout->size; i < size; i++) {
        if (((const char *)theirs)[i] != 0)
            return quota_fail(err, QUOTA_INVALID,
                              "the %s sets a field that libquotad " QUOTAD_VERSION
                              " lacks; upgrade the library",
                              layout->name);
    }
    return QUOTA_OK;
}

enum quota_status boundary_read(const struct layout *layout, const void *theirs, void *ours,
                                struct quota_error *err)
{
    size_t size = 0;
    enum quota_status status = boundary_size(layout, theirs, &size, err);
    return status == QUOTA_OK ? boundary_copy_in(layout, theirs, size, ours, err) : status;
}

void boundary_copy_out(const struct layout *layout, const void *ours, void *theirs, size_t size)
{
    copy_and_pad(theirs, size, ours, layout->size);
    memcpy(theirs, &size, sizeof size);
}

enum quotad_status boundary_result(enum quota_status status, const struct quota_error *err,
                                   struct quotad_error *error)
{
    if (status == QUOTA_OK)
        return QUOTAD_OK;
    if (error != NULL)
        (void)snprintf(error->message, sizeof error->message, "%s", err->message);
    if (status == QUOTA_NOMEM)
        return QUOTAD_NO_MEMORY;
    return status == QUOTA_FULL ? QUOTAD_FULL : QUOTAD_INVALID;
}

const char *boundary_period_name(const struct quotad *quotad, enum period period)
{
    const char *word = period_word(period);
    if (word != NULL)
        return word;
    const struct kept_period *kept = quotad->periods;
    while (kept != NULL && kept->period != period)
        kept = kept->next;
    return kept != NULL ? kept->name.text : NULL;
}

enum quota_status boundary_keep_period(struct quotad *quotad, enum period period,
                                       struct quota_error *err)
{
    if (boundary_period_name(quotad, period) != NULL)
        return QUOTA_OK;
    struct kept_period *kept = malloc(sizeof *kept);
    if (kept == NULL)
        return quota_fail(err, QUOTA_NOMEM, "no memory for a period");
    *kept = (struct kept_period){quotad->periods, period, period_name(period)};
    while (!atomic_compare_exchange_weak(&quotad->periods, &kept->next, kept))
        continue;
    return QUOTA_OK;
}

void boundary_free_periods(struct quotad *quotad)
{
    for (struct kept_period *kept = quotad->periods, *next = NULL; kept != NULL; kept = next) {
        next = kept->next;
        free(kept);
    }
}
