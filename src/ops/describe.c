/* Validating a job's images and options into a plan, which then lacks only its mapping. */
#include "core/error.h"
#include "core/grid.h"
#include "math/alpha.h"
#include "math/vote.h"
#include "ops/ops.h"
#include "plan/kernels.h"

#include <inttypes.h>

/* ---- Defaults that suit each kind of values -------------------------------------------------- */

enum { AIR_HU = -1000 };

/* Up to a span of 2, the linear taps of neighbouring output voxels leave no input voxel between
 * them. The excess is for a rotation that was written with few digits. */
static const double WIDEST_LINEAR_SPAN = 2.0002;

static void choose_interpolator(vw_plan *plan, vw_resample_options *options)
{
    if (options->values == VW_VALUES_LABELS && !options->gradient) {
        const bool is_too_wide = options->is_color && !vw_colours_fit_keys(&plan->input);
        options->interp[0] = is_too_wide ? VW_NEAREST : VW_LABEL;
        options->precision = options->precision == VW_TEXTURE ? 0 : options->precision;
    } else if (!options->antialias) {
        plan->antialias_above = WIDEST_LINEAR_SPAN;
    }
}

/* The constant does not depend on the output's type, since a sampler serves any. */
static void choose_fill(vw_plan *plan, vw_resample_options *options)
{
    const vw_type type = plan->output.type;
    const bool is_ct = options->values == VW_VALUES_CT;
    const bool has_nodata = options->has_nodata && !(is_ct && options->nodata_is_stated);
    const bool has_missing = has_nodata || options->mask;
    const double empty = is_ct ? AIR_HU : 0;
    plan->constant = has_missing ? NAN : empty;
    if (has_nodata && (vw_is_integer(type) || options->nodata_is_stated) &&
        vw_type_holds(type, options->nodata))
        options->fill = options->nodata;
    else if (vw_is_integer(type))
        options->fill = fmax(empty, (double)vw_integer_min(type));
    else
        options->fill = has_missing || options->axes[0] ? NAN : empty;
}

/* Completes the interpolator and fill value, and sets the plan's constant and antialiasing. */
static vw_status choose_defaults(vw_plan *plan, vw_resample_options *options, vw_error *err)
{
    VW_TRY(vw_check_enum(options->values, VW_VALUES_CT, "vw_value_kind", err));
    if (options->nodata_is_stated && options->values == VW_VALUES_CT)
        options->has_nodata &= vw_type_holds(plan->output.type, options->nodata);
    plan->antialias_above = options->antialias;
    plan->constant = options->fill;
    const bool chooses = options->values && !options->argmax;
    if (chooses && !options->interp[0] && !options->interp[1] && !options->interp[2])
        choose_interpolator(plan, options);
    if (chooses && !options->has_fill && options->fill == 0)
        choose_fill(plan, options);
    if (options->has_constant)
        plan->constant = options->constant;
    return VW_OK;
}

/* ---- The kernel and boundary of each axis ---------------------------------------------------- */

#define OF_AXIS(list, a) ((list)[a] ? (list)[a] : (list)[0])

static vw_status check_kernel_options(const vw_resample_options *options, int a, vw_error *err)
{
    const double sigma = options->kernel_sigma[a], alpha = options->kernel_alpha;
    if (options->kernel_radius < 0 || options->kernel_radius > VW_MAX_GENERAL_TAPS / 2)
        return vw_fail(err, VW_EINVAL, "`kernel_radius` is %d, but the range is 1 to %d",
                       options->kernel_radius, VW_MAX_GENERAL_TAPS / 2);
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
    VW_TRY(vw_check_enum(boundary, VW_CONSTANT, "vw_boundary", err));
    VW_TRY(vw_check_enum(domain, VW_DOMAIN_REPEATED, "vw_domain", err));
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
    if (domain == VW_DOMAIN_REPEATED &&
        axis->whole.length == 1) /* a single voxel needs no kernel */
        return VW_OK;
    set_kernel(axis, chosen, options, a);
    axis->blends = true;
    axis->domain = domain;
    axis->whole.boundary = boundary;
    if (!boundary || boundary == VW_FILL)
        follow_itk(axis);
    return VW_OK;
}

static vw_status describe_axes(vw_plan *plan, const vw_resample_options *options, vw_error *err)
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

/* ---- Label votes and argmax ------------------------------------------------------------------ */

