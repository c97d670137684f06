#include "api/grpc/messages.h"

#include <arpa/inet.h>
#include <assert.h>
#include <inttypes.h>
#include <stdio.h>

#include "api/grpc/ratelimit.pb-c.h"
#include "quota/base/bounds.h"

/* The longest that protobuf's Duration may be. */
#define MAX_DURATION_SEC INT64_C(315576000000)

static void *allocate(void *context, size_t size)
{
    struct grpc_arena *arena = context;
    size_t rounded = (size + alignof(max_align_t) - 1) & ~(alignof(max_align_t) - 1);

    if (rounded > sizeof arena->bytes - arena->used) {
        arena->is_full = true;
        return NULL;
    }
    arena->used += rounded;
    return arena->bytes + arena->used - rounded;
}

static void keep(void *context, void *memory)
{
    (void)context;
    (void)memory;
}

static void *unpack(const ProtobufCMessageDescriptor *type, struct text message,
                    struct grpc_arena *arena)
{
    arena->used = 0;
    arena->is_full = false;
    return protobuf_c_message_unpack(type, &(ProtobufCAllocator){allocate, keep, arena},
                                     message.length, (const uint8_t *)message.bytes);
}

static void pack(const ProtobufCMessage *message, struct buffer *out)
{
    size_t size = protobuf_c_message_get_packed_size(message);
    uint32_t length = htonl((uint32_t)size);

    buffer_append(out, "", 1);
    buffer_append(out, (const char *)&length, sizeof length);
    if (buffer_reserve(out, size))
        out->length += protobuf_c_message_pack(message, (uint8_t *)out->bytes + out->length);
}

/* An empty value was given all the same, so its bytes are not NULL. */
static struct text text_of_bytes(ProtobufCBinaryData bytes)
{
    return (struct text){bytes.len == 0 ? "" : (const char *)bytes.data, bytes.len};
}

/* Of several entries with one key, the first counts. */
static void read_entry(const Rls__Entry *entry, struct check *check, struct text *remote_address)
{
    struct text key = text_of_bytes(entry->key);
    struct text *name = text_equal(key, text_of("remote_address")) ? remote_address : NULL;

    for (int level = 0; name == NULL && level < LEVEL_COUNT; level++) {
        if (text_equal(key, text_of(level_table[level].name)))
            name = &check->names[level];
    }
    if (name != NULL && name->bytes == NULL)
        *name = text_of_bytes(entry->value);
}

/* A descriptor's own count replaces the request's. There, 0 asks without charging, and so does a
 * refund, which only a ticket can have. */
static uint64_t hits_of(const Rls__Descriptor *descriptor, uint64_t of_request)
{
    if (descriptor->is_negative_hits)
        return 0;
    return descriptor->hits_addend != NULL ? descriptor->hits_addend->value : of_request;
}

enum quota_status grpc_read_rate_limit(struct text message, struct grpc_arena *arena,
                                       struct rate_limit_request *out, struct quota_error *err)
{
    const Rls__Request *request = unpack(&rls__request__descriptor, message, arena);
    struct check *check = &out->check;
    struct text remote_address = {0};

    out->descriptor_count = 0;
    out->is_malformed = request == NULL && !arena->is_full;
    if (out->is_malformed)
        return quota_fail(err, QUOTA_INVALID, "the message is not a RateLimitRequest");
    if (request == NULL || request->n_descriptors > GRPC_MAX_DESCRIPTORS)
        return quota_fail(err, QUOTA_INVALID, "the request has too many descriptors or entries");

    uint64_t of_request = request->hits_addend == 0 ? 1 : request->hits_addend;
    uint64_t hits = request->n_descriptors == 0 ? of_request : 0;
    out->descriptor_count = request->n_descriptors;
    check_init(check);
    check->times_refill = true;
    for (size_t i = 0; i < request->n_descriptors; i++) {
        const Rls__Descriptor *descriptor = request->descriptors[i];
        if (hits_of(descriptor, of_request) > hits)
            hits = hits_of(descriptor, of_request);
        for (size_t j = 0; j < descriptor->n_entries; j++)
            read_entry(descriptor->entries[j], check, &remote_address);
    }
    if (check->names[LEVEL_USER].bytes == NULL)
        check->names[LEVEL_USER] =
            remote_address.bytes != NULL ? remote_address : text_of("anonymous");
    if (hits == 0)
        check->mode = MODE_PEEK;
    else
        check->work.amounts[WORK_READS] = hits > (uint64_t)QUOTA_MAX ? QUOTA_MAX : (int64_t)hits;
    return check_prepare(check, err);
}

