/* Envoy's requests and health checks: each gives a check with sound names, or a clear error. */
#include "api/grpc/messages.h"
#include "tests/fuzz/oracle.h"

void fuzz_input(struct text input)
{
    static struct grpc_arena arena;
    struct rate_limit_request request;
    struct quota_error err;
    struct buffer response = {0};

    if (oracle_accepts(grpc_read_rate_limit(input, &arena, &request, &err), &err)) {
        const struct check *check = &request.check;
        MUST(!request.is_malformed && check->names[LEVEL_USER].length > 0);
        for (int level = 0; level < LEVEL_COUNT; level++)
            MUST(check->names[level].bytes == NULL || oracle_is_printable(check->names[level]));
        MUST(check->work.amounts[WORK_READS] >= 1 && check->work.amounts[WORK_READS] <= QUOTA_MAX);
    }
    grpc_write_rate_limit(NULL, request.descriptor_count, &response);
    MUST(response.length == GRPC_PREFIX_BYTES + 2 + 4 * request.descriptor_count);
    buffer_clear(&response);

    enum quota_status status = grpc_read_health(input, &arena, &err);
    MUST(status == QUOTA_OK || status == QUOTA_NOT_FOUND || status == QUOTA_INVALID);
}
