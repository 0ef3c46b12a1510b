#include "plan/axis_order.h"

#include "core/error.h"
#include "plan/kernels.h"
#include "plan/operations.h"

#include <stdlib.h>
#include <string.h>

static const int as_given[VW_VIEW_AXES] = {VW_X, VW_Y, VW_Z, VW_FRAME, VW_COMPONENT};

/* ---- Choosing -------------------------------------------------------------------------------- */

/* Axes of one voxel go last, and those that repeat a value just before them. */
static int64_t sparseness(const vw_view *view, int axis, bool heeds_strides)
{
    if (view->size[axis] == 1)
        return INT64_MAX;
    return !heeds_strides ? 0 : view->stride[axis] ? llabs(view->stride[axis]) : INT64_MAX - 1;
}

static void sort_space(int order[VW_VIEW_AXES], const vw_view *view, int ndim, bool heeds_strides)
{
    memcpy(order, as_given, sizeof as_given);
    for (int a = 1; a < ndim; a++) {
        int place = a;
        for (; place > 0 && sparseness(view, order[place - 1], heeds_strides) >
                                sparseness(view, a, heeds_strides);
             place--)
            order[place] = order[place - 1];
        order[place] = a;
    }
}

/* Whether each voxel along an output axis is made from just that voxel of an input axis. */
static bool is_untouched(const vw_plan *plan, int input_axis, int output_axis)
{
    const vw_axis *axis = &plan->axis[input_axis];
    const vw_affine *map = &plan->positions.input_from_output;
    const int64_t length = plan->input.grid.size[input_axis];
    const bool keeps_voxels =
        axis->taps == 1 ? !axis->prefilter : !vw_plan_has_windows(plan) && !vw_axis_smooths(axis);
    bool is = keeps_voxels && !axis->inset && !axis->half_open && map->offset[input_axis] == 0 &&
              length == plan->output.grid.size[output_axis] &&
              (length == 1 || map->matrix[input_axis][output_axis] == 1);
    for (int other = 0; other < 3; other++)
        is &= (other == output_axis || map->matrix[input_axis][other] == 0) &&
              (other == input_axis || map->matrix[other][output_axis] == 0);
    return is;
}

/* Moves the axis in one place to another, and those between along by one. */
static void move_axis(vw_axis_order *order, int from, int to)
{
    for (int *side = order->input; side; side = side == order->input ? order->output : NULL) {
        const int moved = side[from], step = from < to ? 1 : -1;
        for (int place = from; place != to; place += step)
            side[place] = side[place + step];
        side[to] = moved;
    }
}

static void swap_axes(vw_axis_order *order, int a, int b)
{
    const vw_axis_order before = *order;
    order->input[a] = before.input[b];
    order->input[b] = before.input[a];
    order->output[a] = before.output[b];
    order->output[b] = before.output[a];
}

static bool treats_layers_alike(const vw_plan *plan)
{
    return !vw_plan_scatters(plan) && !plan->frames && !plan->missing.applies && !plan->is_color &&
           !plan->has_alpha && vw_operation_of(plan)->results == VW_RESULTS_LIKE_INPUT;
}

static void exchange_with_layers(const vw_plan *plan, const vw_view *output, bool in_vectors,
                                 vw_axis_order *order)
{
    enum { MOST_COLOURS = 4, MANY_COMPONENTS = 8, SHORT_ROW = 16, SMALL_PLANE = 4096 };
    const int *to = order->output;
    const int64_t *size = output->size, components = size[VW_COMPONENT];
    if (components == 1 && size[to[VW_X]] > 1 && size[to[VW_X]] <= MOST_COLOURS &&
        is_untouched(plan, order->input[VW_X], to[VW_X])) {
        swap_axes(order, VW_X, VW_COMPONENT);
        move_axis(order, VW_X, VW_Z);
        return;
    }
    if (size[to[VW_Z]] > 1 || !is_untouched(plan, order->input[VW_Z], to[VW_Z]))
        return;
    if (components >= MANY_COMPONENTS &&
        sparseness(output, VW_COMPONENT, true) < sparseness(output, to[VW_X], true)) {
        swap_axes(order, VW_Z, VW_COMPONENT);
        move_axis(order, VW_Z, VW_X);
    } else if (size[VW_FRAME] > 1 && size[to[VW_X]] * size[to[VW_Y]] <= SMALL_PLANE) {
        swap_axes(order, VW_Z, VW_FRAME);
        if (in_vectors && size[to[VW_X]] < SHORT_ROW && size[to[VW_Z]] > size[to[VW_X]])
            move_axis(order, VW_Z, VW_X);
    }
}

bool vw_choose_axis_order(const vw_plan *plan, const vw_view *input, const vw_view *output,
                          bool in_vectors, vw_axis_order *order)
{
    if (!vw_plan_has_input(plan) || vw_plan_has_points(plan) || vw_plan_reorients(plan) ||
        plan->textured || plan->misses_input)
        return false;
    /* The mode breaks ties by the order of the axes. */
    const bool heeds_strides = !vw_plan_reduces(plan) || plan->reduction.reduce != VW_REDUCE_MODE;
    sort_space(order->input, input, plan->input.grid.ndim, heeds_strides);
    sort_space(order->output, output, plan->input.grid.ndim, heeds_strides);
    if (plan->kind == VW_OP_SHRINK) /* a filter has one order, which its larger side decides */
        memcpy(order->output, order->input, sizeof as_given);
    else if (vw_operation_of(plan)->is_filter)
        memcpy(order->input, order->output, sizeof as_given);
    if (treats_layers_alike(plan))
        exchange_with_layers(plan, output, in_vectors, order);
    return memcmp(order->input, as_given, sizeof as_given) != 0 ||
           memcmp(order->output, as_given, sizeof as_given) != 0;
}

