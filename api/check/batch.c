#include "api/check/batch.h"

#include <stdlib.h>

#include "api/check/scan.h"
#include "api/json/input.h"
#include "api/json/parser.h"

#define BOM "\xEF\xBB\xBF"

/* A double holds every number in range, and this way a huge integer is its field's error. */
#define ITEM_FLAGS (JSON_DECODE_ANY | JSON_DECODE_INT_AS_REAL)

static enum quota_status fail_no_memory(struct quota_error *err)
{
    return quota_fail(err, QUOTA_NOMEM, "no memory to read the body");
}

static void *next_item(struct batch *batch)
{
    return (char *)batch->items + batch->count * batch->form->item_size;
}

static enum quota_status make_room(struct batch *batch, struct quota_error *err)
{
    if (batch->positions == BATCH_MAX_ITEMS)
        return quota_fail(err, QUOTA_INVALID, "an array takes at most %d items; send it in parts",
                          BATCH_MAX_ITEMS);
    if (batch->count < BATCH_CHUNK || batch->items != &batch->first_items)
        return QUOTA_OK;

    void *items = malloc(BATCH_MAX_ITEMS * batch->form->item_size);
    if (items == NULL)
        return fail_no_memory(err);
    batch->items = memcpy(items, batch->items, batch->count * batch->form->item_size);
    return QUOTA_OK;
}

/* Adds an empty note on the item being read. Returns NULL when there is no memory. */
static struct item_note *add_item_note(struct batch *batch)
{
    if (batch->notes == NULL)
        batch->notes = malloc((batch->is_array ? BATCH_MAX_ITEMS : 1) * sizeof *batch->notes);
    if (batch->notes == NULL)
        return NULL;
    batch->notes[batch->item_note_count] = (struct item_note){.position = batch->positions};
    return &batch->notes[batch->item_note_count++];
}

/* Copies an item with each \u escape made \n, and each run of digits cut to two. That keeps
 * it JSON or not, and leaves jansson nothing but the syntax to object to. Returns the length. */
static size_t copy_simplified(struct text item, char *out)
{
    size_t length = 0;
    size_t digits = 0;

    while (item.length > 0) {
        uint32_t point = 0;
        size_t size = item.bytes[0] == '\\' && item.length > 1 ? 2 : 1;

        digits = text_is_digit(item.bytes[0]) ? digits + 1 : 0;
        if (item.length >= 6 && text_starts_with(item, "\\u") &&
            text_to_number((struct text){item.bytes + 2, 4}, 16, &point)) {
            size = 6;
            out[length++] = '\\';
            out[length++] = 'n';
        } else if (digits <= 2) {
            memcpy(out + length, item.bytes, size);
            length += size;
        }
        item = text_after(item, size);
    }
    return length;
}

/* Whether an item is JSON, though it may be of a kind that jansson does not take: with a repeated
 * field, a number past any double, a \u0000 or half of a surrogate pair. jansson stops at the first
 * of those, which says nothing of what follows. Without memory the answer is no. */
static bool is_json(struct text item)
{
    char *simplified = malloc(item.length + 1);
    if (simplified == NULL)
        return false;

    json_t *value =
        parser_load((struct text){simplified, copy_simplified(item, simplified)}, ITEM_FLAGS, NULL);
    bool is_parsed = value != NULL;
    json_decref(value);
    free(simplified);
    return is_parsed;
}

/* Has jansson say what is wrong with a text that could not be read. */
static enum quota_status fail_to_parse(struct text text, struct quota_error *err)
{
    json_t *value = NULL;

    TRY(input_parse(text, &value, err));
    json_decref(value);
    /* The text is fine, so the earlier attempt must have run out of memory. */
    return fail_no_memory(err);
}

/* Reads the item with jansson. Sets *malformed if the failure is that of the whole body. */
static enum quota_status read_unusual(struct batch *batch, struct text item, struct item_note *note,
                                      bool *malformed, struct quota_error *err)
{
    /* jansson takes a NUL after a number for the end of the text. */
    *malformed = memchr(item.bytes, '\0', item.length) != NULL;
    if (*malformed)
        return QUOTA_INVALID;

    note->object = parser_load(item, ITEM_FLAGS | JSON_REJECT_DUPLICATES, NULL);
    if (note->object == NULL) {
        *malformed = !is_json(item);
        return *malformed ? QUOTA_INVALID : fail_to_parse(item, err);
    }
    TRY(form_read_json(batch->form, note->object, next_item(batch), err));
    return form_prepare(batch->form, next_item(batch), err);
}

