/* The filters. Each starts as a resampling with one tap, and then widens that. */
#include "core/error.h"
#include "core/grid.h"
#include "core/view.h"
#include "math/gradient.h"
#include "math/window.h"
#include "ops/ops.h"
#include "plan/kernels.h"

#include <inttypes.h>
#include <string.h>

/* The most taps along an axis: where they lie on voxels, and where they go on beyond the image. */
enum { MAX_TAPS_WITHIN = 1 << 28, MAX_TAPS_BEYOND = 1 << 20 };

/* A longer sum along one axis needs double precision to meet single precision's error bound. */
enum { MAX_SINGLE_TERMS = 256 };

static vw_status read_window(const vw_filter_options *options, int a, int64_t *window,
                             vw_error *err)
{
    *window = options->window[a] ? options->window[a] : options->window[0];
    if (*window < 1)
        return vw_fail(err, VW_EINVAL, "the %s along %c is %" PRId64 "; it must be at least 1",
                       options->kind == VW_FILTER_SHRINK ? "factor" : "window", 'x' + a, *window);
    return VW_OK;
}

static vw_status shrink_grid(const vw_filter_options *options, vw_grid *grid, vw_error *err)
{
    const vw_grid input = *grid;
    double first_centre[3] = {0};
    for (int a = 0; a < input.ndim; a++) {
        int64_t factor;
        VW_TRY(read_window(options, a, &factor, err));
        if (input.size[a] == 1 && !options->keep_remainder)
            continue;
        if (factor > input.size[a] && !options->keep_remainder)
            return vw_fail(err, VW_EINVAL,
                           "the factor %" PRId64 " leaves nothing of the %" PRId64
                           " voxels along %c; choose a smaller one, or keep the remainder",
                           factor, input.size[a], 'x' + a);
        grid->size[a] =
            input.size[a] / factor + (options->keep_remainder && input.size[a] % factor);
        grid->spacing[a] *= (double)factor;
        first_centre[a] = ((double)factor - 1) / 2;
    }
    vw_grid_point(&input, first_centre, grid->origin);
    return VW_OK;
}

static vw_status check_choices(const vw_filter_options *options, vw_error *err)
{
    if (options->kind < VW_FILTER_GRADIENT || options->kind > VW_FILTER_SHRINK)
        return vw_fail(err, VW_EINVAL, "%d is not a vw_filter_kind", (int)options->kind);
    VW_TRY(vw_check_enum(options->stencil, VW_CENTRAL, "vw_gradient_stencil", err));
    VW_TRY(vw_check_enum(options->output, VW_OUTPUT_BOTH, "vw_gradient_output", err));
    VW_TRY(vw_check_enum(options->reduce, VW_REDUCE_MODE, "vw_reduction", err));
    if (memchr(options->reserved, true, sizeof options->reserved))
        return vw_fail_newer_option(err, "vw_filter_options");
    if (options->precision == VW_TEXTURE)
        return vw_fail(err, VW_EINVAL, "the filters take single or double precision, not texture");
    if (options->kind == VW_FILTER_GRADIENT && (options->has_nodata || options->mask))
        return vw_fail(err, VW_EINVAL, "the gradient takes no missing data");
    return VW_OK;
}

static vw_status read_boundary(const vw_filter_options *options, int a, vw_boundary *boundary,
                               vw_error *err)
{
    const vw_boundary given = options->boundary[a] ? options->boundary[a] : options->boundary[0];
    if (options->kind == VW_FILTER_SHRINK && given)
        return vw_fail(err, VW_EINVAL, "shrinking takes no boundary");
    if (options->kind == VW_FILTER_GRADIENT && given && (given < VW_CLAMP || given > VW_WRAP))
        return vw_fail(err, VW_EINVAL,
                       "the gradient's boundary must be clamp, mirror, reflect or wrap");
    if (given == VW_FILL)
        return vw_fail(err, VW_EINVAL,
                       "smoothing has no outside to fill; choose the boundary constant, or crop");
    const bool crops = options->kind == VW_FILTER_MEAN || options->kind == VW_FILTER_SHRINK;
    *boundary = given ? given : crops ? VW_CROP : VW_CLAMP;
    return VW_OK;
}

