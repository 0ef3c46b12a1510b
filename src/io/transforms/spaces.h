/* A program's transform holds between the places where that program has the two images. Those are
 * not always voxwarp's: many programs take NIfTI's sform where ITK takes the qform, and AFNI leaves
 * out obliquity. All the spaces here are LPS. */
#ifndef VW_IO_TRANSFORMS_SPACES_H
#define VW_IO_TRANSFORMS_SPACES_H

#include "io/transforms/field_file.h"
#include "io/transforms/format.h"

typedef struct vw_program_spaces {
    vw_affine program_from_output, input_from_program;
} vw_program_spaces;

/* Gives a program's matrix from an image's indices, given that of the sform. Where such a function
 * is NULL, the program has the image where its sform is. */
typedef vw_affine (*vw_placing_fn)(const vw_affine *sform_from_index);

/* Whether the image is known, but its header gives it neither a place nor an orientation. */
bool vw_is_unplaced(const vw_registered_image *image);

/* Whether voxwarp has the image exactly where this matrix from its indices has. */
bool vw_lies_at(const vw_registered_image *image, const vw_affine *placed);

/* An image that is unknown is taken to be where voxwarp has it. One that is unplaced is an error.
 */
vw_status vw_program_spaces_of(const vw_transform_reading *reading, vw_placing_fn place,
                               vw_program_spaces *spaces, vw_error *err);

/* Warns if the images lie on the grids that the file states for each other. */
void vw_warn_if_reversed(const vw_transform_reading *reading);

/* The errors of all that follows start with the file's name. */

/* Opens the file as a field in millimetres, on the grid of its sform. */
vw_status vw_open_by_sform(const vw_transform_reading *reading, vw_field_file **field,
                           vw_error *err);

/* Appends a file's own mapping to `transform`. It takes over `field`, also after a failure. */
typedef vw_status (*vw_append_fn)(const vw_transform_reading *reading, vw_field_file *field,
                                  vw_transform *transform, vw_error *err);

/* Opens the file so, and makes its transform: into the program's space, through what `append`
 * adds, and out again. */
vw_status vw_read_in_program_space(vw_transform_reading *reading, vw_placing_fn place,
                                   vw_append_fn append, vw_error *err);

/* vw_append_affine, for those that name the file themselves. */
vw_status vw_append_stated(const vw_transform_reading *reading, const vw_affine *map,
                           vw_transform *transform, vw_error *err);

#endif
