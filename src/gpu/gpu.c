/* Runs a tile on a GPU. Buffers that are there already are used in place. Host memory goes through
 * the workspace's scratch in slabs: while one is computed, the next goes up and the last down. */
#include "gpu/gpu.h"

#include "core/error.h"
#include "core/slices.h"
#include "gpu/transfer.h"
#include "math/convert.h"

#include <stdio.h>
#include <stdlib.h>

enum { MAX_SLOT_BYTES = 32 << 20, MIN_SLOT_BYTES = 16 << 10, MAX_SLABS = 8, ALIGNMENT = 256 };

typedef struct gpu_backend {
    vw_backend base;
    vw_gpu *gpu;
    vw_workspace *workspace;
    vw_resident resident;
    void *queue; /* for kernels: the caller's, if a buffer has one */
} gpu_backend;

/* Where a tile lies on the device, and how it is cut up. */
typedef struct staging {
    vw_block input, points, output;
    bool uploads, uploads_points, downloads;
    vw_scratch rest;
    int64_t slot_bytes;
    vw_slices slabs;
} staging;

static vw_block place_block(vw_scratch *in, const vw_box *box, const vw_image_info *info)
{
    vw_block block = vw_block_packed(in->base, box, info);
    block.view.offset = in->offset;
    in->offset += vw_round_up(vw_view_bytes(&block.view), ALIGNMENT);
    return block;
}

static int64_t voxel_bytes(const vw_view *view)
{
    return view->size[VW_COMPONENT] * (int64_t)vw_type_size(view->type);
}

static staging stage_tile(const gpu_backend *self, const vw_tile *tile, void *scratch)
{
    const vw_plan *plan = tile->plan;
    staging made = {.output = tile->output,
                    .points = tile->points,
                    .uploads = !self->resident.input && !tile->need.nothing,
                    .uploads_points = !self->resident.points && plan->points_type,
                    .downloads = !self->resident.output,
                    .rest = {.base = scratch}};
    if (made.uploads)
        made.input = place_block(&made.rest, &tile->need.voxels, &plan->input);
    else if (!tile->need.nothing)
        made.input = tile->input.blocks[0];
    if (made.uploads_points) {
        const vw_image_info info = vw_plan_points(plan);
        const vw_block own = vw_tile_points(tile);
        made.points = place_block(&made.rest, &own.box, &info);
    }
    if (made.downloads)
        made.output = place_block(&made.rest, &tile->output.box, &plan->output);

    const int64_t moved = made.rest.offset;
    const int64_t voxel = vw_max(voxel_bytes(&made.input.view), voxel_bytes(&made.output.view));
    const int64_t slot = vw_clamp(moved / (2 * VW_RING_SLOTS), MIN_SLOT_BYTES, MAX_SLOT_BYTES);
    made.slot_bytes = moved ? vw_round_up(vw_max(slot, voxel), ALIGNMENT) : 0;
    /* Any point may need any voxel, so slabs of points would only repeat the prefilter. */
    const int64_t slabs = plan->points_type ? 1 : vw_clamp(moved / MAX_SLOT_BYTES, 1, MAX_SLABS);
    made.slabs =
        vw_slices_of(&tile->output.box, vw_ceil_div(vw_box_count(&tile->output.box), slabs));
    return made;
}

static vw_tile slab_of(const vw_tile *tile, const staging *staged, int64_t index)
{
    vw_tile whole = *tile;
    whole.output = staged->output;
    whole.points = staged->points;
    const vw_box box = vw_slice(&staged->slabs, index);
    return vw_tile_crop(&whole, &box);
}

/* Only a slab whose need wraps around lies outside the tile's. It waits for all of that. */
static const vw_box *voxels_awaited(const vw_tile *slab, const staging *staged)
{
    return vw_box_contains(&staged->input.box, &slab->need.voxels) ? &slab->need.voxels
                                                                   : &staged->input.box;
}

static void plan_slab(const vw_tile *slab, const staging *staged, vw_stages *stages)
{
    /* The prefilter may read on past its halo, so it must not see what has yet to arrive. */
    const vw_block input = staged->uploads && !slab->need.nothing
                               ? vw_block_crop(&staged->input, voxels_awaited(slab, staged))
                               : staged->input;
    vw_stages_plan(slab, &input, staged->rest, stages);
}

static vw_footprint footprint(const vw_backend *backend, const vw_tile *tile)
{
    const gpu_backend *self = (const gpu_backend *)backend;
    const staging staged = stage_tile(self, tile, NULL);
    vw_footprint total = {.host_bytes = VW_RING_SLOTS * staged.slot_bytes};
    for (int64_t i = 0; i < staged.slabs.count; i++) {
        const vw_tile slab = slab_of(tile, &staged, i);
        vw_stages stages;
        plan_slab(&slab, &staged, &stages);
        total.device_bytes = vw_max(total.device_bytes, stages.scratch_bytes);
        for (int s = 0; s < stages.count; s++) {
            vw_launch launch;
            vw_launch_plan(&stages.stage[s], self->gpu->context.info->shared_bytes, &launch);
            total.too_large |= !vw_launch_fits(&launch);
        }
    }
    return total;
}

