/* What planning must know of each interpolator. Its weights are in math/kernel.h. */
#ifndef VW_PLAN_INTERPOLATORS_H
#define VW_PLAN_INTERPOLATORS_H

#include <voxwarp/voxwarp.h>

typedef struct vw_interpolator {
    const char *name;
    int shape;         /* its row of VW_EACH_KERNEL */
    unsigned traits;   /* of vw_interp_trait */
    double half_width; /* in voxels. 0 if the radius or the sigma sets it */
    int prefilter;     /* the order of the B-spline whose coefficients it weighs, or 0 */
    bool has_basis;    /* math/basis.h gives all its weights at once, so the fast kernels take it */
    bool smooths;      /* it changes an image even at whole indices */
    bool overshoots;   /* its results can lie beyond the values that they are made of */
    bool averages;     /* on a grid, it becomes the mean over each output voxel */
    /* What its taps beyond the image do under VW_FILL, as in ITK: VW_CLAMP, VW_MIRROR or VW_CROP.
     */
    vw_boundary edge;
} vw_interpolator;

/* NULL unless `interp` is one. */
const vw_interpolator *vw_interpolator_of(vw_interp interp);

/* The sampled Gaussian of the filter. */
extern const vw_interpolator vw_gaussian_filter;

#endif
