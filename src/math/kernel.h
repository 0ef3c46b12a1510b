/* Any interpolator along one axis, as a function of a tap's distance from the position. A job whose
 * kernels all have a basis takes the quicker way of basis.h. */
#ifndef VW_MATH_KERNEL_H
#define VW_MATH_KERNEL_H

#include "math/basis.h"
#include "math/boundary.h"
#include "math/position.h"
#include "math/real.h"

/* A kernel's shape is named by a vw_interp, or by this for the Gaussian filter. */
#define VW_SAMPLED_GAUSSIAN 64

/* Each shape, with its weight and the derivative of that by the position. A shape that is only used
 * on grids needs no derivative. */
/* clang-format off */
#define VW_EACH_KERNEL(row)                                     \
    row(VW_NEAREST, vw_nearest_weight, vw_no_derivative)             \
    row(VW_BSPLINE1, vw_spline_weight, vw_linear_derivative)         \
    row(VW_BSPLINE2, vw_spline_weight, vw_spline_derivative)         \
    row(VW_BSPLINE3, vw_spline_weight, vw_spline_derivative)         \
    row(VW_BSPLINE4, vw_spline_weight, vw_spline_derivative)         \
    row(VW_BSPLINE5, vw_spline_weight, vw_spline_derivative)         \
    row(VW_LANCZOS, vw_windowed_sinc, vw_windowed_sinc_derivative)   \
    row(VW_HAMMING, vw_windowed_sinc, vw_windowed_sinc_derivative)   \
    row(VW_COSINE, vw_windowed_sinc, vw_windowed_sinc_derivative)    \
    row(VW_WELCH, vw_windowed_sinc, vw_windowed_sinc_derivative)     \
    row(VW_BLACKMAN, vw_windowed_sinc, vw_windowed_sinc_derivative)  \
    row(VW_GAUSSIAN, vw_gaussian_weight, vw_gaussian_derivative)     \
    row(VW_KEYS, vw_keys_weight, vw_keys_derivative)                 \
    row(VW_AREA, vw_area_weight, vw_no_derivative)                   \
    row(VW_SAMPLED_GAUSSIAN, vw_sampled_gaussian, vw_no_derivative)
/* clang-format on */

/* `rate` and `parameter` are each the sum of two floats, since a GPU may lack doubles. */
typedef struct vw_kernel {
    vw_i64 reach;       /* taps lie nearer than this, in the fixed point of positions */
    float rate[2];      /* it turns a distance into the shape's argument */
    float parameter[2]; /* a window's radius, Keys' a, or the width of an area */
    int shape;
    int crops; /* there are no taps beyond the image */
    int normalizes;
    int closed; /* 1 if the tap at exactly the reach ahead counts too */
} vw_kernel;

VW_FN vw_real vw_kernel_rate(const vw_kernel *weighing)
{
    return (vw_real)weighing->rate[0] + (vw_real)weighing->rate[1];
}

VW_FN vw_real vw_kernel_parameter(const vw_kernel *weighing)
{
    return (vw_real)weighing->parameter[0] + (vw_real)weighing->parameter[1];
}

/* For a kernel of four taps that has a basis. */
VW_FN vw_basis vw_basis_of(const vw_kernel *weighing, int shape)
{
    return shape == VW_KEYS ? vw_keys_basis(vw_kernel_parameter(weighing)) : vw_spline_basis();
}

/* ---- Sinc and erf, in forms that vectorise and that every device rounds alike ---------------- */

#define VW_PI VW_REAL(3.14159265358979323846)

/* sin(pi x) / (pi x) for |x| <= 1/2, by its Taylor series. */
VW_FN vw_real vw_small_sinc(vw_real x)
{
    const vw_real square = VW_PI * VW_PI * x * x;
    vw_real sum = 1;
    VW_UNROLL
    for (int k = VW_REAL_IS_DOUBLE ? 9 : 6; k > 0; k--)
        sum = vw_fma(square * (-1 / (vw_real)(2 * k * (2 * k + 1))), sum, 1);
    return sum;
}

/* cos(pi n) for a whole number. */
VW_FN vw_real vw_sign_of_turns(vw_real whole)
{
    return 2 * VW_MATH(rint)(whole / 2) == whole ? 1 : -1;
}

/* sin(pi x) / (pi x), which is exactly 1 or 0 at whole numbers. */
VW_FN vw_real vw_sinc(vw_real x)
{
    const vw_real whole = VW_MATH(rint)(x), rest = x - whole;
    return vw_small_sinc(rest) * (whole == 0 ? 1 : vw_sign_of_turns(whole) * rest / x);
}

/* cos(pi x) for |x| <= 1. */
VW_FN vw_real vw_cos_pi(vw_real x)
{
    const vw_real to_zero = VW_REAL(0.5) - VW_MATH(fabs)(x);
    return VW_PI * to_zero * vw_small_sinc(to_zero);
}

