#include "api/transfer/hbase/markup.h"

#include "quota/base/status.h"

bool markup_is_fence(struct text line)
{
    static const char *const openings[] = {"```", "~~~", "{code", "{noformat", "{{{"};

    for (size_t i = 0; i < COUNT_OF(openings); i++) {
        /* At most one word, such as a language, may follow. */
        if (text_take(&line, openings[i]))
            return !text_contains(text_trim(line), " ") && !text_contains(line, "\"");
    }
    return text_is_among(line, "}}} ---- <pre> </pre> <code> </code>");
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
    while ((text_starts_with(line, "<pre") || text_starts_with(line, "<code")) &&
           text_contains(line, ">"))
        text_take_until(&line, ">");
    for (size_t size = closing_tag_size(line); size > 0; size = closing_tag_size(line))
        line.length -= size;

    struct text code = text_trim(line);
    if (code.length > 2 && code.bytes[0] == '`' && code.bytes[1] != '`' &&
        text_ends_with(code, "`"))
        return (struct text){code.bytes + 1, code.length - 2};
    return line;
}