static vw_status start_kernel(gpu_backend *self, vw_launch *launch, vw_error *err)
{
    void *kernel;
    VW_TRY(vw_gpu_kernel(self->gpu, &launch->variant, &kernel, &self->base.start_seconds, err));
    launch->arguments.ticket = self->workspace->last_ticket;
    return self->gpu->driver->launch(self->queue, kernel, launch, self->workspace->notes, err);
}

static vw_status compute_slab(gpu_backend *self, const vw_tile *slab, const staging *staged,
                              vw_error *err)
{
    vw_stages stages;
    plan_slab(slab, staged, &stages);
    for (int s = 0; s < stages.count; s++) {
        vw_launch launch;
        vw_launch_plan(&stages.stage[s], self->gpu->context.info->shared_bytes, &launch);
        VW_TRY(start_kernel(self, &launch, err));
    }
    return VW_OK;
}

/* Uploads the tile's input in order, from slice `*sent` to the last that the slab needs. */
static vw_status upload_for(gpu_backend *self, vw_ring *ring, const vw_tile *slab,
                            const staging *staged, int64_t *sent, vw_error *err)
{
    const vw_block *input = &staged->input;
    const vw_slices slices =
        vw_slices_of(&input->box, ring->slot_bytes / voxel_bytes(&input->view));
    const vw_block awaited = vw_block_crop(input, voxels_awaited(slab, staged));
    int64_t low, high;
    vw_view_span(&awaited.view, &low, &high);
    for (; *sent < slices.count; ++*sent) {
        const vw_box box = vw_slice(&slices, *sent);
        const vw_block slice = vw_block_crop(input, &box);
        if (slice.view.offset >= high)
            break;
        vw_block pinned = {.box = box};
        VW_TRY(vw_ring_begin_upload(ring, &slice.view, &pinned.view, err));
        vw_tile_collect(slab, &pinned, ring->threads);
        VW_TRY(vw_ring_end_upload(ring, &slice.view, err));
    }
    return vw_queue_order(self->gpu->driver, self->workspace->upload_queue, self->queue, err);
}

static vw_status upload_points(gpu_backend *self, vw_ring *ring, const vw_block *to,
                               const vw_block *from, vw_error *err)
{
    const vw_slices slices = vw_slices_of(&to->box, ring->slot_bytes / voxel_bytes(&to->view));
    for (int64_t i = 0; i < slices.count; i++) {
        const vw_box box = vw_slice(&slices, i);
        const vw_block on_host = vw_block_crop(from, &box), on_device = vw_block_crop(to, &box);
        vw_view pinned;
        VW_TRY(vw_ring_begin_upload(ring, &on_device.view, &pinned, err));
        vw_view_copy(&pinned, &on_host.view, ring->threads);
        VW_TRY(vw_ring_end_upload(ring, &on_device.view, err));
    }
    return vw_queue_order(self->gpu->driver, self->workspace->upload_queue, self->queue, err);
}

static vw_status download_slab(gpu_backend *self, vw_ring *ring, const vw_block *to,
                               const vw_block *slab, vw_error *err)
{
    VW_TRY(vw_queue_order(self->gpu->driver, self->queue, self->workspace->download_queue, err));
    const vw_slices slices = vw_slices_of(&slab->box, ring->slot_bytes / voxel_bytes(&slab->view));
    for (int64_t i = 0; i < slices.count; i++) {
        const vw_box box = vw_slice(&slices, i);
        const vw_block on_host = vw_block_crop(to, &box), on_device = vw_block_crop(slab, &box);
        VW_TRY(vw_ring_download(ring, &on_host.view, &on_device.view, err));
    }
    return VW_OK;
}

static vw_status run_slabs(gpu_backend *self, vw_ring *ring, const vw_tile *tile,
                           const staging *staged, vw_error *err)
{
    const vw_team *team = &self->base.team;
    if (staged->uploads ||
        staged->uploads_points) /* earlier kernels may still be reading the scratch */
        VW_TRY(vw_queue_order(self->gpu->driver, self->queue, self->workspace->upload_queue, err));
    if (staged->uploads_points)
        VW_TRY(upload_points(self, ring, &staged->points, &tile->points, err));
    if (staged->downloads)
        vw_view_touch(&tile->output.view, ring->threads);
    int64_t sent = 0;
    for (int64_t i = 0; i < staged->slabs.count; i++) {
        const vw_tile slab = slab_of(tile, staged, i);
        if (i > 0 && team->progress &&
            !team->progress(team->progress_context, (double)i / (double)staged->slabs.count))
            return vw_fail(err, VW_ECANCELLED, "cancelled");
        if (staged->uploads && !slab.need.nothing)
            VW_TRY(upload_for(self, ring, &slab, staged, &sent, err));
        VW_TRY(compute_slab(self, &slab, staged, err));
        if (staged->downloads)
            VW_TRY(download_slab(self, ring, &tile->output, &slab.output, err));
    }
    return VW_OK;
}

