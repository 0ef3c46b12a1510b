#include "io/pictures/xml.h"

#include "io/text.h"

#include <string.h>

#define SPACES " \t\r\n"

/* The '<' of the next tag, or NULL. */
static const char *find_tag(const char *text)
{
    while (text && (text = strchr(text, '<')) && (text[1] == '!' || text[1] == '?')) {
        const char *end = strncmp(text, "<!--", 4) == 0        ? "-->"
                          : strncmp(text, "<![CDATA[", 9) == 0 ? "]]>"
                                                               : ">";
        while (*text && strncmp(text, end, strlen(end)) != 0)
            text++;
    }
    return text;
}

bool vw_xml_next(const char *text, vw_xml_tag *tag)
{
    const char *cursor = find_tag(text);
    if (!cursor)
        return false;
    tag->closes = *++cursor == '/';
    cursor += tag->closes;
    tag->attributes = cursor + strcspn(cursor, SPACES "/>");
    const char *colon = memchr(cursor, ':', (size_t)(tag->attributes - cursor));
    tag->name = colon ? colon + 1 : cursor;
    for (cursor = tag->attributes; *(cursor += strcspn(cursor, "\"'>")) != '>'; cursor++)
        if (!*cursor || !(cursor = strchr(cursor + 1, *cursor)))
            return false;
    tag->is_empty = cursor[-1] == '/';
    tag->end = cursor + 1;
    return true;
}

static bool spells(const char *start, const char *end, const char *name)
{
    return (size_t)(end - start) == strlen(name) && strncmp(start, name, strlen(name)) == 0;
}

bool vw_xml_is(const vw_xml_tag *tag, const char *name)
{
    return spells(tag->name, tag->attributes, name);
}

const char *vw_xml_attribute(const vw_xml_tag *tag, const char *name, size_t *length)
{
    for (const char *cursor = tag->attributes;;) {
        const char *start = vw_skip_spaces(cursor);
        const char *end = cursor = start + strcspn(start, SPACES "=>\"'");
        if (!vw_scan_char(&cursor, '='))
            return NULL;
        const char *quote = vw_skip_spaces(cursor);
        if (*quote != '"' && *quote != '\'')
            return NULL;
        cursor = strchr(quote + 1, *quote) + 1; /* vw_xml_next has seen that it closes */
        *length = (size_t)(cursor - quote - 2);
        if (spells(start, end, name))
            return quote + 1;
    }
}
