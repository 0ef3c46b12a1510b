#include "ops/axes.h"

#include "core/error.h"
#include "plan/kernels.h"

#define OF_AXIS(list, a) ((list)[a] ? (list)[a] : (list)[0])

static vw_status check_kernel_options(const vw_resample_options *options, int a, vw_error *err)
{
    const double sigma = options->kernel_sigma[a], alpha = options->kernel_alpha;
    if (options->kernel_radius < 0)
        return vw_fail(err, VW_EINVAL, "the kernel's radius is %d; it must be positive",
                       options->kernel_radius);
    if (sigma != 0 && !(sigma >= 1e-3 && isfinite(sigma)))
        return vw_fail(err, VW_EINVAL, "the kernel's sigma is %g; it must be at least 0.001 voxel",
                       sigma);
    if (alpha != 0 && !(alpha >= 0.1 && isfinite(alpha)))
        return vw_fail(err, VW_EINVAL, "the kernel's alpha is %g; it must be at least 0.1", alpha);
    if (!(options->kernel_a >= -2 && options->kernel_a <= 0))
        return vw_fail(err, VW_EINVAL, "the kernel's a is %g; it must be from -2 to below 0",
                       options->kernel_a);
    return VW_OK;
}

static void set_kernel(vw_axis *axis, const vw_interpolator *chosen,
                       const vw_resample_options *options, int a)
{
    const double sigma = OF_AXIS(options->kernel_sigma, a),
                 usual_sigma = chosen->traits & VW_INTERP_VOTES ? 1 : 0.8;
    const vw_kernel_options given = {
        .radius = options->kernel_radius ? options->kernel_radius : 3,
        .sigma = sigma != 0 ? sigma : usual_sigma,
        .alpha = options->kernel_alpha != 0 ? options->kernel_alpha : 4,
        .a = options->kernel_a != 0 ? options->kernel_a : -0.75,
        .prefilters = !options->no_prefilter,
        .normalizes = !options->unnormalized,
    };
    vw_axis_set_kernel(axis, chosen, &given);
}

static void follow_itk(vw_axis *axis)
{
    const vw_boundary edge = axis->interpolator->edge;
    axis->whole.boundary = edge == VW_CROP ? VW_CLAMP : edge;
    axis->follows_itk = true;
    axis->kernel.crops = edge == VW_CROP;
    axis->domain = axis->domain ? axis->domain : VW_DOMAIN_FACES;
}

static vw_status describe_axis(vw_plan *plan, int a, const vw_resample_options *options,
                               vw_error *err)
{
    const vw_interp interp = OF_AXIS(options->interp, a) ? OF_AXIS(options->interp, a) : VW_LINEAR;
    const vw_boundary boundary = OF_AXIS(options->boundary, a);
    const vw_domain domain = OF_AXIS(options->domain, a);
    const vw_interpolator *chosen = vw_interpolator_of(interp);
    if (!chosen)
        return vw_fail(err, VW_EINVAL, "%d is not a vw_interp", (int)interp);
    if (boundary == VW_CROP)
        return vw_fail(err, VW_EINVAL, "the boundary crop is for smoothing; choose another");
    if ((unsigned)boundary > VW_CONSTANT)
        return vw_fail(err, VW_EINVAL, "%d is not a vw_boundary", (int)boundary);
    if ((unsigned)domain > VW_DOMAIN_REPEATED)
        return vw_fail(err, VW_EINVAL, "%d is not a vw_domain", (int)domain);
    if ((plan->kind == VW_OP_VOTE || chosen->traits & VW_INTERP_VOTES) &&
        interp != options->interp[0])
        return vw_fail(err, VW_EINVAL,
                       "a label vote takes all axes at once; give it as the only interpolator");
    VW_TRY(check_kernel_options(options, a, err));
    if (boundary == VW_CONSTANT && !domain && (options->extrapolate || options->has_constant))
        return vw_fail(err, VW_EINVAL, "%s",
                       options->extrapolate
                           ? "under the boundary constant, nothing is outside to extrapolate"
                           : "a constant apart from the fill value needs a vw_domain");

    vw_axis *axis = &plan->axis[a];
    if (domain == VW_DOMAIN_REPEATED && axis->whole.length == 1) /* there is only the one value */
        return VW_OK;
    set_kernel(axis, chosen, options, a);
    axis->blends = true;
    axis->domain = domain;
    axis->whole.boundary = boundary;
    if (!boundary || boundary == VW_FILL)
        follow_itk(axis);
    return VW_OK;
}

vw_status vw_describe_axes(vw_plan *plan, const vw_resample_options *options, vw_error *err)
{
    plan->kind =
        vw_interp_traits(options->interp[0]) & VW_INTERP_VOTES ? VW_OP_VOTE : VW_OP_INTERPOLATE;
    for (int a = 0; a < 3; a++) {
        const int64_t length = plan->input.grid.size[a];
        plan->axis[a] =
            (vw_axis){.whole = {.size = length, .length = length, .boundary = VW_CLAMP}};
        vw_axis_set_plain(&plan->axis[a], VW_NEAREST);
        if (a < plan->input.grid.ndim)
            VW_TRY(describe_axis(plan, a, options, err));
    }
    return VW_OK;
}
