/* A body of one item or an array of them, and the frame of its answer.
 *
 * The whole body is read before anything is done, so a malformed one changes nothing. An invalid
 * item of an array is set aside with its error, which the answer has in its place. */
#ifndef API_CHECK_BATCH_H
#define API_CHECK_BATCH_H

#include "api/check/form.h"

#define BATCH_MAX_ITEMS 1000
/* So many items need no allocation. */
#define BATCH_CHUNK 64

/* What there is to say about an item that was not plain and valid. */
struct item_note {
    size_t position;
    json_t *object; /* what a valid item borrows from */
    char *error;    /* NULL for a valid item */
};

struct batch {
    const struct form *form;
    bool is_array;
    void *items; /* the valid ones, prepared; they borrow from the body */
    size_t count;

    size_t positions; /* all items, valid or not */
    struct item_note *notes;
    size_t item_note_count;
    size_t answered, notes_answered;
    union {
        struct check checks[BATCH_CHUNK];
        struct settle settles[BATCH_CHUNK];
    } first_items;
};

/* Fails if the body is malformed, or is a single item that is invalid. Call batch_clear after it,
 * either way. */
enum quota_status batch_read(struct batch *batch, const struct form *form, struct text body,
                             struct quota_error *err);

void batch_clear(struct batch *batch);

/* Call these two around the members of each valid item's answer, in order. */
void batch_open_answer(struct batch *batch, struct buffer *out);
void batch_close_answer(struct batch *batch, struct buffer *out);

/* Ends the reply. */
void batch_finish(struct batch *batch, struct buffer *out);

#endif