static vw_status describe_argmax(vw_plan *plan, const vw_resample_options *options, vw_type type,
                                 vw_error *err)
{
    bool suits = plan->kind != VW_OP_VOTE && !options->antialias && !plan->extrapolates &&
                 !vw_plan_has_constant(plan) && !options->has_nodata && !options->mask &&
                 options->precision != VW_TEXTURE;
    for (int a = 0; a < 3; a++)
        suits &= plan->axis[a].taps <= 2 && !vw_axis_is_general(&plan->axis[a]) &&
                 !plan->axis[a].interpolator->averages &&
                 plan->axis[a].domain != VW_DOMAIN_REPEATED;
    if (!suits)
        return vw_fail(err, VW_EINVAL,
                       "argmax takes nearest or linear interpolation, without antialiasing, "
                       "extrapolation, missing data, textures or the boundary constant");
    const int64_t classes = plan->input.components;
    if (!type)
        type = classes <= 1 << 8 ? VW_UINT8 : classes <= 1 << 16 ? VW_UINT16 : VW_UINT32;
    if (!vw_is_integer(type) || classes > 1 << 24 || !vw_type_holds(type, (double)classes - 1))
        return vw_fail(err, VW_EINVAL,
                       "the labels of %" PRId64 " classes cannot be %s; they need an integer type "
                       "that holds them, and may be up to 2^24",
                       classes, vw_type_name(type));
    plan->kind = VW_OP_ARGMAX;
    plan->score_type = options->score_type;
    plan->output.type = type;
    plan->output.components = 1;
    return VW_OK;
}

vw_status vw_check_colour_vote(const vw_plan *plan, vw_error *err)
{
    if (!plan->is_color || vw_colours_fit_keys(&plan->input))
        return VW_OK;
    return vw_fail(err, VW_EINVAL,
                   "a vote takes whole colours of up to 64 bits, and these are %" PRId64
                   " of %s; convert them to uint8 or uint16 first",
                   plan->input.components, vw_type_name(plan->input.type));
}

static vw_status describe_labels(vw_plan *plan, const vw_resample_options *options, vw_type type,
                                 vw_error *err)
{
    VW_TRY(vw_check_enum(options->label_rule, VW_TIES_TO_SMALLEST, "vw_label_rule", err));
    if (options->label_rule == VW_HALF_OR_ZERO &&
        (options->interp[0] != VW_LABEL || options->antialias || options->has_nodata ||
         options->mask || plan->is_color))
        return vw_fail(err, VW_EINVAL,
                       "that label rule is for the interpolator label, without antialiasing, "
                       "missing data or colours");
    plan->label_rule = (int)(options->label_rule ? options->label_rule : VW_TIES_TO_NEAREST);
    if (plan->kind == VW_OP_VOTE)
        VW_TRY(vw_check_colour_vote(plan, err));
    const vw_type rounded = options->score_type;
    if (rounded && !(options->argmax && (rounded == VW_FLOAT16 || rounded == VW_BFLOAT16)))
        return vw_fail(err, VW_EINVAL, "score_type is for argmax, and is float16 or bfloat16");
    return options->argmax ? describe_argmax(plan, options, type, err) : VW_OK;
}

/* ---- Missing data ---------------------------------------------------------------------------- */

static vw_status check_same_size(const vw_grid *a, const vw_grid *b, const char *names,
                                 vw_error *err)
{
    bool same = a->ndim == b->ndim;
    for (int i = 0; same && i < a->ndim; i++)
        same = a->size[i] == b->size[i];
    return same ? VW_OK : vw_fail(err, VW_EINVAL, "%s must have the same size", names);
}

static vw_status describe_mask(vw_plan *plan, const vw_image *mask, vw_error *err)
{
    VW_TRY(vw_check_info(&mask->info, err));
    VW_TRY(check_same_size(&mask->info.grid, &plan->input.grid, "the input and its mask", err));
    const vw_image_info info = vw_info_completed(&mask->info), *input = &plan->input;
    if ((info.components != 1 && info.components != input->components) ||
        (info.frames != 1 && info.frames != input->frames))
        return vw_fail(err, VW_EINVAL,
                       "the mask has %" PRId64 " components and %" PRId64
                       " frames; it must have one of each, or the input's %" PRId64 " and %" PRId64,
                       info.components, info.frames, input->components, input->frames);
    if (!mask->buffer.data)
        return vw_fail(err, VW_EINVAL, "the mask's buffer is NULL");
    plan->missing.mask = (vw_image){info, mask->buffer};
    return VW_OK;
}

static vw_status describe_nodata(vw_plan *plan, double nodata, vw_error *err)
{
    if (vw_is_integer(plan->input.type) && isfinite(nodata) && fabs(nodata) >= 0x1p53 &&
        nodata != -0x1p63)
        return vw_fail(
            err, VW_EINVAL,
            "a no-data value of 2^53 or more cannot be told from its neighbours; give a mask");
    const vw_type types[] = {plan->input.type, plan->output.type};
    for (int i = 0; i < 2; i++)
        if (!vw_type_holds(types[i], nodata) &&
            (i == 0 || (vw_is_integer(types[i]) && !isnan(nodata))))
            return vw_fail(err, VW_EINVAL,
                           "%s, the %s's type, cannot hold the no-data value %.10g%s",
                           vw_type_name(types[i]), i ? "output" : "input", nodata,
                           i ? "; choose another type, or none as the no-data value" : "");
    plan->missing.has_nodata = !isnan(nodata);
    plan->missing.nodata = nodata;
    plan->missing.nodata_bits = vw_label_bits(nodata, plan->input.type);
    return VW_OK;
}

