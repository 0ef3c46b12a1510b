/* Making OME-TIFF's description, in the schema of June 2016. */
#ifndef VW_IO_PICTURES_OME_WRITE_H
#define VW_IO_PICTURES_OME_WRITE_H

#include "io/pictures/stack.h"

/* OME's name for a type, or NULL if it lacks the type. */
const char *vw_ome_type_name(vw_type type);

/* Appends the Channel elements of pages with so many samples, and takes the notes that they hold.
 */
void vw_ome_describe_channels(vw_writing *writing, int64_t samples, vw_text *xml);

/* Describes a stack whose pages are in ImageJ's order. `stored` has a type that OME knows. */
void vw_ome_describe(const vw_image_info *stored, const vw_stack *stack, const vw_text *channels,
                     vw_text *xml);

#endif
