/* Transforms as fields: sums and spline kernels, a chain's displacements and Jacobian, and values
 * that turn with the image. */
#ifndef VOXWARP_FIELDS_H
#define VOXWARP_FIELDS_H

#include <voxwarp/voxwarp.h>

#ifdef __cplusplus
extern "C" {
#endif

/* ---- More members of a chain ----------------------------------------------------------------- */

/* Makes the chain T into p -> T(p) + weight (other(p) - p), as elastix adds transforms. `other` has
 * at most one field, and may be freed afterwards. A sum with a field in it cannot be inverted, nor
 * come after another field in a longer chain; vw_transform_field makes one field of it that can. */
VW_API vw_status vw_transform_add(vw_transform *transform, const vw_transform *other, double weight,
                                  vw_error *err);

/* What a landmark adds at the offset x from it, of length r, for each unit of its weight. */
typedef enum vw_spline_kernel {
    VW_THIN_PLATE = 0,         /* r */
    VW_THIN_PLATE_R2LOGR,      /* r^2 ln r */
    VW_VOLUME_SPLINE,          /* r^3 */
    VW_ELASTIC_BODY,           /* alpha r^3 I - 3 r x x^T */
    VW_ELASTIC_BODY_RECIPROCAL /* alpha r I - x x^T / r */
} vw_spline_kernel;

typedef struct vw_landmark_options {
    size_t struct_size;
    vw_spline_kernel kernel;
    double alpha;     /* of the two elastic kernels */
    double stiffness; /* 0 passes through the targets, and more only comes near them */
} vw_landmark_options;

enum { VW_MAX_LANDMARKS = 1000 };

/* Appends the spline that takes `count` output points to their `targets`, as ITK's KernelTransform
 * does. Each has `ndim` coordinates. It holds everywhere, and counts as a field. */
VW_API vw_status vw_transform_append_landmarks(vw_transform *transform, const double *sources,
                                               const double *targets, int64_t count,
                                               const vw_landmark_options *options, vw_error *err);

/* ---- A chain on a grid ----------------------------------------------------------------------- */

/* What to find of a chain T at each voxel's point p. Lengths are in the grid's unit, along the
 * world's axes. Where a linear field has a kink, its derivative is the mean of both sides', which
 * on the field's own grid is the central difference. */
typedef enum vw_field_quantity {
    VW_DISPLACEMENT = 0, /* T(p) - p, with a component for each axis */
    VW_JACOBIAN_DETERMINANT,
    VW_LOG_JACOBIAN,   /* the determinant's natural logarithm, which is NaN where T folds */
    VW_JACOBIAN_MATRIX /* dT/dp, row by row */
} vw_field_quantity;

/* Fills `output`, a float32 or float64 image of one frame on any grid. Its buffer is as for
 * vw_resample. A determinant is good to single precision in either type. */
VW_API vw_status vw_transform_field(const vw_transform *transform, vw_field_quantity quantity,
                                    const vw_image *output, const vw_run_options *run,
                                    vw_error *err);

/* Plans that. An `output_type` of 0 is float32. The plan has no input, so the functions that run it
 * take NULL for the input's buffer, parts or source. */
VW_API vw_status vw_plan_transform_field(const vw_transform *transform, vw_field_quantity quantity,
                                         const vw_grid *grid, vw_type output_type, vw_plan **plan,
                                         vw_error *err);

/* ---- Values that turn ------------------------------------------------------------------------ */

/* How a vector or a tensor follows the content, where J is the chain's derivative there. */
typedef enum vw_reorient_rule {
    /* By the rotation nearest to the inverse of J, which is called finite strain. A mirroring
     * transform mirrors. */
    VW_BY_ROTATION = 0,
    /* A vector goes as a short arrow that is drawn in the content would, so its length changes. A
     * tensor turns so that its first two eigenvectors follow such arrows, which is called
     * preservation of principal direction. */
    VW_BY_PRINCIPAL_DIRECTION
} vw_reorient_rule;

/* For vw_resample_options.reorientation. The output's type must be float32 or float64. */
typedef struct vw_reorientation {
    size_t struct_size;
    int rank; /* 1 for a vector, 2 for a symmetric tensor */
    /* The component that holds each entry: x, y and z of a vector, or a tensor's `ndim` rows. Two
     * entries of a tensor may share one. Other components are resampled as they are. */
    int component[9];
    vw_reorient_rule rule;
    /* The directions in the world along which the input's entries are measured, and along which the
     * output's are to be, as the columns of `ndim` rows. Default: the world's axes. */
    const double *input_axes, *output_axes;
} vw_reorientation;

/* The matrix, of `ndim` rows, by which VW_BY_ROTATION turns a direction in the world under the
 * transform (NULL: the identity). Of a warp it takes the linear part: the matrix that the chain
 * resembles most over the output's `grid`. This is for a scan's diffusion gradients. */
VW_API vw_status vw_transform_rotation(const vw_transform *transform, const vw_grid *grid,
                                       double *rotation, vw_error *err);

#ifdef __cplusplus
}
#endif

#endif
