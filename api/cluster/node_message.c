#include "api/cluster/node_message.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "api/json/input.h"
#include "quota/base/instant.h"

/* An entry is an array: a position's three numbers, its time, and then these. */
/* clang-format off */
static const struct {
    const char *name;
    size_t offset;
    bool may_be_null;
} entry_strings[] = {
    {"actor",   offsetof(struct audit_entry, actor),   false},
    {"comment", offsetof(struct audit_entry, comment), true},
    {"subject", offsetof(struct audit_entry, subject), false},
    {"layer",   offsetof(struct audit_entry, layer),   false},
    {"type",    offsetof(struct audit_entry, type),    false},
    {"per",     offsetof(struct audit_entry, per),     false},
    {"before",  offsetof(struct audit_entry, before),  true},
    {"after",   offsetof(struct audit_entry, after),   true},
};
/* clang-format on */

enum { AT_ID, AT_REVISION, AT_STAMP, AT_TIME, AT_STRINGS };

static void write_number(struct buffer *out, const char *name, int64_t value)
{
    buffer_key(out, name);
    buffer_integer(out, value);
}

static enum quota_status read_number(const json_t *object, const char *name, int64_t *out,
                                     struct quota_error *err)
{
    return input_integer(name, json_object_get(object, name), 0, NODE_MAX_NUMBER, out, err);
}

/* A field that release 0.1 does not know is left out when it is 0 or false. */
static enum quota_status read_optional_number(const json_t *object, const char *name, int64_t *out,
                                              struct quota_error *err)
{
    *out = 0;
    return input_optional(object, name) == NULL ? QUOTA_OK : read_number(object, name, out, err);
}

static enum quota_status read_flag(const json_t *object, const char *name, bool *out,
                                   struct quota_error *err)
{
    const json_t *value = input_optional(object, name);

    *out = false;
    return value == NULL ? QUOTA_OK : input_bool(name, value, out, err);
}

static void write_flag(struct buffer *out, const char *name, bool value)
{
    if (!value)
        return;
    buffer_key(out, name);
    buffer_bool(out, true);
}

static void write_optional_number(struct buffer *out, const char *name, int64_t value)
{
    if (value != 0)
        write_number(out, name, value);
}

static void write_identity(struct buffer *out, int64_t identity)
{
    if (identity != NODE_IDENTITY_UNTOLD)
        write_number(out, "identity", identity);
}

static enum quota_status read_identity(const json_t *object, int64_t *out, struct quota_error *err)
{
    *out = NODE_IDENTITY_UNTOLD;
    return input_optional(object, "identity") == NULL ? QUOTA_OK
                                                      : read_number(object, "identity", out, err);
}

static void write_position(struct buffer *out, const char *name, struct position position)
{
    buffer_key(out, name);
    buffer_printf(out, "[%" PRId64 ",%" PRId64 ",%" PRId64 "]", position.id, position.revision,
                  position.stamp);
}

static enum quota_status read_position(const char *what, const json_t *array, struct position *out,
                                       struct quota_error *err)
{
    int64_t *numbers[] = {
        [AT_ID] = &out->id, [AT_REVISION] = &out->revision, [AT_STAMP] = &out->stamp};

    if (!json_is_array(array))
        return input_mismatch(what, array, "an array of an id, a revision and a stamp", err);
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        TRY(input_integer(what, json_array_get(array, i), 0, NODE_MAX_NUMBER, numbers[i], err));
    if (out->id == 0 && !position_equal(*out, (struct position){0}))
        return quota_fail(err, QUOTA_INVALID, "%s has the id 0, so it must be [0,0,0]", what);
    return QUOTA_OK;
}

static enum quota_status read_id(const json_t *value, struct text *out, struct quota_error *err)
{
    TRY(input_text("id", value, out, err));
    return node_id_check(*out, err);
}

