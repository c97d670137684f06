#include "api/transfer/hbase/markup.h"

#include "quota/base/status.h"

static bool is_one_word(struct text text)
{
    text = text_trim(text);
    return text_find(text, " ") == text.length && text_find(text, "\"") == text.length;
}

bool markup_is_fence(struct text line)
{
    static const char *const openings[] = {"```", "~~~", "{code", "{noformat", "{{{"};

    for (size_t i = 0; i < COUNT_OF(openings); i++) {
        if (text_starts_with(line, openings[i]))
            return is_one_word(text_after(line, strlen(openings[i])));
    }
    return text_is_among(line, "}}} ---- <pre> </pre> <code> </code>");
}

/* The size of the `<pre>` or `<code class="ruby">` that starts the line, or 0. */
static size_t opening_tag_size(struct text line)
{
    if (!text_starts_with(line, "<pre") && !text_starts_with(line, "<code"))
        return 0;
    size_t end = text_find(line, ">");
    return end < line.length ? end + 1 : 0;
}

static size_t closing_tag_size(struct text line)
{
    static const char *const tags[] = {"</pre>", "</code>", "<br>", "<br/>", "<br />"};

    for (size_t i = 0; i < COUNT_OF(tags); i++) {
        if (text_ends_with(line, tags[i]))
            return strlen(tags[i]);
    }
    return 0;
}

struct text markup_strip(struct text line)
{
    while (text_starts_with(line, ">"))
        line = text_after(line, text_starts_with(line, "> >") ? 2 : 1);
    while (text_ends_with(line, " "))
        line.length--;
    for (size_t size = opening_tag_size(line); size > 0; size = opening_tag_size(line))
        line = text_after(line, size);
    for (size_t size = closing_tag_size(line); size > 0; size = closing_tag_size(line))
        line.length -= size;

    struct text code = text_trim(line);
    if (code.length > 2 && code.bytes[0] == '`' && code.bytes[1] != '`' &&
        text_ends_with(code, "`"))
        return (struct text){code.bytes + 1, code.length - 2};
    return line;
}
