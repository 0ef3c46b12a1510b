/* Sampling at points, in one call or through a sampler that keeps its prepared input. */
#include "core/error.h"
#include "core/grid.h"
#include "math/convert.h"
#include "ops/ops.h"
#include "run/buffers.h"
#include "run/memory_budget.h"
#include "run/run.h"

#include <stdlib.h>

/* Index = matrix * (point - offset), which keeps points far from the world's origin exact. */
static vw_status describe_world(vw_plan *plan, const vw_transform *transform, vw_error *err)
{
    VW_TRY(vw_transform_check_ndim(transform, plan->input.grid.ndim, err));
    if (transform && transform->link_count)
        return vw_fail(err, VW_EINVAL,
                       "points go through a linear transform alone; map them through a warp first");
    vw_affine point_from_index = vw_grid_world_from_index(&plan->input.grid),
              undo = vw_affine_identity();
    const bool inverts = !transform || vw_affine_invert(&transform->last, &undo);
    point_from_index = vw_affine_compose(&undo, &point_from_index);
    if (!inverts || !vw_affine_invert(&point_from_index, &plan->positions.points.index_from_point))
        return vw_fail(err, VW_EINVAL, "the transform is too close to singular");
    for (int a = 0; a < 3; a++)
        plan->positions.points.index_from_point.offset[a] = point_from_index.offset[a];
    plan->positions.points.coordinates = VW_IN_WORLD;
    return VW_OK;
}

static vw_status describe_rectilinear(vw_plan *plan, vw_error *err)
{
    for (int a = 0; a < plan->input.grid.ndim; a++) {
        vw_axis *axis = &plan->axis[a];
        if (axis->kernel.shape != VW_NEAREST && axis->kernel.shape != VW_BSPLINE1)
            return vw_fail(err, VW_EINVAL,
                           "a rectilinear grid takes the interpolators nearest, linear and label "
                           "alone");
        if (!axis->follows_itk && (axis->whole.boundary != VW_CLAMP || axis->domain))
            return vw_fail(err, VW_EINVAL,
                           "a rectilinear grid takes the boundary fill or clamp alone");
        axis->whole.boundary = VW_CLAMP;
        axis->domain = axis->follows_itk ? VW_DOMAIN_CENTERS : 0;
    }
    plan->positions.points.coordinates = VW_ON_AXES;
    return VW_OK;
}

static vw_status describe_coordinates(vw_plan *plan, const vw_resample_options *options,
                                      vw_error *err)
{
    if (plan->kind == VW_OP_ARGMAX || options->antialias)
        return vw_fail(err, VW_EINVAL, "%s is for resampling onto a grid",
                       plan->kind == VW_OP_ARGMAX ? "argmax" : "antialias");
    const bool has_axes = options->axes[0] || options->axes[1] || options->axes[2];
    if (options->index_matrix || options->frame_matrices)
        return vw_fail(err, VW_EINVAL, "points take no index matrix and no frame transforms");
    if (options->reorientation)
        return vw_fail(err, VW_EINVAL, "values turn only on a grid, and not at points");
    if (options->transform && !options->world)
        return vw_fail(err, VW_EINVAL, "only world points take a transform");
    if (options->world && has_axes)
        return vw_fail(err, VW_EINVAL, "points are in world space or on axes, not both");
    return has_axes         ? describe_rectilinear(plan, err)
           : options->world ? describe_world(plan, options->transform, err)
                            : VW_OK;
}

static vw_status describe_gradient(vw_plan *plan, vw_error *err)
{
    if (plan->kind == VW_OP_VOTE || plan->textured || plan->has_alpha)
        return vw_fail(err, VW_EINVAL, "%s no gradient",
                       plan->kind == VW_OP_VOTE ? "labels have"
                       : plan->textured         ? "textures give"
                                                : "colours that are weighted by alpha have");
    if (vw_is_integer(plan->output.type))
        return vw_fail(err, VW_EINVAL, "a gradient needs a float type, not %s",
                       vw_type_name(plan->output.type));
    plan->kind = VW_OP_DERIVATIVES;
    plan->output.components *= 1 + plan->input.grid.ndim;
    for (int a = 0; a < 3; a++) /* a tap that is about to gain weight has a derivative already */
        plan->axis[a].kernel.closed = !plan->axis[a].interpolator->smooths;
    return VW_OK;
}