static enum quota_status take_unusual(struct batch *batch, struct text body, struct text item,
                                      struct quota_error *err)
{
    struct item_note *note = add_item_note(batch);
    if (note == NULL)
        return fail_no_memory(err);

    bool malformed = false;
    enum quota_status status = read_unusual(batch, item, note, &malformed, err);
    if (malformed)
        return fail_to_parse(body, err);
    if (status == QUOTA_OK)
        batch->count++;
    if (status != QUOTA_INVALID || !batch->is_array)
        return status;
    note->error = strdup(err->message);
    return note->error != NULL ? QUOTA_OK : fail_no_memory(err);
}

/* Reads the item at *at, and moves that past it and any space. */
static enum quota_status take_item(struct batch *batch, struct text body, const char **at,
                                   struct quota_error *err)
{
    const char *start = *at;
    const char *end = body.bytes + body.length;

    TRY(make_room(batch, err));
    *at = scan_item(batch->form, start, end, next_item(batch));
    if (*at != NULL && form_prepare(batch->form, next_item(batch), err) == QUOTA_OK) {
        *at = scan_space(*at, end);
        batch->count++;
    } else {
        *at = batch->is_array ? scan_extent(start, end) : end;
        TRY(take_unusual(batch, body, (struct text){start, (size_t)(*at - start)}, err));
    }
    batch->positions++;
    return QUOTA_OK;
}

/* Reads from the opening bracket at *at, and moves that past the closing one and any space. */
static enum quota_status take_array(struct batch *batch, struct text body, const char **at,
                                    struct quota_error *err)
{
    const char *end = body.bytes + body.length;

    *at = scan_space(*at + 1, end);
    if (*at == end || **at != ']') {
        TRY(take_item(batch, body, at, err));
        while (*at < end && **at == ',') {
            ++*at;
            TRY(take_item(batch, body, at, err));
        }
    }
    if (*at == end || **at != ']')
        return fail_to_parse(body, err);
    *at = scan_space(*at + 1, end);
    return QUOTA_OK;
}

enum quota_status batch_read(struct batch *batch, const struct form *form, struct text body,
                             struct quota_error *err)
{
    memset(batch, 0, offsetof(struct batch, first_items));
    batch->form = form;
    batch->items = &batch->first_items;
    if (body.length == 0)
        return fail_to_parse(body, err);

    const char *at = body.bytes;
    const char *end = body.bytes + body.length;
    if (body.length >= strlen(BOM) && memcmp(at, BOM, strlen(BOM)) == 0)
        at += strlen(BOM);
    at = scan_space(at, end);
    batch->is_array = at < end && *at == '[';
    TRY(batch->is_array ? take_array(batch, body, &at, err) : take_item(batch, body, &at, err));
    return at == end ? QUOTA_OK : fail_to_parse(body, err);
}

void batch_clear(struct batch *batch)
{
    for (size_t i = 0; i < batch->item_note_count; i++) {
        json_decref(batch->notes[i].object);
        free(batch->notes[i].error);
    }
    free(batch->notes);
    if (batch->items != &batch->first_items)
        free(batch->items);
}

/* The note on the item that is to be answered next, or NULL. */
static const struct item_note *due_item_note(const struct batch *batch)
{
    if (batch->notes_answered == batch->item_note_count)
        return NULL;

    const struct item_note *note = &batch->notes[batch->notes_answered];
    return note->position == batch->answered ? note : NULL;
}

static void open_object(const struct batch *batch, struct buffer *out)
{
    if (batch->is_array)
        buffer_append(out, batch->answered == 0 ? "[{" : ",{", 2);
    else
        buffer_put(out, "{");
}

static void answer_errors(struct batch *batch, struct buffer *out)
{
    for (const struct item_note *note = due_item_note(batch); note != NULL && note->error != NULL;
         note = due_item_note(batch)) {
        open_object(batch, out);
        buffer_key(out, "error");
        buffer_string(out, note->error);
        buffer_put(out, "}");
        batch->notes_answered++;
        batch->answered++;
    }
}

void batch_open_answer(struct batch *batch, struct buffer *out)
{
    if (batch->item_note_count > 0)
        answer_errors(batch, out);
    open_object(batch, out);
}

void batch_close_answer(struct batch *batch, struct buffer *out)
{
    const struct item_note *note = due_item_note(batch);

    if (note != NULL) {
        form_write_ignored(batch->form, note->object, out);
        batch->notes_answered++;
    }
    buffer_put(out, "}");
    batch->answered++;
}

void batch_finish(struct batch *batch, struct buffer *out)
{
    answer_errors(batch, out);
    if (batch->is_array)
        buffer_put(out, batch->answered == 0 ? "[]" : "]");
    buffer_put(out, "\n");
}
