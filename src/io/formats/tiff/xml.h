/* XML: a document as a tree of elements, which expat parses, and the escaping of text. */
#ifndef VW_IO_FORMATS_TIFF_XML_H
#define VW_IO_FORMATS_TIFF_XML_H

#include "io/text/text.h"

enum { VW_XML_MOST_ELEMENTS = 1 << 22, VW_XML_MOST_DEPTH = 256 };

/* An element's descendants follow it in memory, in the order of the document. */
typedef struct vw_xml_element {
    const char *name;       /* without the prefix of its namespace */
    const char *attributes; /* names and values, each with its NUL, up to an empty name */
    const char *text;       /* what precedes its first child, without leading white space */
    int64_t descendants;
} vw_xml_element;

typedef struct vw_xml {
    vw_xml_element *root;
    vw_text strings;
} vw_xml;

/* A document type is refused, so no entity is ever expanded or fetched. `role` names the document
 * in errors. Release the tree after a failure too. */
vw_status vw_xml_parse(const char *text, const char *role, vw_xml *xml, vw_error *err);
void vw_xml_release(vw_xml *xml);

/* The next child of that name, or NULL. `after` is NULL for the first. `parent` may be NULL. */
const vw_xml_element *vw_xml_child(const vw_xml_element *parent, const char *name,
                                   const vw_xml_element *after);

#define VW_XML_EACH(child, parent, name) \
    for (const vw_xml_element *(child) = NULL; ((child) = vw_xml_child(parent, name, child));)

const char *vw_xml_attribute(const vw_xml_element *element, const char *name,
                             const char *otherwise);

/* Appends a string as an element's text or an attribute's value. Bytes that are no UTF-8 are taken
 * for Latin-1, and characters that XML forbids become U+FFFD. */
void vw_text_xml(vw_text *xml, const char *string);

/* Appends a string with XML's five named entities undone. */
void vw_text_from_xml(vw_text *text, const char *escaped);

#endif