static vw_status describe_as_copy(vw_plan *plan, const vw_image_info *input, vw_type type,
                                  const vw_filter_options *options, vw_precision *precision,
                                  vw_error *err)
{
    vw_resample_options read,
        copy = {.struct_size = sizeof copy,
                .interp = {VW_NEAREST},
                .fill = options->fill,
                .precision = options->precision,
                .rounding = options->rounding,
                .has_nodata = options->has_nodata,
                .has_min_weight = options->has_min_weight,
                .nodata = options->nodata,
                .nodata_is_stated = options->nodata_is_stated,
                .min_weight = options->min_weight,
                .mask = options->mask,
                .input_range = options->input_range,
                .label_rule = options->label_rule,
                .values = options->values,
                .has_fill = options->has_fill,
                .is_color = options->is_color,
                .has_alpha = options->has_alpha && options->kind != VW_FILTER_GRADIENT};
    vw_boundary boundary[3] = {0};
    for (int a = 0; a < input->grid.ndim; a++) {
        VW_TRY(read_boundary(options, a, &boundary[a], err));
        copy.boundary[a] = boundary[a] == VW_CROP ? VW_CLAMP : boundary[a];
    }
    vw_grid grid = input->grid;
    if (options->kind == VW_FILTER_SHRINK)
        VW_TRY(shrink_grid(options, &grid, err));
    if (options->kind == VW_FILTER_GRADIENT && !type)
        type = input->type == VW_FLOAT64 ? VW_FLOAT64 : VW_FLOAT32;
    VW_TRY(vw_describe_job(plan, input, &grid, type, &copy, &read, err));
    for (int a = 0; a < 3; a++) {
        plan->axis[a].kernel.crops = boundary[a] == VW_CROP;
        plan->axis[a].blends = false;
    }
    plan->positions.input_from_output = vw_affine_identity();
    *precision = read.precision;
    return VW_OK;
}

/* Along an axis of one voxel, a window finds nothing else unless it is the constant. */
static bool is_uniform(const vw_axis *axis)
{
    return axis->whole.length == 1 && axis->whole.boundary != VW_CONSTANT;
}

static vw_status set_taps(vw_axis *axis, int a, double taps, vw_error *err)
{
    const double on_voxels = 2 * (double)axis->whole.length - 1;
    taps = is_uniform(axis) ? 1 : axis->kernel.crops ? fmin(taps, on_voxels) : taps;
    const int limit = taps <= on_voxels ? MAX_TAPS_WITHIN : MAX_TAPS_BEYOND;
    if (taps > limit)
        return vw_fail(err, VW_EINVAL, "the filter spans %.0f voxels along %c, and the most is %d",
                       taps, 'x' + a, limit);
    axis->taps = (int)taps;
    return VW_OK;
}

static vw_status describe_gaussian(vw_plan *plan, const vw_filter_options *options, vw_error *err)
{
    for (int a = 0; a < plan->input.grid.ndim; a++) {
        vw_axis *axis = &plan->axis[a];
        if (!(options->sigma[a] >= 0 && isfinite(options->sigma[a])))
            return vw_fail(err, VW_EINVAL, "the sigma along %c is %g; it must be 0 or more",
                           'x' + a, options->sigma[a]);
        const double sigma = options->sigma[a] / plan->input.grid.spacing[a];
        if (options->radius[a] < 0)
            return vw_fail(err, VW_EINVAL,
                           "the radius along %c is %" PRId64 "; it must be 0 or more", 'x' + a,
                           options->radius[a]);
        const bool has_radius = options->radius[a] && sigma > 0;
        const double radius = has_radius ? (double)options->radius[a] : floor(4 * sigma + 0.5);
        VW_TRY(set_taps(axis, a, 2 * radius + 1, err));
        if (axis->taps > 1)
            vw_axis_set_gaussian_filter(axis, sigma);
    }
    return VW_OK;
}

