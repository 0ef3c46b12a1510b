/* The voxels of a field's file, as a member of a transform: in memory or, if they are more than
 * vw_read_options.max_field_bytes, still in the open file. */
#ifndef VW_IO_TRANSFORMS_FIELD_FILE_H
#define VW_IO_TRANSFORMS_FIELD_FILE_H

#include "core/affine.h"
#include "io/format.h"

/* Errors of these functions start with the file's name. */
typedef struct vw_field_file vw_field_file;

/* Reads the header. The components may lie on the fourth axis or the fifth, and are given as they
 * are stored, even under NIfTI's intent for RAS vectors. */
vw_status vw_field_file_open(const char *path, const vw_read_options *options,
                             vw_field_file **field, vw_error *err);

/* Takes over an open reader, also after a failure, and leaves its values as it gives them. */
vw_status vw_field_file_of_reader(vw_reader *reader, const vw_read_options *options,
                                  vw_field_file **field, vw_error *err);

/* For a field that has not been appended. Accepts NULL. */
void vw_field_file_close(vw_field_file *field);

/* For the header. It is valid until the field is appended. */
const vw_reader *vw_field_file_reader(const vw_field_file *field);

/* The field's grid, which a format may change, but for its sizes. */
vw_grid *vw_field_file_grid(vw_field_file *field);

/* Surrounds the field with vectors of 0, so that a spline holds where some of its taps are
 * missing. */
void vw_field_file_pad(vw_field_file *field, int margin);

/* The sum of the components' standard deviations, over a lattice of the voxels, of each value +
 * from_index(its index). It tells positions from displacements. Afterwards the field has no
 * reader, and can only be appended as positions, or closed. */
vw_status vw_field_file_spread(vw_field_file *field, const vw_affine *from_index, double *spread,
                               vw_error *err);

/* NIfTI stores a 2D field like one slice of a 3D field, so only the components tell them apart. */
vw_grid vw_grid_of_nifti_field(const vw_image_info *info);

/* For several fields of positions in one file, with their vectors along the fourth axis: chooses
 * one along the fifth. */
void vw_field_file_pick(vw_field_file *field, int64_t component);

/* The next two take over the field, also after a failure. They fail unless it has one frame and a
 * component for each axis, and floats if they are to be converted. `options` need no `struct_size`
 * and no `release`. */

/* Appends displacements. `from_value` makes a vector in LPS of a stored one, unless it is NULL. */
vw_status vw_field_file_append(vw_field_file *field, const vw_affine *from_value,
                               vw_field_options options, vw_transform *transform, vw_error *err);

/* Appends positions: the voxel or control point at p leads to from_value(its value) +
 * from_point(p), where NULL stands for 0 in place of `from_point`. They become displacements about
 * the matrix that fits them best, which so takes the place of `options.bulk`. */
vw_status vw_field_file_append_positions(vw_field_file *field, const vw_affine *from_value,
                                         const vw_affine *from_point, vw_field_options options,
                                         vw_transform *transform, vw_error *err);

#endif
