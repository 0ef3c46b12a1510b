#include "run/fetcher.h"

#include "core/error.h"
#include "core/slices.h"

#include <string.h>

static int64_t aux_bytes(const vw_plan *plan, int aux, const vw_box *box)
{
    return vw_round_up(vw_box_bytes(box, &vw_plan_aux(plan, aux)->info), VW_CACHE_LINE);
}

static vw_working_set working_set_of_tile(const vw_plan *plan, const vw_endpoint *source,
                                          const vw_tile *tile, bool with_fields)
{
    const vw_box whole = vw_box_of_image(&plan->input);
    vw_working_set working_set = {.input = tile->need.voxels};
    if (source->sequential && !tile->need.nothing)
        working_set.input = vw_stretch_around(&working_set.input, &whole);
    if (source->pass)
        working_set.bytes =
            vw_round_up(vw_box_bytes(&working_set.input, &plan->input), VW_CACHE_LINE);
    for (int i = with_fields ? 0 : VW_AUX_MASK; i < VW_AUX_COUNT; i++) {
        if (!vw_aux_is_streamed(plan, i))
            continue;
        /* A range scan reads all the input in memory, so the mask must cover all of that. */
        vw_tile at_hand = *tile;
        at_hand.need.voxels = working_set.input;
        working_set.aux_inputs[i] = vw_aux_need(&at_hand, i);
        working_set.bytes += aux_bytes(plan, i, &working_set.aux_inputs[i]);
    }
    return working_set;
}

vw_working_set vw_working_set_of(const vw_plan *plan, const vw_endpoint *source,
                                 const vw_box *output)
{
    const vw_tile tile = {.plan = plan, .output.box = *output, .need = vw_plan_need(plan, output)};
    return working_set_of_tile(plan, source, &tile, true);
}

/* Reads a sequential source up to voxel `end`, into memory whose first voxel is `first_held`. */
static vw_status read_on(vw_fetcher *fetcher, int64_t end, vw_error *err)
{
    const vw_image_info *info = fetcher->source.info;
    const vw_box whole = vw_box_of_image(info);
    while (fetcher->first_unread < end) {
        const vw_box box =
            vw_stretch_from(fetcher->first_unread, end - fetcher->first_unread, &whole);
        vw_block block = vw_block_packed(fetcher->memory.data, &box, info);
        block.view.offset =
            (fetcher->first_unread - fetcher->first_held) * vw_bytes_per_voxel(info);
        VW_TRY(vw_endpoint_transfer(&fetcher->source, &block, &fetcher->run->report.read_seconds,
                                    err));
        fetcher->first_unread += vw_box_count(&box);
    }
    return VW_OK;
}

/* Keeps the voxels that the last stretch shares with this one, and skips any between the two. */
static vw_status slide_to(vw_fetcher *fetcher, const vw_box *stretch, vw_error *err)
{
    const vw_box whole = vw_box_of_image(fetcher->source.info);
    const int64_t voxel_bytes = vw_bytes_per_voxel(fetcher->source.info);
    const int64_t first = vw_voxels_before(stretch, &whole), count = vw_box_count(stretch);
    if (first < fetcher->first_held)
        fetcher->first_held = fetcher->first_unread = 0;
    while (fetcher->first_unread < first) {
        fetcher->first_held = fetcher->first_unread;
        VW_TRY(read_on(fetcher, vw_min(first, fetcher->first_unread + count), err));
        VW_TRY(vw_run_advance(fetcher->run, 0, err));
    }
    char *memory = fetcher->memory.data;
    if (first > fetcher->first_held)
        memmove(memory, memory + (first - fetcher->first_held) * voxel_bytes,
                (size_t)((fetcher->first_unread - first) * voxel_bytes));
    fetcher->first_held = first;
    return read_on(fetcher, first + count, err);
}

static vw_status fetch_input(vw_fetcher *fetcher, const vw_box *box, vw_error *err)
{
    const int count =
        vw_lay_out_input(fetcher->run->plan, box, fetcher->memory.data, fetcher->blocks);
    fetcher->input = (vw_input){fetcher->blocks, count};
    if (fetcher->source.sequential)
        return count ? slide_to(fetcher, box, err) : VW_OK;
    for (int i = 0; i < count; i++)
        VW_TRY(vw_endpoint_transfer(&fetcher->source, &fetcher->blocks[i],
                                    &fetcher->run->report.read_seconds, err));
    return VW_OK;
}

