/* Resampling onto a grid, and B-spline coefficients: the prefilter, then one tap at each voxel. */
#include "core/error.h"
#include "core/grid.h"
#include "ops/chain.h"
#include "ops/ops.h"
#include "plan/kernels.h"
#include "plan/need.h"
#include "run/displacement_bounds.h"

#include <inttypes.h>
#include <stdlib.h>

static vw_status check_geometry(const vw_plan *plan, const vw_resample_options *options,
                                vw_error *err)
{
    if (plan->output.grid.ndim != plan->input.grid.ndim)
        return vw_fail(err, VW_EINVAL, "the input has %d axes but the output grid has %d",
                       plan->input.grid.ndim, plan->output.grid.ndim);
    VW_TRY(vw_refuse_point_options(options, err));
    if (options->index_matrix && (options->transform || options->frame_matrices))
        return vw_fail(err, VW_EINVAL, "give an index matrix or a transform, not both");
    if (options->index_matrix && options->reorientation)
        return vw_fail(err, VW_EINVAL, "values turn in the world, so they take no index matrix");
    if (options->frame_matrices && options->frame_matrix_count != plan->input.frames)
        return vw_fail(err, VW_EINVAL,
                       "the input has %" PRId64 " frames, but there are %" PRId64
                       " frame transforms; give one for each",
                       plan->input.frames, options->frame_matrix_count);
    return VW_OK;
}

static vw_status end_chain(vw_plan *plan, const vw_folded *chain,
                           const vw_resample_options *options, vw_error *err)
{
    VW_TRY(vw_end_chain(plan, chain, &plan->input.grid, err));
    return options->reorientation
               ? vw_describe_reorientation(plan, chain, options->reorientation, err)
               : VW_OK;
}

static vw_status move_frame(vw_plan *frame, const vw_folded *chain,
                            const vw_resample_options *options, int64_t number, vw_error *err)
{
    const int ndim = frame->input.grid.ndim;
    const double *matrices = options->frame_matrices;
    const vw_affine motion = vw_affine_of_rows(ndim, matrices + number * ndim * (ndim + 1));
    vw_affine unused;
    if (!vw_affine_invert(&motion, &unused))
        return vw_fail(err, VW_EINVAL, "frame %" PRId64 ": its matrix is singular or not finite",
                       number);
    const vw_folded moved = vw_folded_then(chain, &motion);
    return end_chain(frame, &moved, options, err);
}

/* Plans each frame. The whole plan copies the most demanding one, which decides the device. */
static vw_status plan_frames(vw_plan *plan, const vw_folded *chain,
                             const vw_resample_options *options, vw_error *err)
{
    /* Frames that share their warps share their taps too, and so take the widest spans of any. */
    for (int64_t f = 0; vw_plan_warp_count(plan) && f < plan->input.frames; f++)
        VW_TRY(move_frame(plan, chain, options, f, err));
    const vw_plan unsettled = *plan;
    vw_plan *frames = plan->frames = calloc((size_t)plan->input.frames, sizeof *frames);
    if (!frames)
        return vw_fail(err, VW_ENOMEM, "there is no memory for the frames' plans");
    const vw_plan *hardest = frames;
    bool all_miss = true;
    for (int64_t f = 0; f < plan->input.frames; f++) {
        frames[f] = unsettled;
        VW_TRY(move_frame(&frames[f], chain, options, f, err));
        vw_error cause;
        if (vw_plan_settle_mapping(&frames[f], options->precision, &cause) != VW_OK)
            return vw_fail(err, cause.status, "frame %" PRId64 ": %s", f, cause.message);
        hardest = vw_plan_taps(&frames[f]) > vw_plan_taps(hardest) ? &frames[f] : hardest;
        all_miss &= frames[f].misses_input;
    }
    *plan = *hardest;
    plan->frames = frames;
    plan->misses_input = all_miss;
    for (int64_t f = 0; f < plan->input.frames; f++)
        plan->clips |= frames[f].clips;
    return VW_OK;
}