static uint32_t clamped(int64_t value)
{
    return (uint32_t)lesser(greater(value, 0), UINT32_MAX);
}

/* Envoy has no unit for a multiple such as 90sec. */
static Rls__Limit__Unit unit_of(enum period period)
{
    switch (period) {
    case PERIOD_SEC:
        return RLS__LIMIT__UNIT__SECOND;
    case PERIOD_MIN:
        return RLS__LIMIT__UNIT__MINUTE;
    case PERIOD_HOUR:
        return RLS__LIMIT__UNIT__HOUR;
    case PERIOD_DAY:
        return RLS__LIMIT__UNIT__DAY;
    case PERIOD_WEEK:
        return RLS__LIMIT__UNIT__WEEK;
    case PERIOD_MONTH:
        return RLS__LIMIT__UNIT__MONTH;
    case PERIOD_NONE:
        break;
    }
    return RLS__LIMIT__UNIT__UNKNOWN;
}

static int64_t time_to_reset_ms(const struct decision *decision)
{
    if (decision->reason != REASON_NONE)
        return decision->retry_after_ms;
    return decision->limit.present ? decision->full_in_ms - decision->delay_ms : 0;
}

void grpc_write_rate_limit(const struct decision *decision, size_t descriptor_count,
                           struct buffer *out)
{
    Rls__Response response = RLS__RESPONSE__INIT;
    Rls__Status status = RLS__STATUS__INIT;
    Rls__Limit limit = RLS__LIMIT__INIT;
    Rls__Duration reset = RLS__DURATION__INIT;
    Rls__Header retry_after = RLS__HEADER__INIT;
    Rls__Status *statuses[GRPC_MAX_DESCRIPTORS];
    Rls__Header *headers[] = {&retry_after};
    char seconds[sizeof "9223372036854775807"];

    assert(descriptor_count <= GRPC_MAX_DESCRIPTORS);
    for (size_t i = 0; i < descriptor_count; i++)
        statuses[i] = &status;
    response.statuses = statuses;
    response.n_statuses = descriptor_count;
    response.overall_code = status.code =
        decision != NULL && decision->reason == REASON_NONE ? RLS__CODE__OK : RLS__CODE__OVER_LIMIT;
    if (decision != NULL && decision->limit.present && decision->limit.period != PERIOD_NONE) {
        limit.requests_per_unit = clamped(decision->limit.amount);
        limit.unit = unit_of(decision->limit.period);
        status.current_limit = &limit;
        status.limit_remaining = clamped(decision->limit.remaining);
    }
    int64_t reset_ms = decision == NULL ? 0 : time_to_reset_ms(decision);
    if (reset_ms > 0) {
        /* Envoy shows only the whole seconds, and a client must not be told to come too soon. */
        reset.seconds = lesser((reset_ms + 999) / 1000, MAX_DURATION_SEC);
        status.duration_until_reset = &reset;
    }
    if (decision != NULL && decision->retry_after_ms > 0) {
        (void)snprintf(seconds, sizeof seconds, "%" PRId64,
                       (decision->retry_after_ms + 999) / 1000);
        retry_after.key = "retry-after";
        retry_after.value = seconds;
        response.response_headers_to_add = headers;
        response.n_response_headers_to_add = 1;
    }
    pack(&response.base, out);
}

enum quota_status grpc_read_health(struct text message, struct grpc_arena *arena,
                                   struct quota_error *err)
{
    const Rls__HealthRequest *request = unpack(&rls__health_request__descriptor, message, arena);

    if (request == NULL)
        return quota_fail(err, QUOTA_INVALID, "the message is not a HealthCheckRequest");
    if (request->service.len > 0 &&
        !text_equal(text_of_bytes(request->service), text_of(GRPC_RATE_LIMIT_SERVICE)))
        return quota_fail(err, QUOTA_NOT_FOUND, "the only service is " GRPC_RATE_LIMIT_SERVICE);
    return QUOTA_OK;
}

void grpc_write_health(bool is_serving, struct buffer *out)
{
    Rls__HealthResponse response = RLS__HEALTH_RESPONSE__INIT;
    response.status = is_serving ? RLS__HEALTH_RESPONSE__SERVING__SERVING
                                 : RLS__HEALTH_RESPONSE__SERVING__NOT_SERVING;
    pack(&response.base, out);
}
