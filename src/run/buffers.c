#include "run/buffers.h"

#include "core/error.h"
#include "plan/warps.h"
#include "run/parts.h"
#include "run/survey.h"
#include "run/tiles.h"

#include <stdlib.h>

/* Judges by the stretch of memory that each spans. */
static bool share_memory(const vw_part *a, const vw_view *a_view, const vw_part *b,
                         const vw_view *b_view)
{
    const vw_memory memory = a->buffer.memory;
    if (memory != b->buffer.memory || (memory == VW_MEMORY_OPENCL && a_view->base != b_view->base))
        return false;
    int64_t a_low, a_high, b_low, b_high;
    vw_view_span(a_view, &a_low, &a_high);
    vw_view_span(b_view, &b_low, &b_high);
    const int64_t shift = (int64_t)((uintptr_t)b_view->base - (uintptr_t)a_view->base);
    return a_low < b_high + shift && b_low + shift < a_high;
}

static vw_status check_output(const vw_plan *plan, const vw_part *part, vw_block *block,
                              vw_error *err)
{
    VW_TRY(vw_check_part(part, &plan->output, "output", block, err));
    for (int a = 0; a < VW_VIEW_AXES; a++)
        if (llabs(block->view.stride[a]) < (int64_t)vw_type_size(plan->output.type))
            return vw_fail(err, VW_EINVAL,
                           "the output's stride[%d] puts values on top of each other", a);
    for (int i = 0; i < plan->warp_count; i++) {
        const vw_part field = vw_warp_part(&plan->warps[i]);
        vw_block vectors;
        VW_TRY(vw_check_part(&field, &plan->warps[i].sampling.input, "field", &vectors, err));
        if (share_memory(&field, &vectors.view, part, &block->view))
            return vw_fail(err, VW_EINVAL, "a field and the output overlap in memory");
    }
    return VW_OK;
}

static vw_status check_inputs(const vw_plan *plan, const vw_part *parts, int count,
                              const vw_part *output, const vw_block *output_block, vw_block *blocks,
                              vw_error *err)
{
    for (int i = 0; i < count; i++) {
        VW_TRY(vw_check_part(&parts[i], &plan->input, "input", &blocks[i], err));
        if (count > 1 && parts[i].buffer.memory != VW_MEMORY_HOST)
            return vw_fail(err, VW_EINVAL, "input on a GPU must come as a single part");
        if (share_memory(&parts[i], &blocks[i].view, output, &output_block->view))
            return vw_fail(err, VW_EINVAL, "the input and the output overlap in memory");
        vw_box shared;
        for (int j = 0; j < i; j++)
            if (vw_box_intersect(&parts[i].box, &parts[j].box, &shared))
                return vw_fail(err, VW_EINVAL, "input parts %d and %d overlap", j, i);
    }
    const vw_need need = vw_plan_need(plan, &output->box);
    if (!vw_input_covers(plan, (vw_input){blocks, count}, &need.voxels))
        return vw_fail(err, VW_EINVAL,
                       "the input parts lack some of what vw_plan_input_boxes names");
    return VW_OK;
}

static vw_status check_points(vw_request *request, const vw_part *points, const vw_part *output,
                              const vw_block *target, vw_block *block, vw_error *err)
{
    const vw_image_info info = vw_plan_points(request->plan);
    VW_TRY(vw_check_part(points, &info, "point", block, err));
    if (share_memory(points, &block->view, output, &target->view))
        return vw_fail(err, VW_EINVAL, "the points and the output overlap in memory");
    return vw_find_holder(request, &points->buffer, block, &request->resident.points, err);
}

/* `blocks` has room for the inputs. */
static vw_status run_parts(const vw_plan *plan, const vw_part *inputs, vw_block *blocks, int count,
                           const vw_part *points, const vw_part *output,
                           const vw_run_options *options, vw_error *err)
{
    vw_block target, point_block = {0};
    VW_TRY(check_output(plan, output, &target, err));
    VW_TRY(check_inputs(plan, inputs, count, output, &target, blocks, err));
    vw_request request = {.plan = plan, .box = output->box};
    VW_TRY(vw_find_holder(&request, &output->buffer, &target, &request.resident.output, err));
    if (count == 1)
        VW_TRY(vw_find_holder(&request, &inputs->buffer, blocks, &request.resident.input, err));
    if (points)
        VW_TRY(check_points(&request, points, output, &target, &point_block, err));

    vw_run run;
    VW_TRY(vw_run_begin(&run, request, options, err));
    vw_tile surveyed;
    vw_status status = vw_run_survey(&run, (vw_input){blocks, count}, &surveyed, err);
    surveyed.points = point_block;
    if (status == VW_OK)
        status = vw_run_tiles(&run, &surveyed, &target, err);
    vw_run_end(&run);
    return status;
}

vw_status vw_run_whole(const vw_plan *plan, const vw_buffer *input, const vw_buffer *points,
                       const vw_buffer *output, const vw_run_options *options, vw_error *err)
{
    const vw_image_info points_info = vw_plan_points(plan);
    const vw_part from = {vw_box_of_image(&plan->input), *input};
    const vw_part at = {vw_box_of_image(&points_info), points ? *points : *input};
    const vw_part to = {vw_box_of_image(&plan->output), *output};
    vw_block block;
    return run_parts(plan, &from, &block, 1, points ? &at : NULL, &to, options, err);
}

vw_status vw_plan_run_part(const vw_plan *plan, const vw_part *inputs, int input_count,
                           const vw_part *output, const vw_run_options *run, vw_error *err)
{
    if (!plan || !output || input_count < 0 || (!inputs && input_count > 0))
        return vw_fail(err, VW_EINVAL, "vw_plan_run_part was given NULL, or a negative count");
    vw_block *blocks = malloc(((size_t)input_count + 1) * sizeof *blocks);
    if (!blocks)
        return vw_fail(err, VW_ENOMEM, "there is no memory for a run");
    const vw_status status = run_parts(plan, inputs, blocks, input_count, NULL, output, run, err);
    free(blocks);
    return status;
}

vw_status vw_plan_run(const vw_plan *plan, const vw_buffer *input, const vw_buffer *output,
                      const vw_run_options *run, vw_error *err)
{
    if (!plan || !input || !output)
        return vw_fail(err, VW_EINVAL, "vw_plan_run was given NULL");
    return vw_run_whole(plan, input, NULL, output, run, err);
}
