#include "quota/base/text.h"

static int lower(char letter)
{
    return letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter;
}

static bool is_space(char letter)
{
    return letter == ' ' || (letter >= '\t' && letter <= '\r');
}

bool text_equal_in_any_case(struct text a, struct text b)
{
    if (a.length != b.length)
        return false;
    for (size_t i = 0; i < a.length; i++) {
        if (lower(a.bytes[i]) != lower(b.bytes[i]))
            return false;
    }
    return true;
}

bool text_is_word(struct text text, const char *word)
{
    return text_equal_in_any_case(text, text_of(word));
}

bool text_is_among(struct text text, const char *words)
{
    for (;;) {
        struct text word = {words, strcspn(words, " ")};
        if (text_equal_in_any_case(text, word))
            return true;
        if (words[word.length] == '\0')
            return false;
        words += word.length + 1;
    }
}

bool text_starts_with(struct text text, const char *prefix)
{
    size_t length = strlen(prefix);
    return text.length >= length && text_equal((struct text){text.bytes, length}, text_of(prefix));
}

bool text_ends_with(struct text text, const char *suffix)
{
    size_t length = strlen(suffix);
    return text.length >= length &&
           text_equal(text_after(text, text.length - length), text_of(suffix));
}

size_t text_find(struct text text, const char *part)
{
    if (text.length == 0)
        return 0;
    const char *found = memmem(text.bytes, text.length, part, strlen(part));
    return found != NULL ? (size_t)(found - text.bytes) : text.length;
}

bool text_take(struct text *rest, const char *prefix)
{
    bool is_there = text_starts_with(*rest, prefix);
    if (is_there)
        *rest = text_after(*rest, strlen(prefix));
    return is_there;
}

struct text text_take_until(struct text *rest, const char *separator)
{
    struct text taken = {rest->bytes, text_find(*rest, separator)};
    *rest = text_after(*rest, taken.length);
    text_take(rest, separator);
    return taken;
}

struct text text_take_digits(struct text *rest)
{
    struct text digits = {rest->bytes, 0};
    while (digits.length < rest->length && text_is_digit(rest->bytes[digits.length]))
        digits.length++;
    *rest = text_after(*rest, digits.length);
    return digits;
}

int64_t text_digits_value(struct text digits, int64_t most)
{
    int64_t value = 0;
    for (size_t i = 0; i < digits.length && value <= most; i++)
        value = value * 10 + (digits.bytes[i] - '0');
    return value > most ? most + 1 : value;
}

bool text_to_number(struct text text, uint32_t base, uint32_t *out)
{
    static const char digits[] = "0123456789abcdef";
    uint64_t value = 0;

    for (size_t i = 0; i < text.length; i++) {
        const char *digit = memchr(digits, lower(text.bytes[i]), base);
        if (digit == NULL)
            return false;
        value = value * base + (uint64_t)(digit - digits);
        if (value > UINT32_MAX)
            return false;
    }
    *out = (uint32_t)value;
    return text.length > 0;
}

bool text_percent_decode(struct text text, char *buffer, size_t size, struct text *out)
{
    *out = (struct text){buffer, 0};
    for (size_t at = 0; at < text.length && out->length < size; at++) {
        uint32_t byte = (unsigned char)text.bytes[at];
        if (byte == '%') {
            if (text.length - at < 3 ||
                !text_to_number((struct text){text.bytes + at + 1, 2}, 16, &byte))
                return false;
            at += 2;
        }
        buffer[out->length++] = (char)byte;
    }
    return true;
}

struct text text_trim(struct text text)
{
    while (text.length > 0 && is_space(text.bytes[0]))
        text = text_after(text, 1);
    while (text.length > 0 && is_space(text.bytes[text.length - 1]))
        text.length--;
    return text;
}

void text_copy(char *out, struct text text)
{
    if (text.length > 0)
        memcpy(out, text.bytes, text.length);
    out[text.length] = '\0';
}

size_t text_decode(struct text text, uint32_t *point)
{
    static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
    const unsigned char *bytes = (const unsigned char *)text.bytes;

    if (text.length == 0)
        return 0;
    if (bytes[0] < 0x80) {
        *point = bytes[0];
        return 1;
    }
    size_t size = bytes[0] >= 0xf0 ? 4 : bytes[0] >= 0xe0 ? 3 : 2;
    if (bytes[0] < 0xc0 || bytes[0] > 0xf4 || size > text.length)
        return 0;
    uint32_t value = bytes[0] & (0x7fU >> size);
    for (size_t i = 1; i < size; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
        value = value << 6 | (bytes[i] & 0x3fU);
    }
    if (value < least[size] || value > 0x10ffff || (value >= 0xd800 && value <= 0xdfff))
        return 0;
    *point = value;
    return size;
}

size_t text_encode(uint32_t point, char *out)
{
    static const uint32_t lead[] = {0, 0, 0xc0, 0xe0, 0xf0};
    size_t size = 1 + (size_t)(point >= 0x80) + (point >= 0x800) + (point >= 0x10000);

    for (size_t i = size - 1; i > 0; i--) {
        out[i] = (char)(0x80 | (point & 0x3f));
        point >>= 6;
    }
    out[0] = (char)(lead[size] | point);
    return size;
}

bool text_is_control(uint32_t point)
{
    return point < 0x20 || (point >= 0x7f && point <= 0x9f);
}