static void write_zone(struct buffer *out, const char *zone)
{
    if (*zone != '\0' && strcmp(zone, NODE_USUAL_ZONE) != 0)
        buffer_string_member(out, "time_zone", zone);
}

static enum quota_status read_zone(const json_t *root, char out[NODE_ZONE_SIZE],
                                   struct quota_error *err)
{
    const json_t *value = input_optional(root, "time_zone");
    struct text zone = text_of("");
    if (value != NULL)
        TRY(input_text("time_zone", value, &zone, err));
    if (zone.length >= NODE_ZONE_SIZE)
        return quota_fail(err, QUOTA_INVALID, "time_zone is too long to name a zone");
    text_copy(out, text_is_word(zone, NODE_USUAL_ZONE) ? text_of("") : zone);
    return QUOTA_OK;
}

void join_write(struct buffer *out, const struct join *join)
{
    char url[NODE_URL_SIZE];

    node_url_format(&join->url, url);
    buffer_printf(out, "{\"id\":\"%s\",\"url\":\"%s\"", join->id, url);
    write_number(out, "epoch", join->epoch);
    write_number(out, "key", join->key);
    write_identity(out, join->identity);
    write_zone(out, join->time_zone);
    write_flag(out, "ephemeral", join->is_ephemeral);
    write_flag(out, "stopped", join->has_stopped);
    write_optional_number(out, "refill_ms", join->refill_ms);
    buffer_put(out, "}");
}

static enum quota_status read_join(const json_t *root, struct join *out, struct quota_error *err)
{
    struct text text;

    TRY(read_id(json_object_get(root, "id"), &text, err));
    text_copy(out->id, text);
    TRY(input_text("url", json_object_get(root, "url"), &text, err));
    TRY(node_url_parse(text, &out->url, err));
    TRY(read_number(root, "epoch", &out->epoch, err));
    TRY(read_identity(root, &out->identity, err));
    TRY(read_zone(root, out->time_zone, err));
    TRY(read_flag(root, "ephemeral", &out->is_ephemeral, err));
    TRY(read_flag(root, "stopped", &out->has_stopped, err));
    TRY(read_optional_number(root, "refill_ms", &out->refill_ms, err));
    if (out->refill_ms > INSTANT_MAX_MS)
        return quota_fail(err, QUOTA_INVALID, "refill_ms is longer than any clock runs");
    return read_number(root, "key", &out->key, err);
}

enum quota_status join_read(struct text body, struct join *out, struct quota_error *err)
{
    json_t *root = NULL;

    TRY(input_parse(body, &root, err));
    enum quota_status status = read_join(root, out, err);
    json_decref(root);
    return status;
}

void push_write_begin(struct buffer *out)
{
    buffer_put(out, "{\"entries\":[");
}

void push_write_entry(struct buffer *out, const struct audit_entry *entry)
{
    buffer_item(out);
    buffer_printf(out, "[%" PRId64 ",%" PRId64 ",%" PRId64 ",%" PRId64, entry->id, entry->revision,
                  entry->stamp, entry->time_ms);
    for (size_t i = 0; i < COUNT_OF(entry_strings); i++) {
        buffer_item(out);
        buffer_string(out, *(const char *const *)((const char *)entry + entry_strings[i].offset));
    }
    buffer_put(out, "]");
}

static void write_followers(struct buffer *out, const struct push *push)
{
    buffer_string_member(out, "sender", push->sender);
    buffer_put(out, ",\"followers\":[");
    for (size_t i = 0; i < push->follower_count; i++) {
        buffer_item(out);
        buffer_string(out, push->followers[i]);
    }
    buffer_put(out, "],\"tenures\":{");
    for (size_t i = 0; i < push->follower_count; i++) {
        const struct tenure *tenure = &push->tenures[i];
        if (!tenure->is_ephemeral && !tenure->has_stopped)
            continue;
        buffer_key(out, push->followers[i]);
        buffer_put(out, "{");
        write_flag(out, "ephemeral", tenure->is_ephemeral);
        write_flag(out, "stopped", tenure->has_stopped);
        write_optional_number(out, "counts_until_ms", tenure->counts_until_ms);
        buffer_put(out, "}");
    }
    buffer_put(out, "}");
}

