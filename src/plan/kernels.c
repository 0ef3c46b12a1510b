#include "plan/kernels.h"

#include "math/axis.h"

static void set_half_width(vw_axis *axis, double half_width)
{
    axis->half_width = half_width;
    axis->taps = (int)fmin(ceil(2 * half_width), VW_MAX_ALIGNED_TAPS + 1);
}

static int shape_of(vw_interp interp)
{
    switch (interp) {
    case VW_BSPLINE0: return VW_NEAREST;
    case VW_LINEAR:
    case VW_LABEL: return VW_BSPLINE1;
    case VW_CUBIC: return VW_BSPLINE3;
    case VW_LABEL_GAUSSIAN: return VW_GAUSSIAN;
    default: return (int)interp;
    }
}

void vw_axis_set_kernel(vw_axis *axis, vw_interp interp, int radius, double sigma, double alpha)
{
    const int shape = shape_of(interp);
    axis->kernel = (vw_kernel){.shape = shape, .radius = radius, .normalizes = true};
    axis->rate = shape == VW_GAUSSIAN ? M_SQRT1_2 / sigma : 1;
    axis->prefilter = 0;
    axis->widened = false;
    /* A Gaussian takes every voxel that its cut-off touches, as in ITK. */
    set_half_width(axis, shape == VW_NEAREST    ? 0.5
                         : shape == VW_GAUSSIAN ? alpha * sigma + 0.5
                         : shape >= VW_LANCZOS  ? radius
                                                : 0.5 * (shape - VW_BSPLINE0 + 1));
}

void vw_axis_set_bell(vw_axis *axis, double sigma)
{
    axis->kernel.shape = VW_BELL;
    axis->rate = M_SQRT1_2 / sigma;
    axis->half_width = 0.5 * axis->taps;
}

void vw_axis_widen(vw_axis *axis, double factor)
{
    if (axis->kernel.shape == VW_NEAREST)
        return;
    const double voxel_edge = axis->kernel.shape == VW_GAUSSIAN ? 0.5 : 0;
    set_half_width(axis, (axis->half_width - voxel_edge) * factor + voxel_edge);
    axis->rate /= factor;
    axis->kernel.normalizes = true;
    axis->widened = true;
}

static bool is_spline_above_linear(const vw_axis *axis)
{
    return axis->kernel.shape >= VW_BSPLINE2 && axis->kernel.shape <= VW_BSPLINE5;
}

bool vw_axis_smooths(const vw_axis *axis)
{
    return axis->widened || axis->kernel.shape >= VW_GAUSSIAN ||
           (is_spline_above_linear(axis) && !axis->prefilter);
}

bool vw_axis_is_wide(const vw_axis *axis)
{
    return axis->widened || axis->kernel.shape >= VW_LANCZOS;
}

bool vw_axis_overshoots(const vw_axis *axis)
{
    return axis->prefilter ||
           (axis->kernel.shape >= VW_LANCZOS && axis->kernel.shape < VW_GAUSSIAN);
}

void vw_axis_fix_kernel(vw_axis *axis, const vw_position_map *map)
{
    const int64_t reach = llround(ldexp(axis->half_width, map->bits - map->spare_bits));
    axis->kernel.reach = reach << map->spare_bits;
    axis->kernel.rate[0] = (float)axis->rate;
    axis->kernel.rate[1] = (float)(axis->rate - axis->kernel.rate[0]);
}

int vw_plan_fraction_rule(const vw_plan *plan, int axis)
{
    if (plan->axis[axis].kernel.shape == VW_NEAREST && !plan->missing.applies)
        return VW_FRACTION_ROUNDED;
    if (!plan->gradient)
        return VW_FRACTION_AS_IT_IS;
    return plan->real == VW_FLOAT64 ? VW_FRACTION_BELOW_DOUBLE_1 : VW_FRACTION_BELOW_SINGLE_1;
}

vw_plan vw_plan_made_linear(const vw_plan *plan)
{
    vw_plan linear = *plan;
    if (plan->filter.kind)
        return linear;
    linear.wide = plan->gradient;
    for (int a = 0; a < 3; a++) {
        vw_axis *axis = &linear.axis[a];
        vw_axis_set_kernel(axis, axis->blends ? VW_LINEAR : VW_NEAREST, 0, 0, 0);
        vw_axis_fix_kernel(axis, &plan->map);
        axis->kernel.closed = plan->gradient;
        axis->whole.boundary = axis->follows_itk ? VW_CLAMP : axis->whole.boundary;
    }
    return linear;
}

bool vw_plan_is_linear(const vw_plan *plan)
{
    bool linear = true;
    for (int a = 0; a < 3; a++) {
        const vw_axis *axis = &plan->axis[a];
        linear &= axis->kernel.shape == (axis->blends ? VW_BSPLINE1 : VW_NEAREST) &&
                  !axis->widened &&
                  !(axis->blends && axis->follows_itk && axis->whole.boundary != VW_CLAMP);
    }
    return linear || plan->filter.kind;
}
