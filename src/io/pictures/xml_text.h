/* Users' text in XML. */
#ifndef VW_IO_PICTURES_XML_TEXT_H
#define VW_IO_PICTURES_XML_TEXT_H

#include "io/text.h"

/* Appends a string as an element's text or an attribute's value. Bytes that are no UTF-8 are taken
 * for Latin-1, and characters that XML forbids become U+FFFD. */
void vw_text_xml(vw_text *xml, const char *string);

/* Appends a string with XML's five named entities undone. */
void vw_text_from_xml(vw_text *text, const char *escaped);

#endif