vw_status vw_plan_sampling(vw_plan *plan, const vw_image_info *input, const vw_image_info *points,
                           vw_type type, const vw_resample_options *given, vw_error *err)
{
    vw_resample_options options;
    VW_TRY(vw_describe_job(plan, input, &points->grid, type, given, &options, err));
    if (points->type != VW_FLOAT32 && points->type != VW_FLOAT64)
        return vw_fail(err, VW_EINVAL, "the points must be float32 or float64");
    if ((points->components ? points->components : 1) != input->grid.ndim || points->frames > 1)
        return vw_fail(err, VW_EINVAL,
                       "the points must be one frame of %d components, one for each axis",
                       input->grid.ndim);
    plan->positions = (vw_positions){VW_AT_POINTS, .points.type = points->type};
    if (!vw_is_integer(plan->output.type))
        vw_missing_end_as_nan(&plan->missing, plan->output.type);
    VW_TRY(describe_coordinates(plan, &options, err));
    if (options.gradient)
        VW_TRY(describe_gradient(plan, err));
    return vw_plan_settle_mapping(plan, options.precision, err);
}

vw_status vw_sample(const vw_image *input, const vw_image *points, const vw_image *values,
                    const vw_resample_options *options, const vw_run_options *run, vw_error *err)
{
    if (!input || !points || !values)
        return vw_fail(err, VW_EINVAL, "the input, the points or the values are NULL");
    vw_plan plan;
    VW_TRY(vw_plan_sampling(&plan, &input->info, &points->info, values->info.type, options, err));
    VW_TRY(vw_check_output(&plan, values, err));
    VW_TRY(vw_plan_add_axes(&plan, options, err));
    const vw_status status =
        vw_run_whole(&plan, &input->buffer, &points->buffer, &values->buffer, run, err);
    vw_plan_release(&plan);
    return status;
}

/* ---- Samplers: each call makes a plan of its own, which finds the input prepared ------------- */

struct vw_sampler {
    vw_image_info input;
    vw_resample_options options; /* its pointers lead to the copies below, or go unused */
    vw_image mask, axes_table;   /* for their shapes alone */
    vw_transform transform;
    vw_sampler_state state;
};

static void release_state(vw_sampler_state *state)
{
    if (state->gpu)
        vw_gpu_release_sampler(state);
    else
        free(state->memory);
    state->memory = NULL;
}

static vw_status make_state(vw_run *run, const vw_tile *tile, vw_sampler_state *state,
                            vw_outcome *outcome, vw_error *err)
{
    vw_backend *backend = run->choice.backend;
    const vw_footprint needed = backend->methods->footprint(backend, tile);
    VW_TRY(vw_check_fit(run, &needed, "the sampler", err));
    VW_TRY(backend->methods->keep(backend, needed.sampler_bytes, state, err));
    return backend->methods->run(backend, tile, &needed, outcome, err);
}

static vw_status fill_state(vw_run *run, const vw_block *input, vw_sampler_state *state,
                            vw_error *err)
{
    const vw_plan *plan = run->plan;
    if (!run->choice.backend->methods->keep)
        return vw_fail(err, VW_EINVAL, "the reference has no samplers; choose another device");
    const vw_input whole = {input, 1};
    state->range = run->range;
    if (!run->has_range && (plan->clips || plan->rounding == VW_ROUND_TRUNCATE))
        VW_TRY(vw_run_find_range(run, whole, &state->range, err));
    if (state->range.least > state->range.greatest)
        state->range = (vw_limits){0, 0};

    vw_tile tile = {
        .plan = plan, .input = whole, .aux_inputs = run->aux_inputs, .sampler_state = state};
    const vw_box point = {.size = {1, 1, 1, plan->input.frames}};
    tile.output = vw_block_packed(NULL, &point, &plan->output);
    tile.need = vw_plan_need(plan, &point);
    vw_outcome outcome = VW_COMPLETE;
    VW_TRY(make_state(run, &tile, state, &outcome, err));
    state->masked = outcome != VW_COMPLETE;
    if (state->masked) {
        release_state(state);
        tile.masked = true;
        VW_TRY(make_state(run, &tile, state, &(vw_outcome){VW_COMPLETE}, err));
    }
    state->ready = true;
    return VW_OK;
}

