#include "server/etcd/keys.h"

#include <assert.h>
#include <gnutls/gnutls.h>
#include <stdlib.h>

#include "api/json/parser.h"

/* These are in etcd's order, so that one range reads the first two, or all three. */
#define ACKNOWLEDGED "acknowledged"
#define LEADER "leader"
#define MEMBERS "members/"
#define PAST_MEMBERS "members0"
#define MEMBER_NAME_SIZE (sizeof MEMBERS + NODE_ID_SIZE)

/* The functions that build JSON give NULL if memory is short, and take NULL to mean that. */
static json_t *base64_of(char *owned)
{
    gnutls_datum_t encoded;
    json_t *string = NULL;

    if (owned != NULL &&
        gnutls_base64_encode2(&(gnutls_datum_t){(unsigned char *)owned, (unsigned)strlen(owned)},
                              &encoded) == 0) {
        string = json_stringn((const char *)encoded.data, encoded.size);
        gnutls_free(encoded.data);
    }
    free(owned);
    return string;
}

/* `/quotad` and `/quotad/` are one prefix. */
static int prefix_length(const struct keys *keys)
{
    struct text prefix = text_of(keys->prefix);
    return (int)prefix.length - text_ends_with(prefix, "/");
}

static json_t *key_of(const struct keys *keys, const char *name)
{
    char *key = NULL;
    return asprintf(&key, "%.*s/%s", prefix_length(keys), keys->prefix, name) < 0 ? NULL
                                                                                  : base64_of(key);
}

static json_t *put(const struct keys *keys, const char *name, json_t *value, int64_t lease)
{
    char *text = value == NULL ? NULL : json_dumps(value, JSON_COMPACT);

    json_decref(value);
    return json_pack("{s{sososo}}", "request_put", "key", key_of(keys, name), "value",
                     base64_of(text), "lease", etcd_json_number(lease));
}

static json_t *range(const struct keys *keys, bool with_members)
{
    return json_pack("{s{soso}}", "request_range", "key", key_of(keys, ACKNOWLEDGED), "range_end",
                     key_of(keys, with_members ? PAST_MEMBERS : MEMBERS));
}

static void name_own_key(const struct keys *keys, char out[MEMBER_NAME_SIZE])
{
    (void)snprintf(out, MEMBER_NAME_SIZE, MEMBERS "%s", keys->own_id);
}

/* Ends a transaction's requests with the two that read_range takes the answers to. */
static json_t *add_reads(const struct keys *keys, json_t *requests, bool with_members)
{
    char name[MEMBER_NAME_SIZE];

    name_own_key(keys, name);
    json_t *own = json_pack("{s{so}}", "request_range", "key", key_of(keys, name));
    if (json_array_append_new(requests, own) == 0 &&
        json_array_append_new(requests, range(keys, with_members)) == 0)
        return requests;
    json_decref(requests);
    return NULL;
}

static json_t *leader_is_unchanged(const struct keys *keys)
{
    return json_pack("{sossssso}", "key", key_of(keys, LEADER), "target", "CREATE", "result",
                     "EQUAL", "create_revision", etcd_json_number(keys->leader.created));
}

static json_t *acknowledged_is_unchanged(const struct keys *keys)
{
    return json_pack("{sossssso}", "key", key_of(keys, ACKNOWLEDGED), "target", "MOD", "result",
                     "EQUAL", "mod_revision", etcd_json_number(keys->acknowledged.modified));
}

static json_t *no_member_is_new(const struct keys *keys)
{
    return json_pack("{sosossssso}", "key", key_of(keys, MEMBERS), "range_end",
                     key_of(keys, PAST_MEMBERS), "target", "CREATE", "result", "LESS",
                     "create_revision", etcd_json_number(keys->revision + 1));
}

static json_t *put_acknowledged(const struct keys *keys, const struct acknowledged *next)
{
    return put(keys, ACKNOWLEDGED,
               json_pack("{sIsIsIsIsIsssb}", "epoch", (json_int_t)next->epoch, "identity",
                         (json_int_t)next->identity, "entry", (json_int_t)next->position.id,
                         "revision", (json_int_t)next->position.revision, "stamp",
                         (json_int_t)next->position.stamp, "primary", next->primary_id, "ephemeral",
                         next->is_primary_ephemeral),
               0);
}