static vw_status describe_windows(vw_plan *plan, const vw_filter_options *options, vw_error *err)
{
    for (int a = 0; a < plan->input.grid.ndim; a++) {
        int64_t window;
        VW_TRY(read_window(options, a, &window, err));
        if (options->kind == VW_FILTER_SHRINK)
            window = vw_min(window, plan->input.grid.size[a]);
        VW_TRY(set_taps(&plan->axis[a], a, (double)window, err));
    }
    return VW_OK;
}

static void choose_sums(vw_plan *plan)
{
    vw_reduction_plan *filter = &plan->reduction;
    const vw_type type = plan->has_alpha ? plan->real : plan->input.type;
    double terms = 1;
    int longest = 1;
    for (int a = 0; a < 3; a++) {
        const vw_axis *axis = &plan->axis[a];
        const int64_t taps =
            axis->kernel.crops ? vw_min(axis->taps, axis->whole.length) : axis->taps;
        terms *= (double)taps;
        longest = (int)vw_max(longest, taps);
    }
    const int digits = (int)vw_min(vw_integer_digits(type), 32);
    const double largest = terms * (ldexp(1, digits) + 1);
    const bool exact = vw_is_integer(type) && largest < 0x1p63 &&
                       (!vw_plan_has_constant(plan) || vw_type_holds(type, plan->constant));
    if (exact ? digits > 16 : longest > MAX_SINGLE_TERMS || vw_is_integer(type))
        plan->real = VW_FLOAT64;
    filter->sum_type = !exact ? plan->real : digits <= 16 && largest < 0x1p31 ? VW_INT32 : VW_INT64;
    filter->term_scale = exact ? 1 : ldexp(1, -ilogb(terms) - 1);
    filter->parts = exact && vw_type_size(type) == 8 ? VW_MAX_SUM_PARTS
                    : plan->missing.applies          ? VW_SUM_OF_VALID + 1
                                                     : 1;
}

/* The matrix from the derivatives along the grid's axes, as vw_derivative gives them, to theirs
 * along the world's. */
static vw_affine world_from_derivatives(const vw_plan *plan, const vw_filter_options *options)
{
    /* An absent axis is like one of length 1, whose 1-2-1 adds a factor of 4. */
    const double scale = options->physical || plan->gradient.stencil == VW_CENTRAL
                             ? 1 / vw_stencil_gain(plan->gradient.stencil)
                             : pow(4, plan->input.grid.ndim - 3);
    vw_affine inverse = vw_affine_identity(), turn = {0};
    const vw_affine world_from_index = vw_grid_world_from_index(&plan->input.grid);
    if (options->physical)
        vw_affine_invert(&world_from_index, &inverse);
    for (int row = 0; row < plan->input.grid.ndim; row++)
        for (int a = 0; a < plan->input.grid.ndim; a++)
            turn.matrix[row][a] = scale * inverse.matrix[a][row];
    return turn;
}

static vw_status describe_gradient(vw_plan *plan, const vw_filter_options *options, vw_error *err)
{
    vw_gradient_plan *filter = &plan->gradient;
    const int ndim = plan->input.grid.ndim;
    filter->stencil = options->stencil == VW_SOBEL && ndim < 3 ? VW_SOBEL121 : options->stencil;
    filter->vector_length = options->output == VW_OUTPUT_MAGNITUDE ? 0 : ndim;
    filter->magnitude = options->output != VW_OUTPUT_VECTOR;
    const vw_affine turn = world_from_derivatives(plan, options);
    for (int row = 0, taken = 0; row < ndim; row++) {
        const int along = options->vector_axes ? options->vector_axes[row] : row;
        if (along < 0 || along >= ndim || taken >> along & 1)
            return vw_fail(err, VW_EINVAL, "vector_axes must list each of the %d axes once", ndim);
        taken |= 1 << along;
        for (int a = 0; a < 3; a++)
            filter->turn[row][a] = turn.matrix[along][a];
        plan->axis[row].taps = 3;
    }
    plan->output.components *= vw_gradient_length(filter);
    return vw_check_info(&plan->output, err);
}