static vw_status plan_geometry(vw_plan *plan, const vw_resample_options *options, vw_error *err)
{
    if (options->index_matrix) {
        plan->positions.input_from_output =
            vw_affine_of_rows(plan->input.grid.ndim, options->index_matrix);
        for (int a = 0; a < 3; a++)
            plan->span[a] = vw_span_along(&plan->positions.input_from_output, a);
        return vw_plan_settle_mapping(plan, options->precision, err);
    }
    vw_folded chain;
    VW_TRY(vw_fold_chain(plan, options->transform, &chain, err));
    const vw_grid output = vw_grid_in_unit(&plan->output.grid, plan->input.grid.unit_mm);
    if (vw_plan_warp_count(plan) && plan->antialias_above)
        VW_TRY(vw_fit_matrix(options->transform, &output, &chain.overall, err));
    if (options->frame_matrices)
        return plan_frames(plan, &chain, options, err);
    VW_TRY(end_chain(plan, &chain, options, err));
    return vw_plan_settle_mapping(plan, options->precision, err);
}

vw_status vw_plan_resampling(vw_plan *plan, const vw_image_info *input, const vw_grid *grid,
                             vw_type type, const vw_resample_options *given, vw_error *err)
{
    vw_resample_options options;
    VW_TRY(vw_describe_job(plan, input, grid, type, given, &options, err));
    VW_TRY(check_geometry(plan, &options, err));
    vw_status status = plan_geometry(plan, &options, err);
    if (status == VW_OK && plan->kind == VW_OP_ARGMAX && (!plan->axis_aligned || plan->frames))
        status = vw_fail(err, VW_EINVAL,
                         "argmax needs each output axis to run along an input axis, under one "
                         "linear mapping");
    if (status != VW_OK)
        vw_plan_release(plan);
    return status;
}

vw_status vw_plan_resample(const vw_image_info *input, const vw_grid *output_grid,
                           vw_type output_type, const vw_resample_options *options, vw_plan **plan,
                           vw_error *err)
{
    if (!plan)
        return vw_fail(err, VW_EINVAL, "the place for the plan is NULL");
    *plan = NULL;
    vw_plan made;
    VW_TRY(vw_plan_resampling(&made, input, output_grid, output_type, options, err));
    const vw_status status = vw_bound_warps(&made, 0, err);
    if (status != VW_OK) {
        vw_plan_release(&made);
        return status;
    }
    const vw_box everything = vw_box_of_image(&made.output);
    if (vw_plan_warp_count(&made))
        made.misses_input = vw_plan_need(&made, &everything).nothing;
    return vw_plan_keep(&made, plan, err);
}

vw_status vw_resample(const vw_image *input, const vw_image *output,
                      const vw_resample_options *options, const vw_run_options *run, vw_error *err)
{
    vw_plan plan;
    VW_TRY(vw_check_images(input, output, err));
    VW_TRY(vw_plan_resampling(&plan, &input->info, &output->info.grid, output->info.type, options,
                              err));
    vw_status status = vw_check_output(&plan, output, err);
    if (status == VW_OK)
        status = vw_plan_run(&plan, &input->buffer, &output->buffer, run, err);
    vw_plan_release(&plan);
    return status;
}

vw_status vw_plan_coefficients(vw_plan *plan, const vw_image_info *input, vw_type type,
                               const vw_resample_options *given, vw_error *err)
{
    vw_resample_options options;
    VW_TRY(vw_describe_job(plan, input, &input->grid, type, given, &options, err));
    VW_TRY(vw_refuse_point_options(&options, err));
    if (options.transform || options.index_matrix || options.frame_matrices ||
        options.reorientation || options.no_prefilter)
        return vw_fail(err, VW_EINVAL, "coefficients take no transform, and need the prefilter");
    if (plan->missing.applies || plan->textured || plan->kind == VW_OP_ARGMAX || plan->has_alpha)
        return vw_fail(err, VW_EINVAL,
                       "coefficients take no missing data, alpha, argmax or texture precision");
    plan->positions.input_from_output = vw_affine_identity();
    plan->clips = false;
    for (int a = 0; a < 3; a++) {
        const int order = plan->axis[a].prefilter;
        vw_axis_set_plain(&plan->axis[a], VW_NEAREST);
        plan->axis[a].prefilter = order;
    }
    return vw_plan_settle_mapping(plan, options.precision, err);
}

vw_status vw_spline_coefficients(const vw_image *input, const vw_image *output,
                                 const vw_resample_options *options, const vw_run_options *run,
                                 vw_error *err)
{
    vw_plan plan;
    VW_TRY(vw_check_images(input, output, err));
    VW_TRY(vw_plan_coefficients(&plan, &input->info, output->info.type, options, err));
    VW_TRY(vw_check_output(&plan, output, err));
    return vw_plan_run(&plan, &input->buffer, &output->buffer, run, err);
}
