/* What planning must know of each interpolator. */
#include "core/error.h"
#include "math/kernel.h"
#include "plan/plan.h"

/* clang-format off */
#define SPLINE(name, order) \
    {name, VW_BSPLINE0 + (order), VW_INTERP_BLENDS, 0.5 * ((order) + 1), (order) > 1 ? (order) : 0, \
     .has_basis = true, .edge = VW_MIRROR}
#define SINC(name, window) \
    {name, window, VW_INTERP_BLENDS | VW_INTERP_TAKES_RADIUS, .overshoots = true, .edge = VW_CLAMP}

/* Cropping a linear kernel is the same as clamping its taps, until it is widened. */
static const vw_interpolator interpolators[] = {
    [VW_NEAREST]  = {"nearest",  VW_NEAREST,  0,         0.5, .has_basis = true, .edge = VW_CLAMP},
    [VW_BSPLINE0] = {"bspline0", VW_NEAREST,  0,         0.5, .has_basis = true, .edge = VW_MIRROR},
    [VW_LINEAR]   = {"linear",   VW_BSPLINE1, VW_INTERP_BLENDS, 1,   .has_basis = true, .edge = VW_CROP},
    [VW_LABEL]    = {"label",    VW_BSPLINE1, VW_INTERP_VOTES,  1,   .has_basis = true, .edge = VW_CROP},
    [VW_AREA]     = {"area",     VW_BSPLINE1, VW_INTERP_BLENDS, 1,   .has_basis = true, .edge = VW_CROP,
                     .averages = true},
    [VW_KEYS]     = {"keys",     VW_KEYS,     VW_INTERP_BLENDS | VW_INTERP_TAKES_A, 2, .has_basis = true,
                     .overshoots = true, .edge = VW_CLAMP},
    [VW_CUBIC]    = SPLINE("cubic", 3),
    [VW_BSPLINE1] = SPLINE("bspline1", 1),
    [VW_BSPLINE2] = SPLINE("bspline2", 2),
    [VW_BSPLINE3] = SPLINE("bspline3", 3),
    [VW_BSPLINE4] = SPLINE("bspline4", 4),
    [VW_BSPLINE5] = SPLINE("bspline5", 5),
    [VW_LANCZOS]  = SINC("lanczos", VW_LANCZOS),
    [VW_HAMMING]  = SINC("hamming", VW_HAMMING),
    [VW_COSINE]   = SINC("cosine", VW_COSINE),
    [VW_WELCH]    = SINC("welch", VW_WELCH),
    [VW_BLACKMAN] = SINC("blackman", VW_BLACKMAN),
    [VW_GAUSSIAN] = {"gaussian", VW_GAUSSIAN, VW_INTERP_BLENDS | VW_INTERP_TAKES_SIGMA, .smooths = true,
                     .edge = VW_CROP},
    [VW_LABEL_GAUSSIAN] = {"label-gaussian", VW_GAUSSIAN, VW_INTERP_VOTES | VW_INTERP_TAKES_SIGMA,
                           .smooths = true, .edge = VW_CROP},
};
/* clang-format on */

const vw_interpolator vw_gaussian_filter = {"", VW_SAMPLED_GAUSSIAN, VW_INTERP_BLENDS,
                                            .smooths = true};

const vw_interpolator *vw_interpolator_of(vw_interp interp)
{
    return interp > 0 && (int)interp < VW_COUNT(interpolators) ? &interpolators[interp] : NULL;
}

unsigned vw_interp_traits(vw_interp interp)
{
    return vw_interpolator_of(interp) ? interpolators[interp].traits : 0;
}
