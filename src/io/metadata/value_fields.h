/* The header fields that say what an image's values mean. */
#ifndef VW_IO_METADATA_VALUE_FIELDS_H
#define VW_IO_METADATA_VALUE_FIELDS_H

#include "io/format.h"
#include "io/metadata/metadata.h"

/* A key of NRRD and MetaImage: "straight", "premultiplied", or "none" for RGB with a fourth
 * component that is no alpha. */
#define VW_ALPHA_KEY "alpha_component"

/* Appends the key's line to a text header, if there is anything to state. */
void vw_alpha_print(vw_writing *writing, const char *separator);

/* Whether the image is RGB with a straight alpha, which is what formats mean by RGBA. */
bool vw_writing_is_rgba(const vw_writing *writing);

/* Whether the image's last component is an alpha, straight or premultiplied. */
bool vw_writing_has_alpha(const vw_writing *writing);

/* For a format that cannot state this image's alpha: warns if it has one. */
void vw_writing_drop_alpha(const vw_writing *writing, const char *format_name);

/* Adds VW_NODATA_KEY to an output's header fields, if its type can hold the value. */
void vw_nodata_add(vw_text *pairs, double nodata, vw_type type);

/* The vectors of a displacement field are in its grid's unit, and no header tells such a field from
 * other vectors. So where a format converts the grid to millimetres, the values stay as they are,
 * the header records their unit, and the reader gives the grid that unit again. */

/* The header field that records the unit, in millimetres. */
#define VW_VECTOR_UNIT "vector_unit_mm"

/* Whether an image has the shape and type of a displacement field. */
bool vw_may_be_field(const vw_image_info *info);

/* For a header whose lengths are the grid's times `scale`: prints the key, if one is needed. */
void vw_vector_unit_print(vw_text *header, const char *separator, const vw_image_info *info,
                          double scale);

/* Converts a grid that has been read to the unit that its header records for the vectors. */
void vw_vector_unit_restore(const vw_metadata *metadata, vw_image_info *info);

#define VW_MODALITY_KEY "0008|0060" /* DICOM's tag, as ITK names it */

/* Completes what a format has read, for the image that it found. */
void vw_metadata_complete(vw_metadata *metadata, const vw_image_info *info);

#endif
