#include "gpu/memory/staging.h"

#include "core/error.h"
#include "gpu/launch/launch.h"

enum { MAX_SLOT_BYTES = 32 << 20, MIN_SLOT_BYTES = 16 << 10, AMPLE_SLABS = 8, ALIGNMENT = 256 };

static vw_block place_block(vw_scratch *in, const vw_box *box, const vw_image_info *info)
{
    vw_block block = vw_block_packed(in->base, box, info);
    block.view.offset = in->offset;
    in->offset += vw_round_up(vw_view_bytes(&block.view), ALIGNMENT);
    return block;
}

static void place_aux_inputs(const vw_resident *resident, const vw_tile *tile, vw_staging *made)
{
    for (int i = 0; i < VW_AUX_COUNT; i++) {
        const vw_image *aux = vw_plan_aux(tile->plan, i);
        if (!aux)
            continue;
        const vw_box need = vw_aux_need(tile, i);
        made->aux_inputs[i] = resident->aux_inputs[i] ? tile->aux_inputs[i]
                                                      : place_block(&made->rest, &need, &aux->info);
    }
}

vw_staging vw_staging_of(const vw_resident *resident, const vw_tile *tile, void *scratch)
{
    const vw_plan *plan = tile->plan;
    vw_staging made = {.output = tile->output,
                       .points = tile->points,
                       .uploads = !resident->input && vw_tile_reads_input(tile),
                       .uploads_points = !resident->points && vw_plan_has_points(plan) &&
                                         vw_tile_makes_output(tile),
                       .downloads = !resident->output && vw_tile_makes_output(tile),
                       .rest = {.base = scratch}};
    place_aux_inputs(resident, tile, &made);
    if (made.uploads)
        made.input = place_block(&made.rest, &tile->need.voxels, &plan->input);
    else if (vw_tile_reads_input(tile))
        made.input = tile->input.blocks[0];
    if (made.uploads_points) {
        const vw_image_info info = vw_plan_points(plan);
        const vw_block own = vw_tile_points(tile);
        made.points = place_block(&made.rest, &own.box, &info);
    }
    if (made.downloads)
        made.output = place_block(&made.rest, &tile->output.box, &plan->output);

    const int64_t moved = made.rest.offset;
    const int64_t voxel =
        vw_max(vw_voxel_bytes(&made.input.view), vw_voxel_bytes(&made.output.view));
    const int64_t slot = vw_clamp(moved / (2 * VW_RING_SLOTS), MIN_SLOT_BYTES, MAX_SLOT_BYTES);
    made.slot_bytes = moved ? vw_round_up(vw_max(slot, voxel), ALIGNMENT) : 0;
    /* Any point may need any voxel, so slabs of points would only repeat the prefilter. */
    const bool in_one = vw_plan_has_points(plan) || plan->textured ||
                        (vw_plan_warp_count(plan) && vw_plan_prefilters(plan));
    const int64_t slabs = in_one ? 1 : vw_clamp(moved / MAX_SLOT_BYTES, 1, AMPLE_SLABS);
    made.slabs =
        vw_slices_of(&tile->output.box, vw_ceil_div(vw_box_count(&tile->output.box), slabs));
    return made;
}

vw_tile vw_slab_of(const vw_tile *tile, const vw_staging *staged, int64_t index)
{
    vw_tile whole = *tile;
    whole.output = staged->output;
    whole.points = staged->points;
    whole.aux_inputs = staged->aux_inputs;
    const vw_box box = vw_slice(&staged->slabs, index);
    return vw_tile_crop(&whole, &box);
}

/* Only a slab whose taps wrap around reaches outside the tile's input, and waits for all of it. */
const vw_box *vw_voxels_awaited(const vw_tile *slab, const vw_staging *staged)
{
    return vw_box_contains(&staged->input.box, &slab->need.voxels) ? &slab->need.voxels
                                                                   : &staged->input.box;
}

