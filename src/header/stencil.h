/* ---- From a point to the voxels that make up its value, and their weights -------------------- */
#include "math/basis.h"
#include "math/point.h"
#include "math/prefilter.h"

#define VW_CUBIC_TAPS 4

/* The taps along one axis, with the boundary applied. */
typedef struct vw_taps {
    vw_index voxel[VW_CUBIC_TAPS]; /* -1 where the fill value stands */
    float weight[VW_CUBIC_TAPS];
    float fraction;
    bool has_tail; /* the weights are no longer those of `fraction` */
} vw_taps;

typedef struct vw_stencil {
    vw_taps axis[3];
    bool is_outside;
} vw_stencil;

VW_FN vw_voxels vw_voxels_packed(const VW_GLOBAL void *data, int voxel_bytes, int nx, int ny,
                                 int nz, int boundary)
{
    const vw_i64 row = (vw_i64)voxel_bytes * nx;
    const vw_voxels voxels = {
        data, {nx, ny, nz}, {voxel_bytes, row, row * ny}, {boundary, boundary, boundary}, 0, false};
    return voxels;
}

VW_FN int vw_taps_of(int interp)
{
    return interp == VW_NEAREST ? 1 : interp == VW_CUBIC || interp == VW_BSPLINE3 ? 4 : 2;
}

VW_FN int vw_taps_along(int axis, int ndim, int taps)
{
    return axis < ndim ? taps : 1;
}

VW_FN vw_window vw_window_of(const vw_voxels *voxels, int axis, int taps)
{
    const int boundary = voxels->boundary[axis] ? voxels->boundary[axis] : voxels->boundary[0];
    const vw_i64 length = voxels->size[axis];
    vw_window window = {0, length, length, boundary, -VW_ENDLESS, VW_ENDLESS, 0, 1 << 29};
    if (!boundary || boundary == VW_FILL) { /* ITK's rule */
        window.boundary = taps == VW_CUBIC_TAPS ? VW_MIRROR : VW_CLAMP;
        window.lowest = -vw_centred(0, VW_SINGLE_BITS, 1);
        window.highest = window.lowest + length * ((vw_i64)1 << VW_SINGLE_BITS) - 1;
    }
    return window;
}

/* By its bits, since a kernel built with fast maths takes every float to be finite. */
VW_FN bool vw_has_finite_bits(float value)
{
    return (vw_float_bits(value) & 0x7f800000) != 0x7f800000;
}

/* Under VW_CLAMP and VW_CONSTANT the coefficients go on varying beyond the image, where memory does
 * not hold them. But the image is level there, so they are a tail that approaches that level by a
 * factor of the pole with each step. The level is the fill value, or else follows from the two
 * outermost coefficients. Each tap in the tail is thus a blend of the edge and one neighbour.
 *
 * Hands the weights of such taps on to those two, and returns the new first tap. */
VW_FN vw_index vw_fold_tails(const vw_window *window, vw_index first, float *weight)
{
    const vw_index last = (vw_index)window->length - 1, moved = vw_clamp(first, -2, last - 1);
    const bool clamps = window->boundary == VW_CLAMP;
    const float pole = vw_pole(3, 0);
    float folded[VW_CUBIC_TAPS] = {0, 0, 0, 0};
    VW_UNROLL
    for (int k = 0; k < VW_CUBIC_TAPS; k++) {
        const vw_index tap = first + k, edge = vw_clamp(tap, 0, last);
        const vw_index outward = tap < 0 ? -1 : 1, steps = (tap - edge) * outward;
        const vw_index neighbour = clamps ? edge - outward : edge + outward;
        const float size = steps ? VW_MATH(exp2)((float)steps * VW_MATH(log2)(-pole)) : 1;
        const float settled = 1 - (steps & 1 ? -size : size);
        const float share = clamps ? settled / (5 + pole) : settled;
        VW_UNROLL
        for (int j = 0; j < VW_CUBIC_TAPS; j++)
            folded[j] += weight[k] * (moved + j == edge        ? 1 - share
                                      : moved + j == neighbour ? share
                                                               : 0);
    }
    VW_UNROLL
    for (int k = 0; k < VW_CUBIC_TAPS; k++)
        weight[k] = folded[k];
    return moved;
}

/* Returns false if `x` is outside. */
VW_FN bool vw_place_taps(const vw_window *window, float x, int taps, bool prefiltered, vw_taps *at)
{
    if (!vw_has_finite_bits(x) || window->length < 1)
        return false;
    const vw_i64 position = vw_fixed_point(vw_brought_near(window, x), VW_SINGLE_BITS);
    vw_index first = vw_first_tap(position, VW_SINGLE_BITS, taps);
    at->fraction = vw_fraction(position, VW_SINGLE_BITS, taps);
    vw_spline_weights(at->fraction, taps, at->weight);
    at->has_tail = taps == VW_CUBIC_TAPS && prefiltered && !vw_window_holds(window, first, taps) &&
                   (window->boundary == VW_CLAMP || window->boundary == VW_CONSTANT);
    if (at->has_tail)
        first = vw_fold_tails(window, first, at->weight);
    VW_UNROLL
    for (int k = 0; k < taps; k++)
        at->voxel[k] = vw_locate(window, first + k);
    return vw_is_within(window, position, position);
}

/* An absent axis gets one tap, on voxel 0. */
VW_FN vw_stencil vw_stencil_at(const vw_voxels *voxels, int ndim, int taps, bool prefiltered,
                               const float *point)
{
    const vw_taps one_tap = {{0, 0, 0, 0}, {1, 0, 0, 0}, 0, false};
    vw_stencil stencil = {{one_tap, one_tap, one_tap}, false};
    VW_UNROLL
    for (int a = 0; a < ndim; a++) {
        const vw_window window = vw_window_of(voxels, a, taps);
        if (!vw_place_taps(&window, point[a], taps, prefiltered, &stencil.axis[a]))
            stencil.is_outside = true;
    }
    return stencil;
}