/* ---- Reordering ------------------------------------------------------------------------------ */

vw_block vw_block_reordered(const vw_block *block, const int order[VW_VIEW_AXES])
{
    vw_block made = *block;
    for (int a = 0; a < VW_VIEW_AXES; a++) {
        made.view.size[a] = block->view.size[order[a]];
        made.view.stride[a] = block->view.stride[order[a]];
    }
    memcpy(made.box.size, made.view.size, sizeof made.box.size);
    return made;
}

/* Once a job is planned, only the sizes of its grids count. */
static void reorder_sizes(vw_image_info *info, const int order[VW_VIEW_AXES])
{
    const int64_t *own = info->grid.size;
    const int64_t size[VW_VIEW_AXES] = {own[0], own[1], own[2], info->frames, info->components};
    for (int a = 0; a < 3; a++) {
        info->grid.size[a] = size[order[a]];
        if (order[a] > VW_Z && size[order[a]] > 1)
            info->grid.ndim = 3;
    }
    info->frames = size[order[VW_FRAME]];
    info->components = size[order[VW_COMPONENT]];
}

/* Frames or components that take a place in space map onto themselves. */
static vw_affine reordered_map(const vw_affine *map, const int *rows, const int *columns)
{
    vw_affine made = {0};
    for (int a = 0; a < 3; a++) {
        made.offset[a] = rows[a] > VW_Z ? 0 : map->offset[rows[a]];
        for (int c = 0; c < 3; c++)
            made.matrix[a][c] = rows[a] > VW_Z || columns[c] > VW_Z
                                    ? rows[a] == columns[c]
                                    : map->matrix[rows[a]][columns[c]];
    }
    return made;
}

static vw_axis untouched_axis(int64_t length)
{
    vw_axis axis = {.whole = {.size = length, .length = length, .boundary = VW_CLAMP}};
    vw_axis_set_plain(&axis, VW_NEAREST);
    return axis;
}

/* `warps` are the copies of those of `owner`, at which `made` is to point. */
static vw_status reorder_axes(vw_plan *made, const vw_axis_order *order, const vw_plan *owner,
                              vw_warp *warps, vw_error *err)
{
    const vw_plan given = *made;
    reorder_sizes(&made->input, order->input);
    reorder_sizes(&made->output, order->output);
    if (made->missing.mask.buffer.data)
        reorder_sizes(&made->missing.mask.info, order->input);
    for (int a = 0; a < 3; a++) {
        const int from = order->input[a];
        made->axis[a] = from > VW_Z ? untouched_axis(made->input.grid.size[a]) : given.axis[from];
        for (int row = 0; made->kind == VW_OP_GRADIENT && row < 3; row++)
            made->gradient.turn[row][a] = given.gradient.turn[row][from];
    }
    made->positions.input_from_output =
        reordered_map(&given.positions.input_from_output, order->input, order->output);
    if (vw_plan_displaced_by(made)) {
        vw_chain_positions *chain = &made->positions.chain;
        chain->index_from_displacement =
            reordered_map(&chain->index_from_displacement, order->input, as_given);
        chain->displaced_by = warps + (chain->displaced_by - vw_plan_warp(owner, 0));
        chain->warps = chain->warp_count ? warps : NULL;
    }
    /* A plan of windows has no positions, nor has one that is far from its input. */
    return made->positions.map.bits ? vw_plan_resettle_mapping(made, err) : VW_OK;
}

static void *copy_of(const void *from, size_t bytes)
{
    void *copy = malloc(bytes);
    return copy ? memcpy(copy, from, bytes) : NULL;
}

static vw_status reorder_all(const vw_plan *plan, const vw_axis_order *order, vw_plan *made,
                             vw_warp *warps, vw_error *err)
{
    vw_axis_order of_fields = *order;
    memcpy(of_fields.input, as_given, sizeof as_given);
    for (int i = 0; i < vw_plan_warp_count(plan); i++) {
        if (warps[i].previous)
            warps[i].previous = warps + (warps[i].previous - vw_plan_warp(plan, 0));
        VW_TRY(reorder_axes(&warps[i].sampling, &of_fields, plan, warps, err));
    }
    for (int64_t f = 0; plan->frames && f < plan->input.frames; f++)
        VW_TRY(reorder_axes(&made->frames[f], order, plan, warps, err));
    return reorder_axes(made, order, plan, warps, err);
}

vw_status vw_plan_reorder(const vw_plan *plan, const vw_axis_order *order, vw_plan *reordered,
                          vw_error *err)
{
    const size_t warp_count = (size_t)vw_plan_warp_count(plan);
    vw_warp *warps = warp_count ? copy_of(vw_plan_warp(plan, 0), warp_count * sizeof *warps) : NULL;
    *reordered = *plan;
    if (plan->frames)
        reordered->frames = copy_of(plan->frames, (size_t)plan->input.frames * sizeof *plan);
    const vw_status status = (warp_count && !warps) || (plan->frames && !reordered->frames)
                                 ? vw_fail(err, VW_ENOMEM, "there is no memory for a plan")
                                 : reorder_all(plan, order, reordered, warps, err);
    if (status != VW_OK) {
        free(warps);
        free(reordered->frames);
    }
    return status;
}

void vw_reordered_plan_release(vw_plan *reordered)
{
    if (vw_plan_warp_count(reordered))
        free(reordered->positions.chain.warps);
    free(reordered->frames);
}
