#include "ops/describe.h"

#include "core/error.h"
#include "core/grid.h"
#include "math/alpha.h"
#include "math/vote.h"
#include "ops/axes.h"
#include "ops/defaults.h"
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

vw_precision vw_usual_precision(vw_type type)
{
    return vw_type_size(type) <= (vw_is_integer(type) ? 2 : 4) ? VW_SINGLE : VW_DOUBLE;
}

static vw_status describe_texture(vw_plan *plan, const vw_resample_options *options, vw_error *err)
{
    const int shape = plan->axis[VW_X].kernel.shape;
    bool suits = (shape == VW_BSPLINE1 || shape == VW_BSPLINE3) && plan->kind != VW_OP_VOTE;
    for (int a = 0; a < plan->input.grid.ndim; a++)
        suits &= plan->axis[a].kernel.shape == shape && !plan->axis[a].interpolator->averages;
    if (!suits || options->antialias || plan->missing.applies || plan->has_alpha)
        return vw_fail(err, VW_EINVAL,
                       "texture precision takes linear or cubic interpolation, in all axes alike, "
                       "without antialiasing, missing data or alpha");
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
        options->precision =
            plan->kind == VW_OP_ARGMAX || vw_usual_precision(plan->input.type) == VW_DOUBLE
                ? vw_usual_precision(plan->input.type)
                : vw_usual_precision(plan->output.type);
    bool high_order = false;
    for (int a = 0; a < 3; a++)
        high_order |= plan->axis[a].interpolator->prefilter > 3;
    plan->error_bound = options->precision == VW_DOUBLE ? 1e-11 : high_order ? 1e-4 : 1e-5;
    plan->rounding = options->rounding;
    plan->fill = options->fill;
    plan->tie_margin = VW_TIE_MARGIN;
    return VW_OK;
}

static vw_status describe_constant(vw_plan *plan, const vw_resample_options *options, vw_error *err)
{
    plan->constant_label = vw_label_bits(plan->constant, plan->input.type);
    /* The constant, missing data and the prefilter's way with NaN all rely on weights that sum
     * to 1. */
    const bool needs_sum = vw_plan_prefilters(plan) || options->has_nodata || options->mask ||
                           (vw_plan_has_constant(plan) && plan->constant != 0);
    for (int a = 0; a < 3; a++)
        if (needs_sum && !plan->axis[a].kernel.normalizes)
            return vw_fail(
                err, VW_EINVAL,
                "an unnormalized sinc takes no prefilter, no missing data, and no constant but 0");
    const bool is_missing = plan->missing.applies && !vw_plan_constant_is_valid(plan);
    if (plan->kind == VW_OP_VOTE && vw_plan_has_constant(plan) && !is_missing &&
        !vw_type_holds(plan->input.type, plan->constant))
        return vw_fail(err, VW_EINVAL, "the constant %.10g votes as a label, so %s must hold it",
                       plan->constant, vw_type_name(plan->input.type));
    return VW_OK;
}

static vw_status describe_colours(vw_plan *plan, const vw_resample_options *options, vw_error *err)
{
    const int64_t components = plan->input.components;
    if (options->has_alpha && (components < 2 || components > VW_MAX_CHANNELS || options->argmax))
        return vw_fail(err, VW_EINVAL,
                       "alpha is the last of 2 to %d components of a colour, and the input has "
                       "%" PRId64 "%s",
                       VW_MAX_CHANNELS, components, options->argmax ? " scores" : "");
    plan->has_alpha = options->has_alpha;
    plan->is_color = options->has_alpha || (options->is_color && components > 1);
    plan->least_alpha = vw_least_alpha(vw_is_integer(plan->output.type));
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
    *plan = (vw_plan){.extrapolates = options->extrapolate};
    VW_TRY(describe_images(plan, input, grid, type, err));
    VW_TRY(vw_choose_defaults(plan, options, err));
    VW_TRY(vw_describe_axes(plan, options, err));
    VW_TRY(describe_colours(plan, options, err));
    VW_TRY(describe_clipping(plan, options, err));
    VW_TRY(vw_describe_labels(plan, options, type, err));
    VW_TRY(describe_values(plan, options, err));
    VW_TRY(vw_describe_missing(plan, options, err));
    VW_TRY(describe_constant(plan, options, err));
    return options->precision == VW_TEXTURE ? describe_texture(plan, options, err) : VW_OK;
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