static bool read_id(struct text id, char out[NODE_ID_SIZE])
{
    if (node_id_check(id, &(struct quota_error){""}) != QUOTA_OK)
        return false;
    text_copy(out, id);
    return true;
}

static bool read_leader(const json_t *pair, json_t *value, struct leader *out)
{
    const char *id = NULL;
    const char *url = NULL;
    struct node_url parsed;

    if (json_unpack(value, "{ssss}", "id", &id, "url", &url) != 0 ||
        !read_id(text_of(id), out->id) ||
        node_url_parse(text_of(url), &parsed, &(struct quota_error){""}) != QUOTA_OK)
        return false;
    node_url_format(&parsed, out->url);
    out->lease = etcd_number(pair, "lease");
    out->created = etcd_number(pair, "create_revision");
    return true;
}

static bool read_acknowledged(const json_t *pair, json_t *value, struct acknowledged *out)
{
    json_int_t epoch = 0;
    json_int_t identity = 0;
    json_int_t place[3];
    const char *id = NULL;
    int is_ephemeral = 0;

    if (json_unpack(value, "{sIsIsIsIsIsssb}", "epoch", &epoch, "identity", &identity, "entry",
                    &place[0], "revision", &place[1], "stamp", &place[2], "primary", &id,
                    "ephemeral", &is_ephemeral) != 0 ||
        epoch < 1 || epoch >= NODE_MAX_NUMBER)
        return false;
    *out = (struct acknowledged){epoch,
                                 identity,
                                 {place[0], place[1], place[2]},
                                 .is_primary_ephemeral = is_ephemeral != 0,
                                 .modified = etcd_number(pair, "mod_revision")};
    return read_id(text_of(id), out->primary_id);
}

static bool read_member(struct keys *keys, struct text id, json_t *value)
{
    json_int_t identity = 0;
    json_int_t epoch = 0;
    json_int_t lost_epoch = 0;

    if (json_unpack(value, "{sIsIsI}", "identity", &identity, "epoch", &epoch, "lost_epoch",
                    &lost_epoch) != 0)
        return false;
    struct live_node node = {.identity = identity, .epoch = epoch, .lost_epoch = lost_epoch};
    if (!read_id(id, node.id))
        return false;
    if (strcmp(node.id, keys->own_id) != 0 && keys->other_count < COUNT_OF(keys->others) &&
        !node_is_foreign(identity, keys->acknowledged.identity))
        keys->others[keys->other_count++] = node;
    return true;
}

/* The caller frees the result's data with gnutls_free. */
static gnutls_datum_t decode(const json_t *pair, const char *name)
{
    const json_t *string = json_object_get(pair, name);
    gnutls_datum_t encoded = {(unsigned char *)json_string_value(string),
                              (unsigned)json_string_length(string)};
    gnutls_datum_t decoded = {0};

    if (encoded.size == 0 || gnutls_base64_decode2(&encoded, &decoded) != 0)
        return (gnutls_datum_t){0};
    return decoded;
}

static struct text text_of_datum(gnutls_datum_t datum)
{
    return (struct text){datum.data != NULL ? (const char *)datum.data : "", datum.size};
}

/* Any other key in the range is skipped, since another cluster's prefix may lie inside ours. */
static enum quota_status read_pair(struct keys *keys, const json_t *pair, struct quota_error *err)
{
    gnutls_datum_t key = decode(pair, "key");
    gnutls_datum_t bytes = decode(pair, "value");
    json_t *value = parser_load(text_of_datum(bytes), 0, NULL);
    size_t skipped = (size_t)prefix_length(keys) + 1;
    bool is_read = key.size >= skipped;
    struct text name = text_after(text_of_datum(key), is_read ? skipped : 0);

    if (text_equal(name, text_of(LEADER)))
        is_read = read_leader(pair, value, &keys->leader);
    else if (text_equal(name, text_of(ACKNOWLEDGED)))
        is_read = read_acknowledged(pair, value, &keys->acknowledged);
    else if (text_starts_with(name, MEMBERS))
        is_read = read_member(keys, text_after(name, strlen(MEMBERS)), value);
    if (!is_read)
        quota_describe(err,
                       "etcd's key %.*s does not hold what quotad writes there; give this cluster "
                       "an --etcd-prefix of its own",
                       TEXT_SHOWN(text_of_datum(key)));
    json_decref(value);
    gnutls_free(key.data);
    gnutls_free(bytes.data);
    return is_read ? QUOTA_OK : QUOTA_INVALID;
}