void push_write_end(struct buffer *out, const struct push *push)
{
    buffer_put(out, "]");
    write_position(out, "after", push->batch.after);
    buffer_key(out, "last");
    buffer_bool(out, push->batch.is_last);
    write_number(out, "epoch", push->epoch);
    write_number(out, "key", push->key);
    write_number(out, "turn", push->turn);
    write_zone(out, push->time_zone);
    if (push->followers != NULL)
        write_followers(out, push);
    buffer_put(out, "}");
}

static enum quota_status read_entry(const json_t *array, int64_t after_id, struct audit_entry *out,
                                    struct quota_error *err)
{
    struct position position = {0};

    TRY(read_position("an entry", array, &position, err));
    if (position.id <= after_id)
        return quota_fail(err, QUOTA_INVALID, "entry %" PRId64 " cannot follow entry %" PRId64,
                          position.id, after_id);
    *out = (struct audit_entry){
        .id = position.id, .revision = position.revision, .stamp = position.stamp};
    TRY(input_integer("time", json_array_get(array, AT_TIME), 0, INSTANT_MAX_MS, &out->time_ms,
                      err));
    for (size_t i = 0; i < COUNT_OF(entry_strings); i++) {
        const json_t *value = json_array_get(array, AT_STRINGS + i);
        struct text text;
        if (entry_strings[i].may_be_null && json_is_null(value))
            continue;
        TRY(input_text(entry_strings[i].name, value, &text, err));
        *(const char **)((char *)out + entry_strings[i].offset) = text.bytes;
    }
    return QUOTA_OK;
}

static enum quota_status read_entries(const json_t *array, struct replica_batch *out,
                                      struct quota_error *err)
{
    if (!json_is_array(array))
        return input_mismatch("entries", array, "an array", err);
    struct audit_entry *entries = calloc(json_array_size(array) + 1, sizeof *entries);
    if (entries == NULL)
        return quota_fail(err, QUOTA_NOMEM, "no memory for the entries");

    out->entries = entries;
    for (size_t i = 0; i < json_array_size(array); i++)
        TRY(read_entry(json_array_get(array, i), i == 0 ? out->after.id : entries[i - 1].id,
                       &entries[i], err));
    out->count = json_array_size(array);
    return QUOTA_OK;
}

static enum quota_status read_tenure(const json_t *object, struct tenure *out,
                                     struct quota_error *err)
{
    TRY(read_flag(object, "ephemeral", &out->is_ephemeral, err));
    TRY(read_flag(object, "stopped", &out->has_stopped, err));
    return read_optional_number(object, "counts_until_ms", &out->counts_until_ms, err);
}

static enum quota_status read_followers(const json_t *array, const json_t *tenures,
                                        struct push *out, struct quota_error *err)
{
    size_t count = json_array_size(array);
    if (count == 0 || count > NODE_MAX_FOLLOWERS)
        return quota_fail(err, QUOTA_INVALID, "followers must be an array of 1 to %d ids",
                          NODE_MAX_FOLLOWERS);
    out->followers = calloc(count, sizeof *out->followers);
    out->tenures = calloc(count, sizeof *out->tenures);
    if (out->followers == NULL || out->tenures == NULL)
        return quota_fail(err, QUOTA_NOMEM, "no memory for the followers");

    for (size_t i = 0; i < count; i++) {
        struct text id;
        TRY(read_id(json_array_get(array, i), &id, err));
        TRY(read_tenure(json_object_get(tenures, id.bytes), &out->tenures[i], err));
        out->followers[out->follower_count++] = id.bytes;
    }
    return QUOTA_OK;
}