static vw_status run_tile(vw_backend *backend, const vw_tile *tile, bool *needs_mask, vw_error *err)
{
    gpu_backend *self = (gpu_backend *)backend;
    vw_workspace *workspace = self->workspace;
    const vw_footprint needed = footprint(backend, tile);
    VW_TRY(vw_workspace_reserve(workspace, needed.device_bytes, needed.host_bytes, err));
    const staging staged = stage_tile(self, tile, workspace->scratch);
    vw_ring ring = {workspace, staged.slot_bytes, backend->team.threads, .next = 0};
    workspace->last_ticket++;
    const vw_status status = run_slabs(self, &ring, tile, &staged, err);
    const vw_status drained = vw_ring_drain(&ring, status ? NULL : err);
    VW_TRY(status ? status : drained);
    if (!vw_tile_may_need_mask(tile))
        return self->resident.wait ? vw_queue_finish(self->gpu->driver, self->queue, err) : VW_OK;
    const uint64_t *notes;
    VW_TRY(vw_workspace_read_notes(workspace, self->queue, 1, &notes, err));
    *needs_mask = notes[0] == workspace->last_ticket;
    return VW_OK;
}

static vw_status find_largest(vw_backend *backend, const vw_view *view, double *largest,
                              vw_error *err)
{
    gpu_backend *self = (gpu_backend *)backend;
    vw_launch launch;
    vw_launch_plan_largest(view, &launch);
    VW_TRY(start_kernel(self, &launch, err));
    const uint64_t *notes;
    VW_TRY(
        vw_workspace_read_notes(self->workspace, self->queue, (int)launch.groups[0], &notes, err));
    uint64_t bits = 0; /* magnitudes have the same order as their bits */
    for (int i = 0; i < launch.groups[0]; i++)
        bits = notes[i] > bits ? notes[i] : bits;
    *largest = vw_decode(bits, launch.variant.real_is_double ? VW_FLOAT64 : VW_FLOAT32);
    return VW_OK;
}

static void close_gpu(vw_backend *backend)
{
    gpu_backend *self = (gpu_backend *)backend;
    if (self->workspace) {
        /* So the caller may reuse or free what was read in its own queue's order. */
        const vw_buffer *read[] = {self->resident.input, self->resident.points};
        for (int i = 0; i < VW_COUNT(read); i++)
            if (read[i])
                vw_queue_order(self->gpu->driver, self->queue, read[i]->queue, NULL);
        vw_workspace_give_back(self->workspace, self->queue);
    }
    self->gpu->driver->leave();
    free(self);
}

static vw_status join_queues(gpu_backend *self, vw_error *err)
{
    const vw_driver *driver = self->gpu->driver;
    VW_TRY(vw_workspace_take(self->gpu, &self->workspace, err));
    const vw_buffer *buffers[] = {self->resident.points, self->resident.input,
                                  self->resident.output};
    self->queue = self->workspace->compute_queue;
    for (int i = 0; i < VW_COUNT(buffers); i++)
        self->queue = buffers[i] ? buffers[i]->queue : self->queue;
    for (int i = 0; i < VW_COUNT(buffers); i++)
        if (buffers[i])
            VW_TRY(vw_queue_order(driver, buffers[i]->queue, self->queue, err));
    void *last_use = self->workspace->last_use;
    return last_use ? driver->hold_until(self->queue, last_use, err) : VW_OK;
}

vw_status vw_gpu_open(vw_gpu *gpu, const vw_resident *resident, vw_backend **backend, vw_error *err)
{
    static const vw_backend_methods methods = {footprint, run_tile, find_largest, close_gpu};
    const vw_gpu_info *info = gpu->context.info;
    VW_TRY(gpu->driver->enter(&gpu->context, err));
    gpu_backend *self = malloc(sizeof *self);
    if (!self) {
        gpu->driver->leave();
        return vw_fail(err, VW_ENOMEM, "there is no memory for a run");
    }
    *self = (gpu_backend){.base = {.methods = &methods,
                                   .device_limit = vw_min(info->memory / 2, info->largest_buffer)},
                          .gpu = gpu,
                          .resident = *resident};
    snprintf(self->base.id, sizeof self->base.id, "%s:%d", gpu->driver->name, gpu->index);
    snprintf(self->base.name, sizeof self->base.name, "%s", info->name);
    const vw_status status = join_queues(self, err);
    if (status == VW_OK)
        *backend = &self->base;
    else
        close_gpu(&self->base);
    return status;
}
