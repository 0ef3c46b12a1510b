/* The fields of a MetaImage header that describe rather than place, to and from notes. */
#ifndef VW_IO_METAIMAGE_NOTES_H
#define VW_IO_METAIMAGE_NOTES_H

#include "io/fields.h"

/* Whether a field places or stores the image. */
bool vw_metaimage_is_own_field(const char *name);

void vw_metaimage_read_notes(const vw_fields *fields, vw_metadata *metadata);
void vw_metaimage_print_notes(vw_writing *writing);

#endif
