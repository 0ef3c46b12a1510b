/* The taps of a warp along one axis: their weights, and the derivatives of those by the position.
 */
#ifndef VW_MATH_BATCH_WEIGHTS_H
#define VW_MATH_BATCH_WEIGHTS_H

#include "math/batch/mapping.h"

#ifdef VW_ON_HOST
#define VW_TAP_ROOM VW_MAX_WARP_TAPS
#else
#define VW_LARGER(a, b) ((a) > (b) ? (a) : (b))
#define VW_TAP_ROOM VW_LARGER(VW_TAPS_X, VW_LARGER(VW_TAPS_Y, VW_TAPS_Z))
#endif

VW_FN bool vw_shape_has_basis(int shape)
{
    return shape == VW_NEAREST || shape == VW_KEYS ||
           (shape >= VW_BSPLINE1 && shape <= VW_BSPLINE5);
}

/* ---- Kernels with a basis -------------------------------------------------------------------- */

/* The first tap, and the fraction that gives the taps their weights. */
VW_FN int vw_first_of_basis(vw_split at, int taps, vw_real *t)
{
    const vw_real up = taps == 1 ? (vw_rounds_up(at.fraction) ? 1 : 0)
                       : taps % 2 && at.fraction >= VW_REAL(0.5) ? 1
                                                                 : 0;
    *t = taps % 2 ? at.fraction + (VW_REAL(0.5) - up) : at.fraction;
    return (int)at.whole + (int)up - (taps - 1) / 2;
}

/* The first or second derivatives of a cubic's two pieces. */
VW_FN vw_real vw_inner_derivative(vw_basis cubic, vw_real x, int order)
{
    return order == 1 ? x * vw_fma(3 * cubic.inner3, x, 2 * cubic.inner2)
                      : vw_fma(6 * cubic.inner3, x, 2 * cubic.inner2);
}

VW_FN vw_real vw_outer_derivative(vw_basis cubic, vw_real y, int order)
{
    return cubic.outer3 *
           (order == 1 ? y * (3 * y - 2 * cubic.outer_root) : 6 * y - 2 * cubic.outer_root);
}

/* The weights' derivatives of that order, from 0 to 2. A B-spline's are differences of the weights
 * of a lower one. */
VW_FN void vw_basis_derivatives(vw_basis cubic, vw_real t, int taps, int order, vw_real *weight)
{
    if (order > 0 && taps == 4) {
        const vw_real s = 1 - t, backward = order == 1 ? -1 : 1;
        weight[0] = backward * vw_outer_derivative(cubic, s, order);
        weight[1] = vw_inner_derivative(cubic, t, order);
        weight[2] = backward * vw_inner_derivative(cubic, s, order);
        weight[3] = vw_outer_derivative(cubic, t, order);
        return;
    }
    VW_UNROLL
    for (int k = 0; k < taps; k++)
        weight[k] = 0;
    if (taps <= order)
        return;
    if (order == 0)
        vw_basis_weights(cubic, t, taps, weight);
    else if (order == 1)
        vw_spline_weights(t, taps - 1, weight);
    else
        vw_spline_weights(t, taps - 2, weight);
    VW_UNROLL
    for (int pass = 0; pass < 2; pass++) {
        VW_UNROLL
        for (int k = taps - 1; k >= 0; k--)
            if (pass < order)
                weight[k] = (k > 0 ? weight[k - 1] : 0) - weight[k];
    }
}

/* ---- General kernels ------------------------------------------------------------------------- */

/* The taps that lie nearer than the kernel's half width. A sinc also has the one at that distance
 * ahead, whose derivative is not 0. */
VW_FN vw_support vw_support_of(const vw_warp_axis *axis, int shape, int taps, vw_split at)
{
    const vw_real half_width = (vw_real)axis->half_width[0] + (vw_real)axis->half_width[1];
    const bool is_gaussian = shape == VW_GAUSSIAN;
    const int first = (is_gaussian ? (int)VW_MATH(floor)(at.fraction - half_width) : -taps / 2) + 1;
    const int count = is_gaussian ? (int)VW_MATH(ceil)(at.fraction + half_width) - first : taps;
    const vw_support support = {(int)at.whole + first, count, (vw_real)-first, at.fraction};
    return support;
}