static vw_status describe_missing(vw_plan *plan, const vw_resample_options *options, vw_error *err)
{
    vw_missing *missing = &plan->missing;
    missing->applies = options->has_nodata || options->mask;
    missing->min_weight = options->has_min_weight ? options->min_weight : 0.5;
    if (!(missing->min_weight >= 0 && missing->min_weight <= 1))
        return vw_fail(err, VW_EINVAL, "the least weight is %g; it must be from 0 to 1",
                       missing->min_weight);
    if (options->mask)
        VW_TRY(describe_mask(plan, options->mask, err));
    if (options->has_nodata)
        VW_TRY(describe_nodata(plan, options->nodata, err));
    const vw_type type = plan->output.type;
    missing->keeps_nodata = missing->has_nodata && options->nodata_is_stated &&
                            !vw_is_integer(type) && vw_type_holds(type, missing->nodata);
    missing->result = vw_encode(!vw_is_integer(type) && !missing->keeps_nodata ? NAN
                                : missing->has_nodata                          ? missing->nodata
                                                                               : plan->fill,
                                type, VW_ROUND_NEAREST, 0);
    return VW_OK;
}

/* ---- The whole job --------------------------------------------------------------------------- */

static vw_status describe_images(vw_plan *plan, const vw_image_info *input, const vw_grid *grid,
                                 vw_type type, vw_error *err)
{
    VW_TRY(vw_check_info(input, err));
    VW_TRY(vw_grid_validate(grid, err));
    plan->input = plan->output = vw_info_completed(input);
    plan->output.grid = vw_grid_completed(grid);
    plan->output.type = type ? type : input->type;
    return vw_check_info(&plan->output, err);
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
    VW_TRY(vw_check_enum(options->precision, VW_TEXTURE, "vw_precision", err));
    VW_TRY(vw_check_enum(options->rounding, VW_ROUND_HALF_AWAY, "vw_rounding", err));
    if (!vw_type_holds(plan->output.type, options->fill))
        return vw_fail(err, VW_EINVAL,
                       "%s cannot hold the fill value %.10g; choose another value or output type",
                       vw_type_name(plan->output.type), options->fill);
    /* DICOM's intercept makes int32 of a scan whose values need no more digits than int16's. */
    if (!options->precision && options->values == VW_VALUES_CT && plan->input.type == VW_INT32 &&
        vw_type_size(plan->output.type) <= 4)
        options->precision = VW_SINGLE;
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
    /* The constant, missing data and the prefilter's masking all rely on weights that sum to 1. */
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
    VW_TRY(choose_defaults(plan, options, err));
    VW_TRY(describe_axes(plan, options, err));
    VW_TRY(describe_colours(plan, options, err));
    VW_TRY(describe_clipping(plan, options, err));
    VW_TRY(describe_labels(plan, options, type, err));
    VW_TRY(describe_values(plan, options, err));
    VW_TRY(describe_missing(plan, options, err));
    VW_TRY(describe_constant(plan, options, err));
    return options->precision == VW_TEXTURE ? describe_texture(plan, options, err) : VW_OK;
}

vw_status vw_describe_field_job(vw_plan *plan, const vw_link *link, const vw_grid *grid,
                                vw_error *err)
{
    const vw_shared_field *field = link->field;
    const bool is_table = field->content != VW_HOLDS_VECTORS, spline = field->interp >= VW_BSPLINE1;
    const bool ends = !is_table && !link->inverted && field->outside != VW_FIELD_NEAREST;
    const vw_image_info indices = {field->table_grid, VW_FLOAT64,
                                   .components = field->table_grid.ndim};
    const vw_image_info *info = is_table ? &indices : &field->image.info;
    vw_resample_options options, wanted = {sizeof wanted,
                                           .interp = {field->interp},
                                           .boundary = {ends ? VW_FILL : VW_CLAMP},
                                           .precision = VW_DOUBLE,
                                           .no_prefilter = true,
                                           .fill = field->outside == VW_FIELD_UNDEFINED ? NAN : 0};
    const int within_slice = info->grid.ndim - field->stacked;
    if (field->stacked) {
        wanted.interp[within_slice] = VW_NEAREST;
        wanted.boundary[within_slice] = VW_CLAMP;
    }
    VW_TRY(vw_describe_job(plan, info, grid, VW_FLOAT64, &wanted, &options, err));
    for (int a = 0; spline && ends && a < within_slice; a++) {
        plan->axis[a].domain = VW_DOMAIN_CENTERS;
        plan->axis[a].inset = 0.5 * (field->interp - VW_BSPLINE1);
        plan->axis[a].half_open = field->half_open;
    }
    return VW_OK;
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
    VW_TRY(vw_check_info(&input->info, err));
    return vw_check_info(&output->info, err);
}

vw_status vw_check_output(const vw_plan *plan, const vw_image *output, vw_error *err)
{
    VW_TRY(vw_check_info(&output->info, err));
    const vw_image_info *made = &plan->output, given = vw_info_completed(&output->info);
    if (made->components != given.components || made->frames != given.frames)
        return vw_fail(err, VW_EINVAL,
                       "the result has %" PRId64 " components and %" PRId64
                       " frames, but the output has %" PRId64 " and %" PRId64,
                       made->components, made->frames, given.components, given.frames);
    return check_same_size(&made->grid, &given.grid, "the result and the output", err);
}
