#include "api/check/refusal.h"

/* Clients match these words exactly, and retry at once on any others. */
static const char *const reasons[TYPE_COUNT] = {
    [TYPE_REQUEST_NUMBER] = "number of requests exceeded",
    [TYPE_READ_NUMBER] = "number of read requests exceeded",
    [TYPE_WRITE_NUMBER] = "number of write requests exceeded",
    [TYPE_REQUEST_SIZE] = "request size limit exceeded",
    [TYPE_READ_SIZE] = "read size limit exceeded",
    [TYPE_WRITE_SIZE] = "write size limit exceeded",
    [TYPE_REQUEST_CAPACITY] = "request capacity unit exceeded",
    [TYPE_READ_CAPACITY] = "read capacity unit exceeded",
    [TYPE_WRITE_CAPACITY] = "write capacity unit exceeded",
};

static void write_part(int64_t count, const char *one, const char *many, struct buffer *out)
{
    if (count == 0)
        return;
    buffer_integer(out, count);
    buffer_put(out, count == 1 ? one : many);
}

void refusal_write(enum type type, int64_t wait_ms, struct buffer *out)
{
    buffer_put(out, reasons[type_table[type].nearest_in_hbase]);
    buffer_put(out, " - wait ");
    write_part(wait_ms / 3600000, "hr, ", "hrs, ", out);
    write_part(wait_ms / 60000 % 60, "min, ", "mins, ", out);
    write_part(wait_ms / 1000 % 60, "sec, ", "sec, ", out);
    buffer_integer(out, wait_ms % 1000);
    buffer_put(out, "ms");
}
