/* As much of XML as OME's description needs: tags in order, and their attributes. */
#ifndef VW_IO_PICTURES_XML_H
#define VW_IO_PICTURES_XML_H

#include <stdbool.h>
#include <stddef.h>

/* It points into the text. */
typedef struct vw_xml_tag {
    const char *name;       /* without the prefix of its namespace */
    const char *attributes; /* where the name ends */
    const char *end;        /* after the '>' */
    bool closes;            /* </name> */
    bool is_empty;          /* <name/> */
} vw_xml_tag;

/* Finds the first tag from `text` on, passing over comments and the like. Returns false if there is
 * no whole one. */
bool vw_xml_next(const char *text, vw_xml_tag *tag);

bool vw_xml_is(const vw_xml_tag *tag, const char *name);

/* The value as it is written, or NULL. */
const char *vw_xml_attribute(const vw_xml_tag *tag, const char *name, size_t *length);

#endif
