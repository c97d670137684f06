/* Borrowed bytes that need not end in a NUL, and the UTF-8 inside them. */
#ifndef QUOTA_BASE_TEXT_H
#define QUOTA_BASE_TEXT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

struct text {
    const char *bytes;
    size_t length;
};

/* For "%.*s". Long texts are cut, so that the rest of a message survives. */
#define TEXT_SHOWN(text) (int)((text).length > 255 ? 255 : (text).length), (text).bytes

static inline struct text text_of(const char *string)
{
    return (struct text){string, strlen(string)};
}

static inline bool text_equal(struct text a, struct text b)
{
    return a.length == b.length && (a.length == 0 || memcmp(a.bytes, b.bytes, a.length) == 0);
}

/* Compares ASCII letters without regard to case, whatever the locale, and other bytes exactly. */
bool text_equal_in_any_case(struct text a, struct text b);

/* Whether text is word, in any ASCII letter case. */
bool text_is_word(struct text text, const char *word);

/* Whether text is one of words, which are separated by single spaces, in any ASCII letter case. */
bool text_is_among(struct text text, const char *words);

static inline bool text_is_digit(char letter)
{
    return letter >= '0' && letter <= '9';
}

/* Without its first count bytes, which it must have. */
static inline struct text text_after(struct text text, size_t count)
{
    return count == 0 ? text : (struct text){text.bytes + count, text.length - count};
}

bool text_starts_with(struct text text, const char *prefix);
bool text_ends_with(struct text text, const char *suffix);

/* Where part first occurs, or text.length. */
size_t text_find(struct text text, const char *part);

static inline bool text_contains(struct text text, const char *part)
{
    return text_find(text, part) < text.length;
}

/* The text_take functions remove something from the start of *rest. This one takes a prefix, and
 * says whether it was there. */
bool text_take(struct text *rest, const char *prefix);

/* Returns what comes before the first separator, or else everything. The separator is dropped. */
struct text text_take_until(struct text *rest, const char *separator);

/* Returns the leading digits, which may be none. */
struct text text_take_digits(struct text *rest);

/* The value of decimal digits. Any value above `most`, which is at most 2^59, gives most + 1. */
int64_t text_digits_value(struct text digits, int64_t most);

/* Reads text that is all digits of base 10 or 16, and fits. */
bool text_to_number(struct text text, uint32_t base, uint32_t *out);

/* Percent-decodes text into buffer, which may be where the text lies, and stops when that is full.
 * It adds no NUL, and lets `%00` through. False if a `%` lacks its two hex digits. */
bool text_percent_decode(struct text text, char *buffer, size_t size, struct text *out);

/* Without ASCII white space at either end. */
struct text text_trim(struct text text);

/* Copies text and a NUL to out, which must have room. */
void text_copy(char *out, struct text text);

/* Reads the first character and returns its size, or 0 if text does not start with valid UTF-8. */
size_t text_decode(struct text text, uint32_t *point);

/* Writes a character as UTF-8 and returns its size, at most 4. */
size_t text_encode(uint32_t point, char *out);

bool text_is_control(uint32_t point);

#endif
