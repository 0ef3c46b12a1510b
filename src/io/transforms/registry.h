/* Finding the format of a transform file, by its content and its prefix. */
#ifndef VW_IO_TRANSFORMS_REGISTRY_H
#define VW_IO_TRANSFORMS_REGISTRY_H

#include "io/transforms/format.h"

/* It takes every image that no other format does. */
extern const vw_transform_format vw_transform_format_image;

/* The prefix that the first `length` bytes of `name` spell, as a lasting string, or NULL. */
const char *vw_transform_prefix_named(const char *name, size_t length);

/* The prefixes of images, or those of text, with what each means. */
vw_word_list vw_list_prefixes(bool of_images);

/* Opens the reading's stream, and reads its NIfTI header, if it has one, into `nifti`. */
vw_status vw_transform_format_find(vw_transform_reading *reading, vw_nifti_header *nifti,
                                   const vw_transform_format **format, vw_error *err);

#endif