static enum quota_status read_range(struct keys *keys, const json_t *answer,
                                    struct quota_error *err)
{
    const json_t *responses = json_object_get(answer, "responses");
    size_t count = json_array_size(responses);
    const json_t *own = json_object_get(json_array_get(responses, count - 2), "response_range");
    const json_t *response =
        json_object_get(json_array_get(responses, count - 1), "response_range");
    const json_t *pairs = json_object_get(response, "kvs");

    if (own == NULL || response == NULL)
        return quota_fail(err, QUOTA_INVALID, "etcd's answer lacks the keys that were asked for");
    keys->revision = etcd_number(json_object_get(answer, "header"), "revision");
    keys->leader = (struct leader){0};
    keys->acknowledged = (struct acknowledged){0};
    keys->is_member = json_array_size(json_object_get(own, "kvs")) > 0;
    keys->other_count = 0;
    for (size_t i = 0; i < json_array_size(pairs); i++)
        TRY(read_pair(keys, json_array_get(pairs, i), err));
    return QUOTA_OK;
}

/* Takes over both arrays. */
static enum quota_status transact(struct keys *keys, json_t *conditions, json_t *changes,
                                  bool with_members, bool *is_done, struct quota_error *err)
{
    json_t *answer = NULL;

    TRY(etcd_call(keys->client, "/v3/kv/txn",
                  json_pack("{sososo}", "compare", conditions, "success",
                            add_reads(keys, changes, with_members), "failure",
                            add_reads(keys, json_array(), with_members)),
                  &answer, err));
    *is_done = json_is_true(json_object_get(answer, "succeeded"));
    enum quota_status status = read_range(keys, answer, err);
    json_decref(answer);
    return status;
}

enum quota_status keys_read(struct keys *keys, bool with_members, struct quota_error *err)
{
    return transact(keys, json_array(), json_array(), with_members, &(bool){false}, err);
}

enum quota_status keys_announce(struct keys *keys, const struct live_node *self, int64_t lease,
                                struct quota_error *err)
{
    char name[MEMBER_NAME_SIZE];
    json_t *answer = NULL;

    name_own_key(keys, name);
    json_t *value = json_pack("{sIsIsI}", "identity", (json_int_t)self->identity, "epoch",
                              (json_int_t)self->epoch, "lost_epoch", (json_int_t)self->lost_epoch);
    TRY(etcd_call(keys->client, "/v3/kv/txn",
                  json_pack("{s[o]}", "success", put(keys, name, value, lease)), &answer, err));
    json_decref(answer);
    keys->is_member = true;
    return QUOTA_OK;
}

enum quota_status keys_campaign(struct keys *keys, const struct leader *self,
                                const struct acknowledged *next, struct quota_error *err)
{
    assert(keys->leader.created == 0);
    json_t *leader = json_pack("{ssss}", "id", self->id, "url", self->url);

    return transact(
        keys, json_pack("[oo]", leader_is_unchanged(keys), acknowledged_is_unchanged(keys)),
        json_pack("[oo]", put(keys, LEADER, leader, self->lease), put_acknowledged(keys, next)),
        true, &(bool){false}, err);
}

enum quota_status keys_acknowledge(struct keys *keys, const struct acknowledged *next,
                                   bool *is_done, struct quota_error *err)
{
    assert(keys->leader.created != 0);
    return transact(keys,
                    json_pack("[ooo]", leader_is_unchanged(keys), acknowledged_is_unchanged(keys),
                              no_member_is_new(keys)),
                    next == NULL ? json_array() : json_pack("[o]", put_acknowledged(keys, next)),
                    true, is_done, err);
}

enum quota_status keys_resign(struct keys *keys, struct quota_error *err)
{
    assert(keys->leader.created != 0);
    return transact(keys,
                    json_pack("[oo]", leader_is_unchanged(keys), acknowledged_is_unchanged(keys)),
                    json_pack("[{s{so}}]", "request_delete_range", "key", key_of(keys, LEADER)),
                    true, &(bool){false}, err);
}
