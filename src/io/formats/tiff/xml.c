#include "io/formats/tiff/xml.h"
#include "io/stream/stream.h"

#include <expat.h>
#include <stdlib.h>
#include <string.h>

/* ---- Parsing --------------------------------------------------------------------------------- */

/* The strings of each element lie in one run: its name, its attributes, an empty name, its text.
 * They move as they grow, so the elements get their pointers last. */
typedef struct builder {
    XML_Parser parser;
    vw_text elements, strings;
    int64_t count;
    int64_t open[VW_XML_MOST_DEPTH];
    int depth;
    bool takes_text, has_text;
    const char *refusal;
} builder;

static void refuse(builder *self, const char *cause)
{
    self->refusal = cause;
    XML_StopParser(self->parser, XML_FALSE);
}

static void add_string(builder *self, const char *string)
{
    vw_text_append(&self->strings, string, strlen(string) + 1);
}

static void start_element(void *context, const char *name, const char **attributes)
{
    builder *self = context;
    if (self->depth == VW_XML_MOST_DEPTH || self->count == VW_XML_MOST_ELEMENTS) {
        refuse(self, "it is over 256 elements deep, or has over 4,194,304");
        return;
    }
    if (self->count > 0)
        add_string(self, ""); /* ends the text of the element before */
    const char *colon = strrchr(name, ':');
    add_string(self, colon ? colon + 1 : name);
    while (*attributes)
        add_string(self, *attributes++);
    add_string(self, "");
    vw_text_append(&self->elements, &(vw_xml_element){0}, sizeof(vw_xml_element));
    self->open[self->depth++] = self->count++;
    self->takes_text = true;
    self->has_text = false;
}

static void end_element(void *context, const char *name)
{
    (void)name;
    builder *self = context;
    if (self->refusal)
        return;
    const int64_t index = self->open[--self->depth];
    if (!self->elements.out_of_memory)
        ((vw_xml_element *)self->elements.bytes)[index].descendants = self->count - index - 1;
    self->takes_text = false;
}

static void take_text(void *context, const char *text, int length)
{
    builder *self = context;
    for (; length > 0 && !self->has_text && vw_is_space(*text); length--)
        text++;
    self->has_text |= length > 0;
    if (self->takes_text)
        vw_text_append(&self->strings, text, (size_t)length);
}

static void refuse_doctype(void *context, const char *name, const char *system_id,
                           const char *public_id, int has_subset)
{
    (void)name, (void)system_id, (void)public_id, (void)has_subset;
    refuse(context, "it has a DOCTYPE, which could pull in other files");
}

static const char *past(const char *string)
{
    return string + strlen(string) + 1;
}

static void point_at_strings(vw_xml_element *elements, int64_t count, const char *cursor)
{
    for (vw_xml_element *each = elements; each < elements + count; each++) {
        each->name = cursor;
        each->attributes = cursor = past(cursor);
        while (*cursor)
            cursor = past(past(cursor));
        each->text = ++cursor;
        cursor = past(cursor);
    }
}

/* Some programs write a micro sign as in Latin-1, whatever encoding they declare. */
static bool has_latin1_micro(const char *text)
{
    for (const char *sign = text; (sign = strchr(sign, '\xb5')); sign++)
        if (sign > text && (unsigned char)sign[-1] < 0x80)
            return true;
    return false;
}

vw_status vw_xml_parse(const char *text, const char *role, vw_xml *xml, vw_error *err)
{
    *xml = (vw_xml){0};
    const size_t length = strlen(text = vw_skip_spaces(text));
    if (length > VW_LONGEST_HEADER)
        return vw_fail(err, VW_EFORMAT, "%s is longer than 64 MiB; split the image", role);
    builder self = {.parser = XML_ParserCreate(has_latin1_micro(text) ? "ISO-8859-1" : NULL)};
    if (!self.parser)
        return vw_fail_memory(err);
    XML_SetUserData(self.parser, &self);
    XML_SetElementHandler(self.parser, start_element, end_element);
    XML_SetCharacterDataHandler(self.parser, take_text);
    XML_SetStartDoctypeDeclHandler(self.parser, refuse_doctype);
    XML_Parse(self.parser, text, (int)length, XML_TRUE);
    const enum XML_Error error = XML_GetErrorCode(self.parser);
    XML_ParserFree(self.parser);
    *xml = (vw_xml){(vw_xml_element *)self.elements.bytes, self.strings};
    if (error == XML_ERROR_NO_MEMORY || self.elements.out_of_memory || self.strings.out_of_memory)
        return vw_fail_memory(err);
    if (error != XML_ERROR_NONE)
        return vw_fail(err, VW_EFORMAT, "%s is damaged (%s); export the image again", role,
                       self.refusal ? self.refusal : XML_ErrorString(error));
    point_at_strings(xml->root, self.count, xml->strings.bytes);
    return VW_OK;
}

void vw_xml_release(vw_xml *xml)
{
    free(xml->root);
    free(xml->strings.bytes);
}

const vw_xml_element *vw_xml_child(const vw_xml_element *parent, const char *name,
                                   const vw_xml_element *after)
{
    if (!parent)
        return NULL;
    const vw_xml_element *child = after ? after + after->descendants + 1 : parent + 1;
    for (; child <= parent + parent->descendants; child += child->descendants + 1)
        if (strcmp(child->name, name) == 0)
            return child;
    return NULL;
}

const char *vw_xml_attribute(const vw_xml_element *element, const char *name, const char *otherwise)
{
    for (const char *each = element->attributes; *each; each = past(past(each)))
        if (strcmp(each, name) == 0)
            return past(each);
    return otherwise;
}

/* ---- Escaping -------------------------------------------------------------------------------- */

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
