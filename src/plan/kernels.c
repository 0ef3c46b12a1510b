#include "plan/kernels.h"

#include "math/axis.h"

static void set_half_width(vw_axis *axis, double half_width)
{
    axis->half_width = half_width;
    axis->taps = (int)fmin(ceil(2 * half_width), VW_MAX_ALIGNED_TAPS + 1);
}

static void take_interpolator(vw_axis *axis, const vw_interpolator *chosen)
{
    axis->interpolator = chosen;
    axis->kernel = (vw_kernel){.shape = chosen->shape, .normalizes = true};
    axis->rate = 1;
    axis->parameter = 0;
    axis->prefilter = 0;
    axis->widened = false;
    set_half_width(axis, chosen->half_width);
}

void vw_axis_set_plain(vw_axis *axis, vw_interp interp)
{
    take_interpolator(axis, vw_interpolator_of(interp));
}

void vw_axis_set_kernel(vw_axis *axis, const vw_interpolator *chosen,
                        const vw_kernel_options *given)
{
    take_interpolator(axis, chosen);
    axis->prefilter = given->prefilters ? chosen->prefilter : 0;
    if (chosen->traits & VW_INTERP_TAKES_A)
        axis->parameter = given->a;
    if (chosen->traits & VW_INTERP_TAKES_RADIUS) {
        axis->parameter = given->radius;
        axis->kernel.normalizes = given->normalizes;
        set_half_width(axis, given->radius);
    }
    if (chosen->traits & VW_INTERP_TAKES_SIGMA) {
        axis->rate = M_SQRT1_2 / given->sigma;
        /* A Gaussian takes every voxel that its cut-off touches, as in ITK. */
        set_half_width(axis, given->alpha * given->sigma + 0.5);
    }
}

void vw_axis_set_gaussian_filter(vw_axis *axis, double sigma)
{
    axis->interpolator = &vw_gaussian_filter;
    axis->kernel.shape = vw_gaussian_filter.shape;
    axis->rate = M_SQRT1_2 / sigma;
    axis->half_width = 0.5 * axis->taps;
}

void vw_axis_widen(vw_axis *axis, double factor)
{
    if (axis->kernel.shape == VW_NEAREST)
        return;
    if (axis->interpolator->averages) {
        axis->kernel.shape = VW_AREA;
        axis->parameter = fmax(factor, VW_NARROWEST_AREA);
        set_half_width(axis, (axis->parameter + 1) / 2);
    } else {
        const double voxel_edge = axis->interpolator->traits & VW_INTERP_TAKES_SIGMA ? 0.5 : 0;
        set_half_width(axis, (axis->half_width - voxel_edge) * factor + voxel_edge);
        axis->rate /= factor;
    }
    axis->kernel.normalizes = true;
    axis->widened = true;
}

bool vw_axis_smooths(const vw_axis *axis)
{
    return axis->widened || axis->interpolator->smooths ||
           axis->prefilter < axis->interpolator->prefilter;
}

bool vw_axis_is_general(const vw_axis *axis)
{
    return axis->widened || !axis->interpolator->has_basis;
}

bool vw_axis_overshoots(const vw_axis *axis)
{
    return axis->prefilter || axis->interpolator->overshoots;
}

void vw_split_in_floats(double number, float parts[2])
{
    parts[0] = (float)number;
    parts[1] = (float)(number - parts[0]);
}

void vw_axis_fix_kernel(vw_axis *axis, const vw_position_map *map)
{
    const int64_t reach = llround(ldexp(axis->half_width, map->bits - map->spare_bits));
    axis->kernel.reach = reach << map->spare_bits;
    vw_split_in_floats(axis->rate, axis->kernel.rate);
    vw_split_in_floats(axis->parameter, axis->kernel.parameter);
}

int vw_plan_fraction_rule(const vw_plan *plan, int axis)
{
    if (plan->axis[axis].kernel.shape == VW_NEAREST && !plan->missing.applies)
        return VW_FRACTION_ROUNDED;
    if (plan->kind != VW_OP_DERIVATIVES)
        return VW_FRACTION_AS_IT_IS;
    return plan->real == VW_FLOAT64 ? VW_FRACTION_BELOW_DOUBLE_1 : VW_FRACTION_BELOW_SINGLE_1;
}

vw_plan vw_plan_made_linear(const vw_plan *plan)
{
    vw_plan linear = *plan;
    if (plan->kind == VW_OP_GAUSSIAN)
        return linear;
    linear.general_kernel = plan->kind == VW_OP_DERIVATIVES;
    for (int a = 0; a < 3; a++) {
        vw_axis *axis = &linear.axis[a];
        vw_axis_set_plain(axis, axis->blends ? VW_LINEAR : VW_NEAREST);
        vw_axis_fix_kernel(axis, &plan->positions.map);
        axis->kernel.closed = plan->kind == VW_OP_DERIVATIVES;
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
    return linear || plan->kind == VW_OP_GAUSSIAN;
}