/* x times a ratio of polynomials in x squared, fitted by least squares up to where erf rounds to 1.
 * Errors are within 5e-7 in single precision, and 1e-15 in double. */
VW_FN vw_real vw_erf(vw_real x)
{
#if VW_REAL_IS_DOUBLE
    const double end = 5.75;
    const double above[] = {1.7445835466842898e-17, 2.3858915285266973e-14, 3.408838865374185e-12,
                            1.6881686756213113e-10, 6.649920429004697e-09,  1.6473810688726923e-07,
                            3.827822252134459e-06,  5.547469836511496e-05,  0.0008440882812703231,
                            0.0067539529346362735,  0.06568790041677951,    0.21762424132268968,
                            1.1283791670955126};
    const double below[] = {9.663333606657866e-16,
                            3.478973775111223e-13,
                            2.5388500684741222e-11,
                            1.1048161524106844e-09,
                            3.436163292815385e-08,
                            8.155096029061419e-07,
                            1.5157458904356912e-05,
                            0.00022169878354618628,
                            0.0025232989314681745,
                            0.021713162935568183,
                            0.1336136512340729,
                            0.5261977956247273,
                            1};
#else
    const float end = 4;
    const float above[] = {1.9748286e-06f, 0.000288042583f, 0.00400367993f,
                           0.0534675799f,  0.196249719f,    1.12837898f};
    const float below[] = {3.748091e-05f, 0.00121636901f, 0.015444488f,
                           0.116476737f,  0.507252944f,   1};
#endif
    x = x < -end ? -end : x > end ? end : x;
    vw_real numerator = above[0], denominator = below[0];
    VW_UNROLL
    for (int k = 1; k < (int)(sizeof above / sizeof *above); k++) {
        numerator = vw_fma(numerator, x * x, above[k]);
        denominator = vw_fma(denominator, x * x, below[k]);
    }
    return x * numerator / denominator;
}

/* Near 0 the plain formula cancels, so a Taylor series takes over. */
VW_FN vw_real vw_sinc_derivative(vw_real x)
{
    const vw_real whole = VW_MATH(rint)(x), square = VW_PI * VW_PI * x * x;
    if (whole != 0)
        return (vw_sign_of_turns(whole) * vw_cos_pi(x - whole) - vw_sinc(x)) / x;
    vw_real sum = 1;
    VW_UNROLL
    for (int k = VW_REAL_IS_DOUBLE ? 9 : 5; k > 0; k--)
        sum = vw_fma(square * (-1 / (vw_real)(2 * k * (2 * k + 3))), sum, 1);
    return -VW_PI * VW_PI / 3 * x * sum;
}

/* ---- The shapes ------------------------------------------------------------------------------ */

/* The arguments of a shape's weight function. */
typedef struct vw_tap {
    int shape;
    vw_real distance; /* from the position, in voxels */
    vw_real rate, parameter;
    bool is_ahead; /* it follows the position, which settles the derivative at a kink */
} vw_tap;

VW_FN vw_real vw_nearest_weight(vw_tap tap)
{
    (void)tap;
    return 1;
}

VW_FN vw_real vw_no_derivative(vw_tap tap)
{
    (void)tap;
    return 0;
}

VW_FN vw_real vw_bspline(vw_real x, int taps)
{
    const vw_real moved = VW_REAL(0.5) * (vw_real)taps - VW_MATH(fabs)(x);
    const vw_real piece = VW_MATH(floor)(moved);
    vw_real weight[VW_MAX_TAPS] = {0}, value = 0;
    vw_spline_weights(moved - piece, taps, weight);
    VW_UNROLL
    for (int k = 0; k < taps; k++)
        value = piece == (vw_real)(taps - 1 - k) ? weight[k] : value;
    return value;
}

VW_FN vw_real vw_spline_weight(vw_tap tap)
{
    return vw_bspline(tap.distance * tap.rate, tap.shape - VW_BSPLINE1 + 2);
}

VW_FN vw_real vw_linear_derivative(vw_tap tap)
{
    return tap.is_ahead ? 1 : -1;
}