/* Frames often need the same box of an auxiliary input, which is then not read again. */
static vw_status fetch_aux_inputs(vw_fetcher *fetcher, const vw_working_set *working_set,
                                  vw_error *err)
{
    vw_run *run = fetcher->run;
    int64_t offset = fetcher->memory.bytes / VW_CACHE_LINE * VW_CACHE_LINE;
    for (int i = 0; i < VW_AUX_COUNT; i++) {
        if (!vw_aux_is_streamed(run->plan, i))
            continue;
        const vw_image *aux = vw_plan_aux(run->plan, i);
        const vw_box *box = &working_set->aux_inputs[i];
        offset -= aux_bytes(run->plan, i, box);
        vw_block *held = &run->aux_inputs[i];
        if (held->view.base && held->view.offset == offset &&
            memcmp(&held->box, box, sizeof *box) == 0)
            continue;
        *held = vw_block_packed(fetcher->memory.data, box, &aux->info);
        held->view.offset = offset;
        vw_endpoint source;
        VW_TRY(vw_endpoint_of_image(aux, &source, err));
        if (vw_box_count(box) > 0)
            VW_TRY(vw_endpoint_transfer(&source, held, &run->report.read_seconds, err));
    }
    return VW_OK;
}

vw_status vw_fetcher_read(vw_fetcher *fetcher, const vw_working_set *working_set, vw_error *err)
{
    if (fetcher->source.pass)
        VW_TRY(fetch_input(fetcher, &working_set->input, err));
    return fetch_aux_inputs(fetcher, working_set, err);
}

vw_status vw_fetcher_sweep(vw_fetcher *fetcher, const vw_box *box, bool with_mask, vw_slice_fn take,
                           void *context, vw_error *err)
{
    enum { AMPLE_BYTES = 16 << 20 };
    const vw_plan *plan = fetcher->run->plan;
    const vw_endpoint *source = &fetcher->source;
    int64_t voxel_bytes = source->pass ? vw_bytes_per_voxel(&plan->input) : 0;
    if (with_mask && vw_aux_is_streamed(plan, VW_AUX_MASK))
        voxel_bytes += vw_bytes_per_voxel(&plan->missing.mask.info);
    const int64_t ample = vw_max(AMPLE_BYTES, 8 * vw_endpoint_chunk_bytes(source));
    const int64_t room = fetcher->memory.bytes - 3 * (int64_t)VW_CACHE_LINE; /* for alignment */
    const int64_t voxels = voxel_bytes ? vw_min(room, ample) / voxel_bytes : ample;
    const vw_slices slices = vw_slices_in_chunks(box, source->chunk, vw_max(voxels, 1));
    vw_run_begin_phase(fetcher->run, 1, vw_box_count(box));
    for (int64_t i = 0; i < slices.count; i++) {
        const vw_tile slice = {.plan = plan, .need.voxels = vw_slice(&slices, i)};
        const vw_working_set working_set = with_mask
                                               ? working_set_of_tile(plan, source, &slice, false)
                                               : (vw_working_set){.input = slice.need.voxels};
        VW_TRY(vw_fetcher_read(fetcher, &working_set, err));
        const vw_block block = vw_block_crop(fetcher->blocks, &working_set.input);
        VW_TRY(take(context, (vw_input){&block, 1}, err));
        VW_TRY(vw_run_advance(fetcher->run, vw_box_count(&working_set.input), err));
    }
    fetcher->first_held = INT64_MAX; /* the next read starts the source again */
    return VW_OK;
}

static vw_status widen_range(void *context, vw_input slice, vw_error *err)
{
    vw_run *run = context;
    return vw_run_find_range(run, slice, &run->range, err);
}

vw_status vw_fetcher_find_range(vw_fetcher *fetcher, vw_error *err)
{
    const vw_box whole = vw_box_of_image(&fetcher->run->plan->input);
    VW_TRY(vw_fetcher_sweep(fetcher, &whole, true, widen_range, fetcher->run, err));
    fetcher->run->has_range = true;
    return VW_OK;
}
