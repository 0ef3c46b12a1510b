/* Any interpolator along one axis, as a function of a tap's distance from the position. The plain
 * B-splines have a quicker way, in weights.h, which a job takes if it has nothing else. */
#ifndef VW_MATH_KERNEL_H
#define VW_MATH_KERNEL_H

#include "math/boundary.h"
#include "math/position.h"
#include "math/special.h"
#include "math/weights.h"

/* The shape of the sampled Gaussian that smooths. It follows the values of vw_interp. */
#define VW_BELL 32

typedef struct vw_kernel {
    vw_i64 reach;  /* taps lie nearer than this, in the fixed point of positions */
    float rate[2]; /* their sum turns a distance into the shape's argument */
    int shape;     /* VW_NEAREST, VW_BSPLINE1 ... VW_BSPLINE5, a window, VW_GAUSSIAN or VW_BELL */
    int radius;    /* of a window */
    int crops;     /* there are no taps beyond the image */
    int normalizes;
    vw_i64 closed; /* 1 if the tap at exactly the reach ahead counts too */
} vw_kernel;

/* The taps of one position. */
typedef struct vw_support {
    vw_index first;
    int count;
    vw_real whole, fraction; /* the position, counted from `first` */
} vw_support;

VW_FN vw_support vw_support_at(const vw_kernel *weighing, int shape, const vw_position_map *map,
                               vw_index length, vw_i64 position)
{
    const vw_i64 kept = position & -((vw_i64)1 << map->spare_bits);
    vw_index first = (vw_index)((kept - weighing->reach) >> map->bits) + 1;
    vw_index last = (vw_index)((kept + weighing->reach - 1 + weighing->closed) >> map->bits);
    if (shape == VW_NEAREST)
        first = last = vw_nearest(position, map->bits);
    first = weighing->crops ? vw_clamp(first, 0, length - 1) : first;
    last = weighing->crops ? vw_clamp(last, 0, length - 1) : last;
    const vw_support support = {first, (int)(last - first) + 1,
                                (vw_real)(int)((vw_index)(kept >> map->bits) - first),
                                vw_fraction(kept, map->bits, 2)};
    return support;
}

VW_FN vw_real vw_bspline(vw_real x, int taps)
{
    const vw_real moved = VW_REAL(0.5) * (vw_real)taps - VW_MATH(fabs)(x);
    const vw_real piece = VW_MATH(floor)(moved);
    vw_real weight[VW_MAX_TAPS] = {0}, value = 0;
    vw_weights(moved - piece, taps, weight);
    VW_UNROLL
    for (int k = 0; k < taps; k++)
        value = piece == (vw_real)(taps - 1 - k) ? weight[k] : value;
    return value;
}

/* For |x| <= 1. */
VW_FN vw_real vw_sinc_window(int shape, vw_real x)
{
    if (shape == VW_LANCZOS)
        return vw_sinc(x);
    if (shape == VW_WELCH)
        return vw_fma(x, -x, 1);
    /* Hamming's 0.54 + 0.46 cos(pi x) and Blackman's 0.42 + 0.5 cos(pi x) + 0.08 cos(2 pi x) are
     * written in the half angle, where nothing cancels. */
    const vw_real cosine = vw_cos_pi(x / 2), square = cosine * cosine;
    return shape == VW_COSINE    ? cosine
           : shape == VW_HAMMING ? vw_fma(VW_REAL(0.92), square, VW_REAL(0.08))
                                 : square * vw_fma(VW_REAL(0.64), square, VW_REAL(0.36));
}

VW_FN vw_real vw_kernel_rate(const vw_kernel *weighing)
{
    return (vw_real)weighing->rate[0] + (vw_real)weighing->rate[1];
}

VW_FN vw_real vw_tap_distance(const vw_support *support, int k)
{
    return ((vw_real)k - support->whole) - support->fraction;
}

VW_FN vw_real vw_bell(const vw_kernel *weighing, vw_real distance)
{
    const vw_real x = distance * vw_kernel_rate(weighing);
    return VW_MATH(exp)(-x * x);
}

/* The weight of tap `k` of a support, before any normalising, and 0 past the last. `shape` is the
 * kernel's own, which callers make a constant. */
VW_FN vw_real vw_tap_weight(const vw_kernel *weighing, int shape, const vw_support *support, int k)
{
    const vw_real rate = vw_kernel_rate(weighing), distance = vw_tap_distance(support, k);
    vw_real weight = 1;
    if (shape == VW_BELL) {
        weight = vw_bell(weighing, distance);
    } else if (shape == VW_GAUSSIAN) {
        /* Far out the difference is all rounding, but a tap still has some weight. */
        const vw_real least = VW_REAL_IS_DOUBLE ? VW_REAL(1e-30) : VW_REAL(1e-12);
        weight =
            vw_erf((distance + VW_REAL(0.5)) * rate) - vw_erf((distance - VW_REAL(0.5)) * rate);
        weight = weight > least ? weight : least;
    } else if (shape >= VW_LANCZOS) {
        const vw_real x = distance * rate;
        weight = vw_sinc(x) * vw_sinc_window(shape, x / (vw_real)weighing->radius);
    } else if (shape != VW_NEAREST) {
        weight = vw_bspline(distance * rate, shape - VW_BSPLINE0 + 1);
    }
    return k < support->count ? weight : 0;
}

#endif
