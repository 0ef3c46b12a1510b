/* Resampling onto a grid: validates the job, folds its geometry into one map, and makes a plan. */
#include "core/error.h"
#include "core/grid.h"
#include "core/transform.h"
#include "core/view.h"
#include "math/convert.h"
#include "plan/mapping.h"

#include <inttypes.h>
#include <stdlib.h>

static vw_status describe_images(vw_plan *plan, const vw_image_info *input, const vw_grid *grid,
                                 vw_type type, vw_error *err)
{
    int64_t bytes;
    VW_TRY(vw_image_bytes(input, &bytes, err));
    VW_TRY(vw_grid_validate(grid, err));
    if (grid->ndim != input->grid.ndim)
        return vw_fail(err, VW_EINVAL, "the input has %d axes but the output grid has %d",
                       input->grid.ndim, grid->ndim);
    plan->input = plan->output = vw_info_completed(input);
    plan->output.grid = vw_grid_completed(grid);
    plan->output.type = type ? type : input->type;
    return vw_image_bytes(&plan->output, &bytes, err);
}

static vw_status describe_axis(vw_plan *plan, int a, const vw_resample_options *options,
                               vw_error *err)
{
    const int64_t length = plan->input.grid.size[a];
    vw_interp interp = options->interp[a] ? options->interp[a] : options->interp[0];
    vw_boundary boundary = options->boundary[a] ? options->boundary[a] : options->boundary[0];
    if (a >= plan->input.grid.ndim) {
        interp = VW_NEAREST;
        boundary = VW_FILL;
    }
    if ((unsigned)interp > VW_CUBIC)
        return vw_fail(err, VW_EINVAL, "%d is not a vw_interp", (int)interp);
    if ((unsigned)boundary > VW_CONSTANT)
        return vw_fail(err, VW_EINVAL, "%d is not a vw_boundary", (int)boundary);

    const bool bounded = !boundary || boundary == VW_FILL;
    if (bounded) /* ITK's choice for the taps of a position that is inside */
        boundary = interp == VW_CUBIC ? VW_MIRROR : VW_CLAMP;
    plan->axis[a] = (vw_axis){
        .taps = interp == VW_NEAREST ? 1
                : interp == VW_CUBIC ? 4
                                     : 2,
        .prefiltered = interp == VW_CUBIC && !options->no_prefilter,
        .whole = {.size = length, .length = length, .boundary = boundary, .bounded = bounded}};
    return VW_OK;
}

static bool type_holds(vw_type type, double value)
{
    if (vw_is_integer(type))
        return value == floor(value) && value >= (double)vw_integer_min(type) &&
               value < vw_integer_limit(type);
    return !isfinite(value) || isfinite(vw_decode(vw_encode(value, type, 0, 0), type));
}

static bool single_suffices(vw_type type)
{
    return vw_type_size(type) <= (vw_is_integer(type) ? 2 : 4);
}

static vw_status describe_values(vw_plan *plan, vw_resample_options *options, vw_error *err)
{
    if ((unsigned)options->precision > VW_DOUBLE)
        return vw_fail(err, VW_EINVAL, "%d is not a vw_precision", (int)options->precision);
    if ((unsigned)options->rounding > VW_ROUND_TRUNCATE)
        return vw_fail(err, VW_EINVAL, "%d is not a vw_rounding", (int)options->rounding);
    if (!type_holds(plan->output.type, options->fill))
        return vw_fail(err, VW_EINVAL,
                       "%s cannot hold the fill value %.10g; choose another value or output type",
                       vw_type_name(plan->output.type), options->fill);
    if (!options->precision)
        options->precision = single_suffices(plan->input.type) && single_suffices(plan->output.type)
                                 ? VW_SINGLE
                                 : VW_DOUBLE;
    plan->error_bound = options->precision == VW_SINGLE ? 1e-5 : 1e-11;
    plan->rounding = options->rounding;
    plan->fill = options->fill;
    return VW_OK;
}

static vw_status fold_geometry(vw_plan *plan, const vw_transform *transform, vw_error *err)
{
    const vw_grid output = vw_grid_in_unit(&plan->output.grid, plan->input.grid.unit_mm);
    const vw_affine world_from_output = vw_grid_world_from_index(&output);
    vw_affine world_from_input = vw_grid_world_from_index(&plan->input.grid);
    vw_affine moved, input_from_world;
    VW_TRY(vw_transform_fold(transform, output.ndim, &moved, err));
    moved = vw_affine_compose(&moved, &world_from_output);
    /* Subtracting the origins first keeps a grid far from the world's origin exact on itself. */
    for (int a = 0; a < 3; a++) {
        moved.offset[a] -= world_from_input.offset[a];
        world_from_input.offset[a] = 0;
    }
    bool finite = vw_affine_invert(&world_from_input, &input_from_world);
    if (finite)
        plan->input_from_output = vw_affine_compose(&input_from_world, &moved);
    const vw_affine *map = &plan->input_from_output;
    for (int a = 0; a < 3; a++)
        finite = finite && isfinite(map->offset[a] + map->matrix[a][0] + map->matrix[a][1] +
                                    map->matrix[a][2]);
    if (!finite)
        return vw_fail(err, VW_EINVAL, "the transform and the two grids overflow when combined");
    return VW_OK;
}

static vw_status make_plan(vw_plan *plan, const vw_image_info *input, const vw_grid *grid,
                           vw_type type, const vw_resample_options *given, vw_error *err)
{
    vw_resample_options options;
    VW_TRY(vw_options_read(&options, sizeof options, given, "vw_resample_options", err));
    *plan = (vw_plan){0};
    VW_TRY(describe_images(plan, input, grid, type, err));
    for (int a = 0; a < 3; a++)
        VW_TRY(describe_axis(plan, a, &options, err));
    VW_TRY(describe_values(plan, &options, err));
    VW_TRY(fold_geometry(plan, options.transform, err));
    return vw_plan_settle_mapping(plan, options.precision, err);
}

vw_status vw_plan_resample(const vw_image_info *input, const vw_grid *output_grid,
                           vw_type output_type, const vw_resample_options *options, vw_plan **plan,
                           vw_error *err)
{
    if (!plan)
        return vw_fail(err, VW_EINVAL, "the place for the plan is NULL");
    *plan = NULL;
    vw_plan made;
    VW_TRY(make_plan(&made, input, output_grid, output_type, options, err));
    *plan = malloc(sizeof made);
    if (!*plan)
        return vw_fail(err, VW_ENOMEM, "there is no memory for a plan");
    **plan = made;
    return VW_OK;
}

vw_status vw_resample(const vw_image *input, const vw_image *output,
                      const vw_resample_options *options, const vw_run_options *run, vw_error *err)
{
    if (!input || !output)
        return vw_fail(err, VW_EINVAL, "the %s image is NULL", input ? "output" : "input");
    int64_t bytes;
    VW_TRY(vw_image_bytes(&output->info, &bytes, err));
    vw_plan plan;
    VW_TRY(make_plan(&plan, &input->info, &output->info.grid, output->info.type, options, err));
    const int64_t components = vw_max(output->info.components, 1);
    const int64_t frames = vw_max(output->info.frames, 1);
    if (components != plan.input.components || frames != plan.input.frames)
        return vw_fail(err, VW_EINVAL,
                       "the input has %" PRId64 " components and %" PRId64
                       " frames, but the output has %" PRId64 " and %" PRId64,
                       plan.input.components, plan.input.frames, components, frames);
    return vw_plan_run(&plan, &input->buffer, &output->buffer, run, err);
}