static vw_status run_preparation(const vw_plan *plan, const vw_buffer *input,
                                 const vw_run_options *options, vw_sampler_state *state,
                                 vw_error *err)
{
    enum { LIKELY_CALLS = 10 };
    vw_run_options own;
    VW_TRY(vw_options_read(&own, sizeof own, options, "vw_run_options", err));
    own.struct_size = sizeof own;
    own.wait = true;
    own.repeats = own.repeats ? own.repeats : LIKELY_CALLS;
    const vw_part part = {vw_box_of_image(&plan->input), *input};
    vw_block block;
    vw_request request = {.plan = plan, .box = vw_box_of_image(&plan->output)};
    VW_TRY(vw_check_part(&part, &plan->input, "input", &block, err));
    VW_TRY(vw_find_holder(&request, input, &block, &request.resident.input, err));
    vw_run run;
    VW_TRY(vw_run_begin(&run, request, &own, err));
    const vw_status status = fill_state(&run, &block, state, err);
    vw_run_end(&run);
    return status;
}

static vw_status plan_call(const vw_sampler *sampler, const vw_image_info *points, vw_type type,
                           bool gradient, vw_plan *plan, vw_error *err)
{
    vw_resample_options options = sampler->options;
    options.gradient = gradient;
    return vw_plan_sampling(plan, &sampler->input, points, type, &options, err);
}

static vw_status prepare(vw_sampler *sampler, const vw_image *input, const vw_run_options *run,
                         vw_error *err)
{
    vw_resample_options *options = &sampler->options;
    /* "auto" chooses the device on the guess of as many points as voxels. */
    const vw_image_info points = {input->info.grid, VW_FLOAT32,
                                  .components = input->info.grid.ndim};
    const vw_type type = input->info.type == VW_FLOAT64 ? VW_FLOAT64 : VW_FLOAT32;
    options->precision =
        options->precision ? options->precision : vw_usual_precision(input->info.type);
    vw_plan plan;
    VW_TRY(plan_call(sampler, &points, type, false, &plan, err));
    VW_TRY(vw_plan_add_axes(&plan, options, err));
    const vw_status status = run_preparation(&plan, &input->buffer, run, &sampler->state, err);
    sampler->axes_table.info = plan.positions.points.axes_table.info;
    vw_plan_release(&plan);
    return status;
}

static void forget_caller(vw_sampler *sampler)
{
    vw_resample_options *options = &sampler->options;
    if (options->mask) {
        sampler->mask = *options->mask;
        options->mask = &sampler->mask;
    }
    if (options->transform) { /* it is linear, and so has no fields to share */
        sampler->transform = *options->transform;
        options->transform = &sampler->transform;
    }
    options->input_range = NULL;
}

vw_status vw_sampler_create(const vw_image *input, const vw_resample_options *options,
                            const vw_run_options *run, vw_sampler **sampler, vw_error *err)
{
    if (!input || !sampler)
        return vw_fail(err, VW_EINVAL, "the input or the place for the sampler is NULL");
    *sampler = NULL;
    vw_sampler *made = calloc(1, sizeof *made);
    if (!made)
        return vw_fail(err, VW_ENOMEM, "there is no memory for a sampler");
    made->input = input->info;
    vw_status status =
        vw_options_read(&made->options, sizeof made->options, options, "vw_resample_options", err);
    made->options.struct_size = sizeof made->options;
    if (status == VW_OK)
        status = prepare(made, input, run, err);
    if (status != VW_OK) {
        vw_sampler_free(made);
        return status;
    }
    forget_caller(made);
    *sampler = made;
    return VW_OK;
}

void vw_sampler_free(vw_sampler *sampler)
{
    if (sampler)
        release_state(&sampler->state);
    free(sampler);
}

vw_status vw_sampler_sample(const vw_sampler *sampler, const vw_image *points,
                            const vw_image *values, bool gradient, const vw_run_options *run,
                            vw_error *err)
{
    if (!sampler || !points || !values)
        return vw_fail(err, VW_EINVAL, "the sampler, the points or the values are NULL");
    vw_plan plan;
    VW_TRY(plan_call(sampler, &points->info, values->info.type, gradient, &plan, err));
    VW_TRY(vw_check_output(&plan, values, err));
    plan.positions.points.axes_table = sampler->axes_table;
    plan.missing.mask.buffer.data = NULL;
    plan.input_range = sampler->state.range;
    return vw_run_sampler(&plan, &sampler->state, &points->buffer, &values->buffer, run, err);
}
