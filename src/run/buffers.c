#include "run/buffers.h"

#include "core/error.h"
#include "plan/aux_inputs.h"
#include "plan/axis_order.h"
#include "run/bins.h"
#include "run/run.h"
#include "run/tiles.h"

#include <stdlib.h>

/* Compares the ranges of addresses, so interleaved views count as overlapping. */
static bool share_memory(const vw_part *a, const vw_view *a_view, const vw_part *b,
                         const vw_view *b_view)
{
    const vw_memory memory = a->buffer.memory;
    if (memory != b->buffer.memory || (memory == VW_MEMORY_OPENCL && a_view->base != b_view->base))
        return false;
    int64_t a_low, a_high, b_low, b_high;
    vw_view_span(a_view, &a_low, &a_high);
    vw_view_span(b_view, &b_low, &b_high);
    const int64_t apart = (int64_t)((uintptr_t)b_view->base - (uintptr_t)a_view->base);
    return a_low < b_high + apart && b_low + apart < a_high;
}

static vw_status check_output(const vw_plan *plan, const vw_part *part, vw_block *block,
                              vw_error *err)
{
    VW_TRY(vw_check_part(part, &plan->output, "output", block, err));
    for (int a = 0; a < VW_VIEW_AXES; a++)
        if (llabs(block->view.stride[a]) < (int64_t)vw_type_size(plan->output.type))
            return vw_fail(err, VW_EINVAL,
                           "the output's stride[%d] puts values on top of each other", a);
    for (int i = 0; i < VW_AUX_COUNT; i++) {
        const vw_image *aux = vw_plan_aux(plan, i);
        if (!aux || vw_aux_is_streamed(plan, i))
            continue;
        const vw_part whole = vw_whole_part(aux);
        vw_block values;
        VW_TRY(vw_check_part(&whole, &aux->info, vw_aux_name(i), &values, err));
        if (share_memory(&whole, &values.view, part, &block->view))
            return vw_fail(err, VW_EINVAL, "the %s and the output overlap in memory",
                           vw_aux_name(i));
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

/* The buffers of one run. */
typedef struct operands {
    const vw_part *inputs;
    vw_block *blocks; /* room for the inputs */
    int count;
    const vw_sampler_state *sampler_state; /* a sampler's call has this and no inputs */
    const vw_part *points, *output;
} operands;

static vw_status run_scanned(vw_run *run, operands given, const vw_block *points,
                             const vw_block *target, vw_error *err)
{
    vw_tile scanned;
    VW_TRY(vw_run_whole_tile(run, (vw_input){given.blocks, given.count}, &scanned, err));
    scanned.points = *points;
    scanned.sampler_state = given.sampler_state;
    scanned.masked = given.sampler_state && given.sampler_state->masked;
    return vw_run_tiles(run, &scanned, target, err);
}

static bool is_whole(const vw_block *block, const vw_image_info *info)
{
    const vw_box whole = vw_box_of_image(info);
    return vw_box_contains(&block->box, &whole);
}

/* A job between two whole images runs with its axes in the order of their memory. */
static vw_status run_in_memory_order(vw_run *run, operands given, const vw_block *points,
                                     const vw_block *target, vw_error *err)
{
    const vw_plan *plan = run->plan;
    const vw_backend *backend = run->choice.backend;
    vw_axis_order order;
    if (given.count != 1 || backend->is_reference || !is_whole(given.blocks, &plan->input) ||
        !is_whole(target, &plan->output) ||
        !vw_choose_axis_order(plan, &given.blocks->view, &target->view, !backend->has_driver,
                              &order))
        return run_scanned(run, given, points, target, err);
    vw_plan reordered;
    VW_TRY(vw_plan_reorder(plan, &order, &reordered, err));
    const vw_block output = vw_block_reordered(target, order.output);
    *given.blocks = vw_block_reordered(given.blocks, order.input);
    run->aux_inputs[VW_AUX_MASK] = vw_block_reordered(&run->aux_inputs[VW_AUX_MASK], order.input);
    run->plan = &reordered;
    run->voxels = vw_box_count(&output.box);
    const vw_status status = run_scanned(run, given, points, &output, err);
    run->plan = plan;
    vw_reordered_plan_release(&reordered);
    return status;
}

/* Falls back on bins if other processes take the device's memory during the run. */
static vw_status sample_host_image(vw_run *run, operands given, const vw_block *points,
                                   const vw_block *target, vw_error *err)
{
    const vw_buffer *input = &given.inputs->buffer;
    if (!vw_needs_bins(run, input)) {
        const vw_status status = run_scanned(run, given, points, target, err);
        if (status != VW_ENOMEM || !vw_needs_bins(run, input))
            return status;
    }
    return vw_run_bins(run, input, points, target, err);
}

static bool can_go_in_bins(operands given)
{
    return given.points && !given.sampler_state && given.points->buffer.memory == VW_MEMORY_HOST &&
           given.output->buffer.memory == VW_MEMORY_HOST &&
           (given.inputs->buffer.memory == VW_MEMORY_HOST ||
            given.inputs->buffer.memory == VW_MEMORY_SOURCE);
}

static vw_status run_parts(const vw_plan *plan, operands given, const vw_run_options *options,
                           vw_error *err)
{
    vw_block target, point_block = {0};
    VW_TRY(check_output(plan, given.output, &target, err));
    const bool may_bin = can_go_in_bins(given);
    vw_request request = {.plan = plan,
                          .box = given.output->box,
                          .reads_sources = may_bin,
                          .lacks_input = given.count == 0,
                          .holder = given.sampler_state ? given.sampler_state->gpu : NULL};
    const bool is_streamed = may_bin && given.inputs->buffer.memory == VW_MEMORY_SOURCE;
    if (!given.sampler_state && !is_streamed)
        VW_TRY(check_inputs(plan, given.inputs, given.count, given.output, &target, given.blocks,
                            err));
    VW_TRY(vw_find_holder(&request, &given.output->buffer, &target, &request.resident.output, err));
    if (given.count == 1 && !is_streamed)
        VW_TRY(vw_find_holder(&request, &given.inputs->buffer, given.blocks,
                              &request.resident.input, err));
    if (given.points)
        VW_TRY(check_points(&request, given.points, given.output, &target, &point_block, err));

    vw_run run;
    VW_TRY(vw_run_begin(&run, request, options, err));
    const vw_status status = may_bin ? sample_host_image(&run, given, &point_block, &target, err)
                                     : run_in_memory_order(&run, given, &point_block, &target, err);
    vw_run_end(&run);
    return status;
}

static vw_part all_points(const vw_plan *plan, const vw_buffer *points)
{
    return vw_whole_part(&(vw_image){vw_plan_points(plan), *points});
}

vw_status vw_run_whole(const vw_plan *plan, const vw_buffer *input, const vw_buffer *points,
                       const vw_buffer *output, const vw_run_options *options, vw_error *err)
{
    const vw_part from = {vw_box_of_image(&plan->input), *input};
    const vw_part at = all_points(plan, points ? points : input);
    const vw_part to = {vw_box_of_image(&plan->output), *output};
    vw_block block;
    return run_parts(plan,
                     (operands){&from, &block, 1, .points = points ? &at : NULL, .output = &to},
                     options, err);
}

vw_status vw_run_sampler(const vw_plan *plan, const vw_sampler_state *sampler_state,
                         const vw_buffer *points, const vw_buffer *output,
                         const vw_run_options *options, vw_error *err)
{
    vw_run_options own;
    VW_TRY(vw_options_read(&own, sizeof own, options, "vw_run_options", err));
    own.struct_size = sizeof own;
    own.device = sampler_state->gpu ? "auto" : "cpu";
    const vw_part at = all_points(plan, points), to = {vw_box_of_image(&plan->output), *output};
    return run_parts(plan, (operands){.sampler_state = sampler_state, .points = &at, .output = &to},
                     &own, err);
}

vw_status vw_plan_run_part(const vw_plan *plan, const vw_part *inputs, int input_count,
                           const vw_part *output, const vw_run_options *run, vw_error *err)
{
    if (!plan || !output || input_count < 0 || (!inputs && input_count > 0))
        return vw_fail(err, VW_EINVAL, "vw_plan_run_part was given NULL, or a negative count");
    vw_block *blocks = malloc(((size_t)input_count + 1) * sizeof *blocks);
    if (!blocks)
        return vw_fail(err, VW_ENOMEM, "there is no memory for a run");
    const vw_status status =
        run_parts(plan, (operands){inputs, blocks, input_count, .output = output}, run, err);
    free(blocks);
    return status;
}

vw_status vw_plan_run(const vw_plan *plan, const vw_buffer *input, const vw_buffer *output,
                      const vw_run_options *run, vw_error *err)
{
    if (!plan || (!input && vw_plan_has_input(plan)) || !output)
        return vw_fail(err, VW_EINVAL, "vw_plan_run was given NULL");
    if (!vw_plan_has_input(plan))
        return run_parts(plan,
                         (operands){.output = &(vw_part){vw_box_of_image(&plan->output), *output}},
                         run, err);
    return vw_run_whole(plan, input, NULL, output, run, err);
}