vw_status vw_slab_expand(const vw_tile *slab, const vw_staging *staged, vw_footprint *used,
                         vw_stage_fn take, void *context, vw_error *err)
{
    /* The prefilter may read on past its halo, so it must not see what has yet to arrive. */
    const vw_block input = staged->uploads && !slab->need.nothing
                               ? vw_block_crop(&staged->input, vw_voxels_awaited(slab, staged))
                               : staged->input;
    vw_stages stages;
    vw_scratch rest = staged->rest;
    rest.locates_in_passing = rest.has_pairs = true;
    vw_stages_plan(slab, &input, rest, &stages);
    for (int s = 0; s < stages.count; s++) {
        vw_scratch beyond = {.base = staged->rest.base, .offset = stages.scratch_bytes};
        VW_TRY(vw_gpu_expand(&stages.stage[s], &beyond, take, context, err));
        used->stage_bytes = vw_max(used->stage_bytes, beyond.offset);
    }
    used->sampler_bytes = vw_tile_makes_output(slab) ? 0 : stages.sampler_bytes;
    return VW_OK;
}

static vw_status complete(const vw_ring *ring, struct vw_slot *slot, vw_error *err)
{
    const vw_driver *driver = ring->workspace->gpu->driver;
    if (!slot->event)
        return VW_OK;
    const vw_status status = driver->synchronize_event(slot->event, err);
    driver->release_event(slot->event);
    slot->event = NULL;
    if (status == VW_OK && slot->arrives.base)
        vw_view_copy(&slot->arrives, &slot->held, ring->threads);
    return status;
}

/* Takes the oldest slot, and lays it out like `on_device`. */
static vw_status take_slot(vw_ring *ring, const vw_view *on_device, struct vw_slot **taken,
                           vw_error *err)
{
    *taken = &ring->slot[ring->next];
    VW_TRY(complete(ring, *taken, err));
    **taken = (struct vw_slot){.held = *on_device};
    (*taken)->held.base = ring->workspace->pinned.data;
    (*taken)->held.offset = ring->next * ring->slot_bytes;
    ring->next = (ring->next + 1) % VW_RING_SLOTS;
    return VW_OK;
}

vw_status vw_ring_begin_upload(vw_ring *ring, const vw_view *to, vw_view *pinned, vw_error *err)
{
    struct vw_slot *slot;
    VW_TRY(take_slot(ring, to, &slot, err));
    *pinned = slot->held;
    return VW_OK;
}

vw_status vw_ring_end_upload(vw_ring *ring, const vw_view *to, vw_error *err)
{
    const vw_driver *driver = ring->workspace->gpu->driver;
    void *queue = ring->workspace->upload_queue;
    struct vw_slot *slot = &ring->slot[(ring->next + VW_RING_SLOTS - 1) % VW_RING_SLOTS];
    VW_TRY(driver->upload(queue, to->base, to->offset, vw_view_data(&slot->held), vw_view_bytes(to),
                          err));
    return driver->record_event(queue, &slot->event, err);
}

vw_status vw_ring_download(vw_ring *ring, const vw_view *to, const vw_view *from, vw_error *err)
{
    const vw_driver *driver = ring->workspace->gpu->driver;
    void *queue = ring->workspace->download_queue;
    struct vw_slot *slot;
    VW_TRY(take_slot(ring, from, &slot, err));
    slot->arrives = *to;
    VW_TRY(driver->download(queue, vw_view_data(&slot->held), from->base, from->offset,
                            vw_view_bytes(from), err));
    return driver->record_event(queue, &slot->event, err);
}

vw_status vw_ring_synchronize(vw_ring *ring, vw_error *err)
{
    vw_status first_failure = VW_OK;
    for (int i = 0; i < VW_RING_SLOTS; i++) {
        struct vw_slot *slot = &ring->slot[(ring->next + i) % VW_RING_SLOTS];
        const vw_status status = complete(ring, slot, first_failure ? NULL : err);
        first_failure = first_failure ? first_failure : status;
    }
    return first_failure;
}
