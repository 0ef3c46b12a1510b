/* Displacement fields that are stored as images. */
#ifndef VW_IO_TRANSFORMS_FIELD_IMAGE_H
#define VW_IO_TRANSFORMS_FIELD_IMAGE_H

#include "io/format.h"

/* Errors name the file. Free the transform even after a failure. */
vw_status vw_transform_of_image(const char *path, const vw_read_options *options,
                                vw_transform **transform, vw_error *err);

#endif
