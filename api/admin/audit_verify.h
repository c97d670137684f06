/* What is known of the audit trail's soundness, as JSON. */
#ifndef API_ADMIN_AUDIT_VERIFY_H
#define API_ADMIN_AUDIT_VERIFY_H

#include "api/core/host.h"
#include "api/json/buffer.h"

/* The answer of GET /v1/audit/verify and of --verify. `lost` has the id 0 unless it was rewound. */
void audit_verify_write(struct buffer *out, const struct verification *verification,
                        const struct chain_head *lost);

/* The member audit of /v1/status. */
void audit_verify_write_status(struct buffer *out, const struct audit_state *state);

#endif
