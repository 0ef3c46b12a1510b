/* Matrices and fields of positions in RAS, which several programs write alike. */
#ifndef VW_IO_TRANSFORMS_RAS_H
#define VW_IO_TRANSFORMS_RAS_H

#include "io/transforms/spaces.h"

/* The same map in LPS. */
vw_affine vw_affine_of_ras(const vw_affine *in_ras);

/* Reads a matrix in text that holds between the images' sforms. */
vw_status vw_read_ras_matrix(vw_transform_reading *reading, vw_error *err);

/* A vw_append_fn for a field of positions, which is undefined beyond its grid. */
vw_status vw_append_ras_positions(const vw_transform_reading *reading, vw_field_file *field,
                                  vw_transform *transform, vw_error *err);

/* Reads such a field between the images' sforms. Errors start with the file's name. */
vw_status vw_read_ras_positions(vw_transform_reading *reading, vw_error *err);

#endif
