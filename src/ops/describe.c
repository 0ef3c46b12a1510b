#include "ops/describe.h"

#include "core/error.h"
#include "core/grid.h"
#include "math/vote.h"
#include "ops/axes.h"
#include "ops/labels.h"
#include "ops/missing.h"

#include <inttypes.h>

static vw_status describe_images(vw_plan *plan, const vw_image_info *input, const vw_grid *grid,
                                 vw_type type, vw_error *err)
{
    int64_t bytes;
    VW_TRY(vw_image_bytes(input, &bytes, err));
    VW_TRY(vw_grid_validate(grid, err));
    plan->input = plan->output = vw_info_completed(input);
    plan->output.grid = vw_grid_completed(grid);
    plan->output.type = type ? type : input->type;
    return vw_image_bytes(&plan->output, &bytes, err);
}

bool vw_type_holds(vw_type type, double value)
{
    if (vw_is_integer(type))
        return value == floor(value) && value >= (double)vw_integer_min(type) &&
               value < vw_integer_limit(type);
    return !isfinite(value) || isfinite(vw_decode(vw_encode(value, type, 0, 0), type));
}

vw_precision vw_usual_precision(vw_type type)
{
    return vw_type_size(type) <= (vw_is_integer(type) ? 2 : 4) ? VW_SINGLE : VW_DOUBLE;
}

static vw_status describe_texture(vw_plan *plan, vw_error *err)
{
    const int shape = plan->axis[VW_X].kernel.shape;
    bool suits = (shape == VW_BSPLINE1 || shape == VW_BSPLINE3) && !plan->votes;
    for (int a = 1; a < plan->input.grid.ndim; a++)
        suits &= plan->axis[a].kernel.shape == shape;
    if (!suits || plan->antialias || plan->missing.applies)
        return vw_fail(err, VW_EINVAL,
                       "texture precision takes linear or cubic interpolation, in all axes alike, "
                       "without antialiasing or missing data");
    plan->textured = true;
    plan->error_bound = 5e-2;
    return VW_OK;
}

static vw_status describe_values(vw_plan *plan, vw_resample_options *options, vw_error *err)
{
    if ((unsigned)options->precision > VW_TEXTURE)
        return vw_fail(err, VW_EINVAL, "%d is not a vw_precision", (int)options->precision);
    if ((unsigned)options->rounding > VW_ROUND_HALF_AWAY)
        return vw_fail(err, VW_EINVAL, "%d is not a vw_rounding", (int)options->rounding);
    if (!vw_type_holds(plan->output.type, options->fill))
        return vw_fail(err, VW_EINVAL,
                       "%s cannot hold the fill value %.10g; choose another value or output type",
                       vw_type_name(plan->output.type), options->fill);
    if (!options->precision)
        options->precision = plan->argmax || vw_usual_precision(plan->input.type) == VW_DOUBLE
                                 ? vw_usual_precision(plan->input.type)
                                 : vw_usual_precision(plan->output.type);
    bool high_order = false;
    for (int a = 0; a < 3; a++)
        high_order |=
            plan->axis[a].kernel.shape == VW_BSPLINE4 || plan->axis[a].kernel.shape == VW_BSPLINE5;
    plan->error_bound = options->precision == VW_DOUBLE ? 1e-11 : high_order ? 1e-4 : 1e-5;
    plan->rounding = options->rounding;
    plan->fill = options->fill;
    plan->tie_margin = VW_TIE_MARGIN;
    return VW_OK;
}

static vw_status describe_constant(vw_plan *plan, const vw_resample_options *options, vw_error *err)
{
    plan->constant = options->has_constant ? options->constant : options->fill;
    /* The constant, missing data and the prefilter's way with NaN all rely on weights that sum
     * to 1. */
    const bool needs_sum = vw_plan_prefilters(plan) || options->has_nodata || options->mask ||
                           (vw_plan_has_constant(plan) && plan->constant != 0);
    for (int a = 0; a < 3; a++)
        if (needs_sum && !plan->axis[a].kernel.normalizes)
            return vw_fail(
                err, VW_EINVAL,
                "an unnormalized sinc takes no prefilter, no missing data, and no constant but 0");
    if (plan->votes && vw_plan_has_constant(plan) &&
        !vw_type_holds(plan->input.type, plan->constant))
        return vw_fail(err, VW_EINVAL, "the constant %.10g votes as a label, so %s must hold it",
                       plan->constant, vw_type_name(plan->input.type));
    return VW_OK;
}

static vw_status describe_clipping(vw_plan *plan, const vw_resample_options *options, vw_error *err)
{
    const double *range = options->input_range;
    if (range && !(range[0] <= range[1]))
        return vw_fail(err, VW_EINVAL, "the input's range, %g to %g, is empty", range[0], range[1]);
    plan->clips = options->clip;
    plan->input_range = range ? (vw_limits){range[0], range[1]} : (vw_limits){INFINITY, -INFINITY};
    return VW_OK;
}

vw_status vw_describe_job(vw_plan *plan, const vw_image_info *input, const vw_grid *grid,
                          vw_type type, const vw_resample_options *given,
                          vw_resample_options *options, vw_error *err)
{
    VW_TRY(vw_options_read(options, sizeof *options, given, "vw_resample_options", err));
    if (options->reserved)
        return vw_fail_newer_option(err, "vw_resample_options");
    *plan = (vw_plan){.antialias = options->antialias, .extrapolates = options->extrapolate};
    VW_TRY(describe_images(plan, input, grid, type, err));
    VW_TRY(vw_describe_axes(plan, options, err));
    VW_TRY(describe_constant(plan, options, err));
    VW_TRY(describe_clipping(plan, options, err));
    VW_TRY(vw_describe_labels(plan, options, type, err));
    VW_TRY(describe_values(plan, options, err));
    VW_TRY(vw_describe_missing(plan, options, err));
    return options->precision == VW_TEXTURE ? describe_texture(plan, err) : VW_OK;
}

vw_status vw_refuse_point_options(const vw_resample_options *options, vw_error *err)
{
    if (options->world || options->gradient || options->axes[0] || options->axes[1] ||
        options->axes[2])
        return vw_fail(err, VW_EINVAL, "world, axes and gradient are for sampling at points");
    return VW_OK;
}

vw_status vw_check_images(const vw_image *input, const vw_image *output, vw_error *err)
{
    if (!input || !output)
        return vw_fail(err, VW_EINVAL, "the %s image is NULL", input ? "output" : "input");
    int64_t bytes;
    VW_TRY(vw_image_bytes(&input->info, &bytes, err));
    return vw_image_bytes(&output->info, &bytes, err);
}

vw_status vw_check_output(const vw_plan *plan, const vw_image *output, vw_error *err)
{
    int64_t bytes;
    VW_TRY(vw_image_bytes(&output->info, &bytes, err));
    const vw_image_info *made = &plan->output, given = vw_info_completed(&output->info);
    if (made->components != given.components || made->frames != given.frames)
        return vw_fail(err, VW_EINVAL,
                       "the result has %" PRId64 " components and %" PRId64
                       " frames, but the output has %" PRId64 " and %" PRId64,
                       made->components, made->frames, given.components, given.frames);
    return vw_check_same_size(&made->grid, &given.grid, "the result and the output", err);
}

vw_status vw_check_same_size(const vw_grid *a, const vw_grid *b, const char *names, vw_error *err)
{
    bool same = a->ndim == b->ndim;
    for (int i = 0; same && i < a->ndim; i++)
        same = a->size[i] == b->size[i];
    return same ? VW_OK : vw_fail(err, VW_EINVAL, "%s must have the same size", names);
}
