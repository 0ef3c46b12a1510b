#include "run/supply.h"

#include "core/error.h"
#include "core/slices.h"
#include "run/survey.h"

#include <string.h>

static int64_t side_bytes(const vw_plan *plan, int side, const vw_box *box)
{
    return vw_round_up(vw_box_bytes(box, &vw_plan_side(plan, side)->info), VW_CACHE_LINE);
}

static vw_order order_of(const vw_plan *plan, const vw_end *source, const vw_tile *tile,
                         bool with_fields)
{
    const vw_box whole = vw_box_of_image(&plan->input);
    vw_order order = {.input = tile->need.voxels};
    if (source->sequential && !tile->need.nothing)
        order.input = vw_stretch_around(&order.input, &whole);
    if (source->pass)
        order.bytes = vw_round_up(vw_box_bytes(&order.input, &plan->input), VW_CACHE_LINE);
    for (int i = with_fields ? 0 : VW_SIDE_MASK; i < VW_SIDE_COUNT; i++) {
        if (!vw_side_is_streamed(plan, i))
            continue;
        /* A survey looks at all the input at hand, and so at its mask. */
        vw_tile at_hand = *tile;
        at_hand.need.voxels = order.input;
        order.sides[i] = vw_side_need(&at_hand, i);
        order.bytes += side_bytes(plan, i, &order.sides[i]);
    }
    return order;
}

vw_order vw_order_for(const vw_plan *plan, const vw_end *source, const vw_box *output)
{
    const vw_tile tile = {.plan = plan, .output.box = *output, .need = vw_plan_need(plan, output)};
    return order_of(plan, source, &tile, true);
}

/* Reads on, up to voxel `end`, into memory whose first voxel is `first_held`. */
static vw_status read_on(vw_supply *supply, int64_t end, vw_error *err)
{
    const vw_image_info *info = supply->source.info;
    const vw_box whole = vw_box_of_image(info);
    while (supply->first_unread < end) {
        const vw_box box =
            vw_stretch_from(supply->first_unread, end - supply->first_unread, &whole);
        vw_block block = vw_block_packed(supply->memory.data, &box, info);
        block.view.offset = (supply->first_unread - supply->first_held) * vw_bytes_per_voxel(info);
        VW_TRY(vw_end_pass(&supply->source, &block, &supply->run->report.read_seconds, err));
        supply->first_unread += vw_box_count(&box);
    }
    return VW_OK;
}

/* Keeps what the last stretch shares with this one, and passes over what lies between the two. */
static vw_status slide_to(vw_supply *supply, const vw_box *stretch, vw_error *err)
{
    const vw_box whole = vw_box_of_image(supply->source.info);
    const int64_t voxel_bytes = vw_bytes_per_voxel(supply->source.info);
    const int64_t first = vw_voxels_before(stretch, &whole), count = vw_box_count(stretch);
    if (first < supply->first_held)
        supply->first_held = supply->first_unread = 0;
    while (supply->first_unread < first) {
        supply->first_held = supply->first_unread;
        VW_TRY(read_on(supply, vw_min(first, supply->first_unread + count), err));
        VW_TRY(vw_run_advance(supply->run, 0, err));
    }
    char *memory = supply->memory.data;
    if (first > supply->first_held)
        memmove(memory, memory + (first - supply->first_held) * voxel_bytes,
                (size_t)((supply->first_unread - first) * voxel_bytes));
    supply->first_held = first;
    return read_on(supply, first + count, err);
}

static vw_status fetch_input(vw_supply *supply, const vw_box *box, vw_error *err)
{
    const int count = vw_lay_out_input(supply->run->plan, box, supply->memory.data, supply->blocks);
    supply->input = (vw_input){supply->blocks, count};
    if (supply->source.sequential)
        return count ? slide_to(supply, box, err) : VW_OK;
    for (int i = 0; i < count; i++)
        VW_TRY(vw_end_pass(&supply->source, &supply->blocks[i], &supply->run->report.read_seconds,
                           err));
    return VW_OK;
}

/* The frames of a series often need the same of a side, which then stays where it is. */
static vw_status fetch_sides(vw_supply *supply, const vw_order *order, vw_error *err)
{
    vw_run *run = supply->run;
    int64_t offset = supply->memory.bytes / VW_CACHE_LINE * VW_CACHE_LINE;
    for (int i = 0; i < VW_SIDE_COUNT; i++) {
        if (!vw_side_is_streamed(run->plan, i))
            continue;
        const vw_image *side = vw_plan_side(run->plan, i);
        const vw_box *box = &order->sides[i];
        offset -= side_bytes(run->plan, i, box);
        vw_block *held = &run->sides[i];
        if (held->view.base && held->view.offset == offset &&
            memcmp(&held->box, box, sizeof *box) == 0)
            continue;
        *held = vw_block_packed(supply->memory.data, box, &side->info);
        held->view.offset = offset;
        vw_end source;
        VW_TRY(vw_end_of_image(side, &source, err));
        if (vw_box_count(box) > 0)
            VW_TRY(vw_end_pass(&source, held, &run->report.read_seconds, err));
    }
    return VW_OK;
}

vw_status vw_supply_fetch(vw_supply *supply, const vw_order *order, vw_error *err)
{
    if (supply->source.pass)
        VW_TRY(fetch_input(supply, &order->input, err));
    return fetch_sides(supply, order, err);
}

vw_status vw_supply_sweep(vw_supply *supply, const vw_box *box, bool with_mask, vw_slice_fn take,
                          void *context, vw_error *err)
{
    enum { AMPLE_BYTES = 16 << 20 };
    const vw_plan *plan = supply->run->plan;
    const vw_end *source = &supply->source;
    int64_t voxel_bytes = source->pass ? vw_bytes_per_voxel(&plan->input) : 0;
    if (with_mask && vw_side_is_streamed(plan, VW_SIDE_MASK))
        voxel_bytes += vw_bytes_per_voxel(&plan->missing.mask.info);
    const int64_t ample = vw_max(AMPLE_BYTES, 8 * vw_end_chunk_bytes(source));
    const int64_t room = supply->memory.bytes - 3 * (int64_t)VW_CACHE_LINE; /* for alignment */
    const int64_t voxels = voxel_bytes ? vw_min(room, ample) / voxel_bytes : ample;
    const vw_slices slices = vw_slices_in_chunks(box, source->chunk, vw_max(voxels, 1));
    vw_run_begin_phase(supply->run, 1, vw_box_count(box));
    for (int64_t i = 0; i < slices.count; i++) {
        const vw_tile slice = {.plan = plan, .need.voxels = vw_slice(&slices, i)};
        const vw_order order = with_mask ? order_of(plan, source, &slice, false)
                                         : (vw_order){.input = slice.need.voxels};
        VW_TRY(vw_supply_fetch(supply, &order, err));
        const vw_block block = vw_block_crop(supply->blocks, &order.input);
        VW_TRY(take(context, (vw_input){&block, 1}, err));
        VW_TRY(vw_run_advance(supply->run, vw_box_count(&order.input), err));
    }
    supply->first_held = INT64_MAX; /* the next order starts afresh */
    return VW_OK;
}

static vw_status widen_range(void *context, vw_input slice, vw_error *err)
{
    vw_run *run = context;
    return vw_run_find_range(run, slice, &run->range, err);
}

vw_status vw_supply_find_range(vw_supply *supply, vw_error *err)
{
    const vw_box whole = vw_box_of_image(&supply->run->plan->input);
    VW_TRY(vw_supply_sweep(supply, &whole, true, widen_range, supply->run, err));
    supply->run->has_range = true;
    return VW_OK;
}
