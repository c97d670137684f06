/* GET /v1/audit/verify. */
#include "api/admin/audit_verify.h"

#include "api/admin/transaction.h"
#include "api/core/handlers.h"
#include "api/core/query.h"

static void write_fault(struct buffer *out, const struct verification *verification)
{
    if (verification->revision != 0)
        buffer_integer_member(out, "revision", verification->revision);
    if (!verification_is_ok(verification))
        buffer_string_member(out, "reason", verification->fault.message);
}

static void write_rewound(struct buffer *out, const struct chain_head *lost)
{
    if (lost->position.id == 0)
        return;
    buffer_put(out, ",\"rewound\":{");
    buffer_string_member(out, "head", lost->seal);
    buffer_integer_member(out, "revision", lost->position.revision);
    buffer_put(out, "}");
}

void audit_verify_write(struct buffer *out, const struct verification *verification,
                        const struct chain_head *lost)
{
    buffer_put(out, "{\"ok\":");
    buffer_bool(out, verification_is_ok(verification));
    buffer_string_member(out, "head", verification->head);
    buffer_integer_member(out, "entries", verification->entries);
    write_fault(out, verification);
    write_rewound(out, lost);
    buffer_put(out, "}");
}

void audit_verify_write_status(struct buffer *out, const struct audit_state *state)
{
    buffer_put(out, ",\"audit\":{\"ok\":");
    if (state->is_verified) {
        buffer_bool(out, verification_is_ok(&state->verification));
        buffer_key(out, "verified");
        buffer_instant(out, state->verified_ms);
    } else {
        buffer_put(out, "null");
    }
    write_fault(out, &state->verification);
    write_rewound(out, &state->lost);
    buffer_put(out, "}");
}

static enum quota_status verify_trail(const struct request *request, struct reply *reply,
                                      struct quota_error *err)
{
    const char *given = query_get(request->query, "head");
    char noted[SEAL_SIZE];
    struct verification verification;
    struct reload_state state;

    if (given != NULL)
        TRY(seal_parse(text_of(given), noted, err));
    TRY(verify_store(request->store, (struct noted_heads){.required = given != NULL ? noted : NULL},
                     &verification, err));
    request->host->reload_state(request->host->context, &state);
    audit_verify_write(&reply->body, &verification, &state.audit.lost);
    return QUOTA_OK;
}

enum quota_status handle_audit_verify(const struct request *request, struct reply *reply,
                                      struct quota_error *err)
{
    return transaction_read(request, reply, verify_trail, err);
}
