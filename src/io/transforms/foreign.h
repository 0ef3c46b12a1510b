/* Naming the transforms that voxwarp does not apply, with the way to convert each. */
#ifndef VW_IO_TRANSFORMS_FOREIGN_H
#define VW_IO_TRANSFORMS_FOREIGN_H

#include "io/format.h"
#include "io/transforms/itk/itk.h"

/* Fails, saying what a file that starts so seems to be. It is no image, and in no ITK container. */
vw_status vw_refuse_transform_file(const char *head, int64_t count, vw_error *err);

/* Fails for an ITK class that is neither linear, a B-spline nor a displacement field. */
vw_status vw_refuse_class(const vw_entry *entry, vw_error *err);

/* Fails if an image that starts so is a NIfTI file that another program has signed. */
vw_status vw_check_field_signature(const char *head, int64_t count, vw_error *err);

/* Fails unless a NIfTI image is laid out and marked as ITK's fields are, or is no field at all. */
vw_status vw_check_field_intent(const vw_image_info *info, int intent_code, vw_error *err);

#endif