enum quota_status push_read(struct text body, struct push *out, struct quota_error *err)
{
    *out = (struct push){0};
    TRY(input_parse(body, &out->source, err));

    const json_t *root = out->source;
    TRY(read_number(root, "epoch", &out->epoch, err));
    TRY(read_number(root, "key", &out->key, err));
    TRY(read_zone(root, out->time_zone, err));
    TRY(read_number(root, "turn", &out->turn, err));
    TRY(read_position("after", json_object_get(root, "after"), &out->batch.after, err));
    TRY(input_bool("last", json_object_get(root, "last"), &out->batch.is_last, err));
    TRY(read_entries(json_object_get(root, "entries"), &out->batch, err));
    const json_t *followers = input_optional(root, "followers");
    struct text sender = {0};
    if (input_optional(root, "sender") != NULL)
        TRY(read_id(json_object_get(root, "sender"), &sender, err));
    out->sender = sender.bytes;
    return followers == NULL
               ? QUOTA_OK
               : read_followers(followers, json_object_get(root, "tenures"), out, err);
}

void push_clear(struct push *push)
{
    free((void *)push->batch.entries);
    free(push->followers);
    free(push->tenures);
    json_decref(push->source);
    *push = (struct push){0};
}

void receipt_write(struct buffer *out, const struct receipt *receipt)
{
    buffer_put(out, "{\"taken\":");
    buffer_bool(out, receipt->is_taken);
    write_number(out, "turn", receipt->turn);
    write_position(out, "applied", receipt->copy.applied);
    write_position(out, "staged", receipt->copy.staged);
    write_identity(out, receipt->copy.identity);
    write_optional_number(out, "time_ms", receipt->time_ms);
    buffer_put(out, "}");
}

static enum quota_status read_receipt(const json_t *root, struct receipt *out,
                                      struct quota_error *err)
{
    TRY(input_bool("taken", json_object_get(root, "taken"), &out->is_taken, err));
    TRY(input_integer("turn", json_object_get(root, "turn"), 1, NODE_MAX_NUMBER, &out->turn, err));
    TRY(read_position("applied", json_object_get(root, "applied"), &out->copy.applied, err));
    TRY(read_identity(root, &out->copy.identity, err));
    TRY(read_optional_number(root, "time_ms", &out->time_ms, err));
    return read_position("staged", json_object_get(root, "staged"), &out->copy.staged, err);
}

enum quota_status receipt_read(struct text body, struct receipt *out, struct quota_error *err)
{
    json_t *root = NULL;

    TRY(input_parse(body, &root, err));
    enum quota_status status = read_receipt(root, out, err);
    json_decref(root);
    return status;
}

void rival_write_identity(struct buffer *out, int64_t identity)
{
    if (!text_ends_with(buffer_text(out), "}\n"))
        return;
    out->length -= strlen("}\n");
    write_identity(out, identity);
    buffer_put(out, "}");
}

/* All but the identity is read from the detail, because release 0.1 tells it nowhere else. */
struct rival rival_read(struct text body)
{
    struct quota_error ignored;
    struct rival rival = {0};
    char digits[16] = "";
    json_t *root = NULL;

    bool is_read = input_parse(body, &root, &ignored) == QUOTA_OK &&
                   read_identity(root, &rival.identity, &ignored) == QUOTA_OK;
    const char *detail = json_string_value(json_object_get(root, "detail"));
    if (is_read && detail != NULL) {
        rival.is_primary = sscanf(detail, NODE_LEADS_EPOCH "%15[0-9]", digits) == 1;
        (void)sscanf(detail, NODE_FOLLOWS_EPOCH "%15[0-9]" NODE_FOLLOWS_AS "%64[^,]", digits,
                     rival.follower_id);
    }
    json_decref(root);
    /* A number that fills all fifteen digits may have been cut short, and is no real epoch. */
    rival.epoch = strlen(digits) < 15 ? strtoll(digits, NULL, 10) : 0;
    return rival;
}