static vw_status describe_reduction(vw_plan *plan, const vw_filter_options *options, vw_error *err)
{
    const vw_reduction reduce = plan->kind == VW_OP_SHRINK ? options->reduce : VW_REDUCE_MEAN;
    plan->reduction = (vw_reduction_plan){reduce, .voxel_type = plan->input.type};
    if (reduce == VW_REDUCE_MEAN)
        choose_sums(plan);
    else
        plan->real = plan->input.type == VW_FLOAT64 || plan->output.type == VW_FLOAT64 ? VW_FLOAT64
                                                                                       : VW_FLOAT32;
    return reduce == VW_REDUCE_MODE ? vw_check_colour_vote(plan, err) : VW_OK;
}

static vw_operation_kind operation_of(vw_filter_kind kind)
{
    switch (kind) {
    case VW_FILTER_GRADIENT: return VW_OP_GRADIENT;
    case VW_FILTER_MEAN: return VW_OP_MEAN;
    case VW_FILTER_GAUSSIAN: return VW_OP_GAUSSIAN;
    case VW_FILTER_SHRINK: return VW_OP_SHRINK;
    }
    return VW_OP_INTERPOLATE;
}

vw_status vw_plan_filtering(vw_plan *plan, const vw_image_info *input, vw_type type,
                            const vw_filter_options *given, vw_error *err)
{
    vw_filter_options options;
    vw_precision precision;
    VW_TRY(vw_options_read(&options, sizeof options, given, "vw_filter_options", err));
    VW_TRY(check_choices(&options, err));
    VW_TRY(vw_check_info(input, err));
    VW_TRY(describe_as_copy(plan, input, type, &options, &precision, err));
    VW_TRY(options.kind == VW_FILTER_GRADIENT   ? describe_gradient(plan, &options, err)
           : options.kind == VW_FILTER_GAUSSIAN ? describe_gaussian(plan, &options, err)
                                                : describe_windows(plan, &options, err));
    if (vw_plan_taps(plan) > 1) /* a filter of one tap stays a copy */
        plan->kind = operation_of(options.kind);
    if (!vw_plan_has_windows(plan))
        return vw_plan_settle_mapping(plan, precision, err);

    plan->axis_aligned = true;
    plan->real = precision == VW_DOUBLE ? VW_FLOAT64 : VW_FLOAT32;
    return vw_plan_reduces(plan) ? describe_reduction(plan, &options, err) : VW_OK;
}

vw_status vw_plan_filter(const vw_image_info *input, vw_type output_type,
                         const vw_filter_options *options, vw_plan **plan, vw_error *err)
{
    if (!plan || !input)
        return vw_fail(err, VW_EINVAL, "vw_plan_filter was given NULL");
    *plan = NULL;
    vw_plan made;
    VW_TRY(vw_plan_filtering(&made, input, output_type, options, err));
    return vw_plan_keep(&made, plan, err);
}

vw_status vw_filter(const vw_image *input, const vw_image *output, const vw_filter_options *options,
                    const vw_run_options *run, vw_error *err)
{
    vw_plan plan;
    VW_TRY(vw_check_images(input, output, err));
    VW_TRY(vw_plan_filtering(&plan, &input->info, output->info.type, options, err));
    VW_TRY(vw_check_output(&plan, output, err));
    return vw_plan_run(&plan, &input->buffer, &output->buffer, run, err);
}
