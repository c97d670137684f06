#include "api/check/ticket_text.h"

#define DIGIT_COUNT ((size_t)2 * TICKET_ID_BYTES)

void ticket_text_write(const struct ticket_id *ticket, struct buffer *out)
{
    static const char digits[] = "0123456789abcdef";
    char quoted[DIGIT_COUNT + 2];

    quoted[0] = quoted[DIGIT_COUNT + 1] = '"';
    for (size_t i = 0; i < TICKET_ID_BYTES; i++) {
        quoted[2 * i + 1] = digits[ticket->bytes[i] >> 4];
        quoted[2 * i + 2] = digits[ticket->bytes[i] & 15];
    }
    buffer_append(out, quoted, sizeof quoted);
}

void ticket_text_read(struct text text, struct ticket_id *out)
{
    bool valid = text.length == DIGIT_COUNT;

    *out = (struct ticket_id){0};
    for (size_t i = 0; valid && i < DIGIT_COUNT; i++) {
        unsigned byte = (unsigned char)text.bytes[i];
        /* The digits are random, so a branch on their kind would often be mispredicted. */
        unsigned digit = (byte & 15) + 9 * (byte >> 6);

        valid = (byte - '0' < 10) | (byte - 'a' < 6);
        out->bytes[i / 2] = (unsigned char)(out->bytes[i / 2] << 4 | digit);
    }
    if (!valid)
        *out = (struct ticket_id){0};
}