/* A tap's weight or a derivative of it, before normalising. The second derivative is a central
 * difference of the first, good to 1e-4 in single precision and to 1e-9 in double. */
VW_FN vw_real vw_raw_weight(const vw_warp_axis *axis, int shape, vw_support support, int k,
                            int order)
{
    const vw_kernel *weighing = &axis->weighing;
    const bool is_cropped =
        (weighing->crops != 0) & ((vw_u32)((int)support.first + k) >= (vw_u32)axis->length);
    support.count = is_cropped ? 0 : support.count;
    if (order < 2)
        return order ? vw_tap_derivative(weighing, shape, &support, k)
                     : vw_tap_weight(weighing, shape, &support, k);
    const vw_real step = VW_REAL(1.0) / (VW_REAL_IS_DOUBLE ? 1 << 18 : 1 << 8) /
                         VW_MATH(fmax)(vw_kernel_rate(weighing), VW_REAL(1.0));
    vw_support behind = support;
    support.fraction += step;
    behind.fraction -= step;
    return (vw_tap_derivative(weighing, shape, &support, k) -
            vw_tap_derivative(weighing, shape, &behind, k)) /
           (2 * step);
}

/* ---- Any kernel ------------------------------------------------------------------------------ */

/* vw_basis_derivatives with a constant count of taps, which it needs for its loops. */
VW_GENERIC_FN void vw_weigh_by_basis(vw_basis cubic, vw_real t, int taps, int order,
                                     vw_real *weight)
{
    VW_UNROLL
    for (int count = 1; count <= VW_MAX_TAPS; count++)
        if (count == taps)
            vw_basis_derivatives(cubic, t, count, order, weight);
}

/* Fills `weight[order]` for each order below `orders`, and returns the first tap. */
VW_GENERIC_FN int vw_weigh_taps(const vw_warp_axis *axis, int shape, int taps, vw_split at,
                                int orders, vw_real (*weight)[VW_TAP_ROOM])
{
    if (vw_shape_has_basis(shape)) {
        vw_real t;
        const int first = vw_first_of_basis(at, taps, &t);
        VW_UNROLL_ON_GPU
        for (int order = 0; order < orders; order++)
            vw_weigh_by_basis(vw_basis_of(&axis->weighing, shape), t, taps, order, weight[order]);
        return first;
    }
    const vw_support support = vw_support_of(axis, shape, taps, at);
    vw_real sum[3] = {0, 0, 0};
    VW_UNROLL_ON_GPU
    for (int order = 0; order < orders; order++) {
        /* A weight's code is long. */
        VW_KEEP_ROLLED
        for (int k = 0; k < taps; k++)
            sum[order] += weight[order][k] = vw_raw_weight(axis, shape, support, k, order);
    }
    VW_UNROLL_ON_GPU
    for (int k = 0; k < taps; k++) {
        if (!axis->weighing.normalizes)
            break;
        /* NOLINTNEXTLINE(clang-analyzer-core.uninitialized.Assign): there is at least one order */
        weight[0][k] *= 1 / sum[0];
        if (orders > 1)
            weight[1][k] = vw_normalized_derivative(weight[1][k], weight[0][k], sum[0], sum[1]);
        if (orders > 2)
            weight[2][k] = vw_normalized_derivative(weight[2][k] - 2 * weight[1][k] * sum[1],
                                                    weight[0][k], sum[0], sum[2]);
    }
    return (int)support.first;
}

/* The voxel that stands at an index of the extended axis, or -1 if the constant does. */
VW_FN int vw_voxel_of_tap(int index, int length, int boundary)
{
    if (boundary == VW_CONSTANT)
        return (vw_u32)index < (vw_u32)length ? index : -1;
    if (boundary == VW_CLAMP)
        return (int)vw_clamp(index, 0, length - 1);
    if ((vw_u32)index < (vw_u32)length)
        return index;
    return (int)(boundary == VW_WRAP ? vw_modulo(index, length) : vw_fold(index, length, boundary));
}

#endif
