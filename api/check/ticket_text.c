#include "api/check/ticket_text.h"

struct text ticket_text_spell(const struct ticket_id *ticket, char out[TICKET_TEXT_BYTES])
{
    static const char digits[] = "0123456789abcdef";

    for (size_t i = 0; i < TICKET_ID_BYTES; i++) {
        out[2 * i] = digits[ticket->bytes[i] >> 4];
        out[2 * i + 1] = digits[ticket->bytes[i] & 15];
    }
    return (struct text){out, TICKET_TEXT_BYTES};
}

void ticket_text_write(const struct ticket_id *ticket, struct buffer *out)
{
    char quoted[TICKET_TEXT_BYTES + 2];

    quoted[0] = quoted[TICKET_TEXT_BYTES + 1] = '"';
    (void)ticket_text_spell(ticket, quoted + 1);
    buffer_append(out, quoted, sizeof quoted);
}

void ticket_text_read(struct text text, struct ticket_id *out)
{
    bool valid = text.length == TICKET_TEXT_BYTES;

    *out = (struct ticket_id){0};
    for (size_t i = 0; valid && i < TICKET_TEXT_BYTES; i++) {
        unsigned byte = (unsigned char)text.bytes[i];
        /* The digits are random, so a branch on their kind would often be mispredicted. */
        unsigned digit = (byte & 15) + 9 * (byte >> 6);

        valid = (byte - '0' < 10) | (byte - 'a' < 6);
        out->bytes[i / 2] = (unsigned char)(out->bytes[i / 2] << 4 | digit);
    }
    if (!valid)
        *out = (struct ticket_id){0};
}
