#include "io/pictures/xml_text.h"

#include <string.h>

static const char signs[] = "<>&\"'";
static const char *const entities[] = {"&lt;", "&gt;", "&amp;", "&quot;", "&apos;"};

/* The length of the UTF-8 sequence at `bytes` if that is valid and beyond ASCII, or else 0. */
static int utf8_length(const unsigned char *bytes, uint32_t *code)
{
    static const uint32_t least[] = {[2] = 0x80, [3] = 0x800, [4] = 0x10000};
    if (bytes[0] < 0xc0 || bytes[0] >= 0xf8)
        return 0;
    const int length = bytes[0] < 0xe0 ? 2 : bytes[0] < 0xf0 ? 3 : 4;
    *code = bytes[0] & 0x7fU >> length;
    for (int i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
        *code = *code << 6 | (bytes[i] & 0x3f);
    }
    return *code >= least[length] && *code <= 0x10ffff ? length : 0;
}

static bool is_allowed(uint32_t code)
{
    return code < ' ' ? code == '\t' || code == '\n' || code == '\r'
                      : (code < 0xd800 || code > 0xdfff) && code != 0xfffe && code != 0xffff;
}

void vw_text_xml(vw_text *xml, const char *string)
{
    for (int length; *string; string += length) {
        uint32_t code;
        length = utf8_length((const unsigned char *)string, &code);
        const bool is_one_byte = length == 0;
        if (is_one_byte) {
            length = 1;
            code = (unsigned char)*string;
        }
        if (!is_allowed(code))
            vw_text_print(xml, "\ufffd");
        else if (strchr(signs, *string))
            vw_text_print(xml, "%s", entities[strchr(signs, *string) - signs]);
        else if (is_one_byte && (code < ' ' || code > '~'))
            vw_text_print(xml, "&#%u;", code);
        else
            vw_text_append(xml, string, (size_t)length);
    }
}

void vw_text_from_xml(vw_text *text, const char *escaped)
{
    while (*escaped) {
        int i = 0;
        while (i < VW_COUNT(entities) && !vw_starts_with(escaped, entities[i]))
            i++;
        const bool is_entity = i < VW_COUNT(entities);
        vw_text_append(text, is_entity ? &signs[i] : escaped, 1);
        escaped += is_entity ? strlen(entities[i]) : 1;
    }
}