VW_FN vw_real vw_spline_derivative(vw_tap tap)
{
    const int order = tap.shape - VW_BSPLINE1 + 1;
    return vw_bspline(tap.distance - VW_REAL(0.5), order) -
           vw_bspline(tap.distance + VW_REAL(0.5), order);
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

VW_FN vw_real vw_sinc_window_derivative(int shape, vw_real x)
{
    if (shape == VW_LANCZOS)
        return vw_sinc_derivative(x);
    if (shape == VW_WELCH)
        return -2 * x;
    const vw_real cosine = vw_cos_pi(x / 2),
                  derivative = -VW_PI * VW_PI / 4 * x * vw_small_sinc(x / 2);
    return derivative * (shape == VW_COSINE ? 1
                         : shape == VW_HAMMING
                             ? VW_REAL(1.84) * cosine
                             : cosine * vw_fma(VW_REAL(2.56), cosine * cosine, VW_REAL(0.72)));
}

VW_FN vw_real vw_windowed_sinc(vw_tap tap)
{
    const vw_real x = tap.distance * tap.rate;
    return vw_sinc(x) * vw_sinc_window(tap.shape, x / tap.parameter);
}

VW_FN vw_real vw_windowed_sinc_derivative(vw_tap tap)
{
    const vw_real x = tap.distance, radius = tap.parameter;
    return -vw_sinc_derivative(x) * vw_sinc_window(tap.shape, x / radius) -
           vw_sinc(x) * vw_sinc_window_derivative(tap.shape, x / radius) / radius;
}

/* Far out the difference is all rounding, but a tap still has some weight. */
VW_FN vw_real vw_gaussian_weight(vw_tap tap)
{
    const vw_real least = VW_REAL_IS_DOUBLE ? VW_REAL(1e-30) : VW_REAL(1e-12);
    const vw_real weight = vw_erf((tap.distance + VW_REAL(0.5)) * tap.rate) -
                           vw_erf((tap.distance - VW_REAL(0.5)) * tap.rate);
    return weight > least ? weight : least;
}

VW_FN vw_real vw_gaussian_derivative(vw_tap tap)
{
    const vw_real near = (tap.distance - VW_REAL(0.5)) * tap.rate,
                  far = (tap.distance + VW_REAL(0.5)) * tap.rate;
    return VW_REAL(1.1283791670955126) * tap.rate *
           (VW_MATH(exp)(-near * near) - VW_MATH(exp)(-far * far));
}

VW_FN vw_real vw_sampled_gaussian(vw_tap tap)
{
    const vw_real x = tap.distance * tap.rate;
    return VW_MATH(exp)(-x * x);
}

VW_FN vw_real vw_keys_weight(vw_tap tap)
{
    const vw_basis cubic = vw_keys_basis(tap.parameter);
    const vw_real x = VW_MATH(fabs)(tap.distance * tap.rate);
    return x < 1 ? vw_inner_weight(cubic, x) : x < 2 ? vw_outer_weight(cubic, 2 - x) : 0;
}

VW_FN vw_real vw_keys_derivative(vw_tap tap)
{
    const vw_basis cubic = vw_keys_basis(tap.parameter);
    const vw_real x = VW_MATH(fabs)(tap.distance), y = 2 - x;
    const vw_real outward = x < 1 ? x * (3 * cubic.inner3 * x + 2 * cubic.inner2)
                                  : -y * cubic.outer3 * (3 * y - 2 * cubic.outer_root);
    return tap.is_ahead ? -outward : outward;
}

/* How much of the tap's voxel the area covers. */
VW_FN vw_real vw_area_weight(vw_tap tap)
{
    const vw_real most = tap.parameter < 1 ? tap.parameter : 1;
    const vw_real overlap = (tap.parameter + 1) / 2 - VW_MATH(fabs)(tap.distance);
    return overlap > most ? most : overlap > 0 ? overlap : 0;
}

/* ---- The taps of a position ------------------------------------------------------------------ */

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

VW_FN vw_tap vw_tap_of(const vw_kernel *weighing, int shape, const vw_support *support, int k)
{
    const vw_tap tap = {shape, ((vw_real)k - support->whole) - support->fraction,
                        vw_kernel_rate(weighing), vw_kernel_parameter(weighing),
                        (vw_real)k > support->whole};
    return tap;
}

/* The weight of tap `k` of a support, before any normalising, and 0 past the last. `shape` is the
 * kernel's own, which callers make a constant. One that has no row gives NaN. */
VW_FN vw_real vw_tap_weight(const vw_kernel *weighing, int shape, const vw_support *support, int k)
{
#define VW_WEIGHT_IF(name, weight, derivative) shape == (name) ? weight(tap):
    const vw_tap tap = vw_tap_of(weighing, shape, support, k);
    const vw_real found = VW_EACH_KERNEL(VW_WEIGHT_IF) vw_nan();
    return k < support->count ? found : 0;
}

/* The derivative of vw_tap_weight by the position, for a kernel that is not widened. */
VW_FN vw_real vw_tap_derivative(const vw_kernel *weighing, int shape, const vw_support *support,
                                int k)
{
#define VW_DERIVATIVE_IF(name, weight, derivative) shape == (name) ? derivative(tap):
    const vw_tap tap = vw_tap_of(weighing, shape, support, k);
    const vw_real found = VW_EACH_KERNEL(VW_DERIVATIVE_IF) vw_nan();
    return k < support->count ? found : 0;
}

/* The derivative of a normalised `weight`, given the sums of the raw weights and derivatives. */
VW_FN vw_real vw_normalized_derivative(vw_real derivative, vw_real weight, vw_real weights,
                                       vw_real derivatives)
{
    return (derivative - weight * derivatives) / weights;
}

#endif
