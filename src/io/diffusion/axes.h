/* The axes along which tensors, vectors and gradients are measured. Each set is the matrix of a
 * vw_affine, whose columns are those axes in LPS. */
#ifndef VW_IO_DIFFUSION_AXES_H
#define VW_IO_DIFFUSION_AXES_H

#include "core/affine.h"
#include "io/text/text.h"

/* Header fields that hold axes, column by column: NRRD's measurement frame, and the axes of a
 * NRRD's own space if that is not LPS. */
#define VW_FRAME_KEY "nrrd_measurement_frame"
#define VW_SPACE_AXES_KEY "nrrd_space_axes"

double vw_length_of(const double vector[3]);

vw_affine vw_image_axes(const vw_grid *grid);

/* FSL's are the image's, but with x reversed if that makes them left-handed. */
vw_affine vw_fsl_axes(const vw_grid *grid);

/* The axes in a header field, or LPS for NULL. Returns false unless they span `ndim` dimensions. */
bool vw_axes_parse(const char *field, int ndim, vw_affine *axes);

/* Adds the axes as VW_FRAME_KEY. */
void vw_frame_add(vw_text *fields, const vw_affine *axes, int ndim);

/* Takes entries along `from` to entries along `to`, after a rotation in the world, if any. */
vw_affine vw_change_of_axes(const vw_affine *from, const vw_affine *rotation, const vw_affine *to);

/* Whether a change of axes only swaps and reverses them, to the precision of a NIfTI header. If so,
 * its entries become whole. */
bool vw_snap_to_permutation(vw_affine *change);

#endif
