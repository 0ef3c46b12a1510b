/* Runs a tile on a GPU. Buffers that are there already are used in place. Host memory goes through
 * the workspace's scratch in slabs: while one is computed, the next goes up and the last down.
 *
 * A tile that needs nothing of the workspace is just its launches, with no event and no waiting.
 * Only such a tile can be captured in a CUDA graph, whose later runs could not claim a workspace.
 */
#include "gpu/backend.h"

#include "core/error.h"
#include "gpu/compile/kernel_cache.h"
#include "gpu/memory/staging.h"
#include "gpu/memory/workspace.h"
#include "math/convert.h"

#include <stdlib.h>
#include <string.h>

typedef struct gpu_backend {
    vw_backend base;
    vw_gpu *gpu;
    vw_workspace *workspace;
    vw_resident resident;
    void *queue;     /* for kernels: the caller's, if a buffer has one */
    uint64_t ticket; /* see vw_arguments */
    bool is_capturing;
    bool has_claimed;   /* the queue has waited for the workspace's last use */
    vw_workspace empty; /* stands in for a workspace during a capture, which must not make one */

    /* The tile that was measured last, if it is a single launch, which need not be planned again.
     */
    const vw_tile *measured;
    vw_launch only_launch;

    /* The boxes of the auxiliary inputs that are still in scratch memory, since the frames of a
     * series often need the same ones. */
    vw_box aux_held[VW_AUX_COUNT];
    vw_textures **textures; /* of the current tile */
    vw_sampler_state *sampler_to_fill;
} gpu_backend;

typedef struct measure {
    const vw_gpu_info *info;
    vw_footprint total;
    vw_launch *last_launch;
    int64_t launches;
} measure;

static vw_status measure_stage(void *context, const vw_stage *stage, vw_error *err)
{
    (void)err;
    measure *so_far = context;
    if (stage->kind == VW_STAGE_BIND) {
        const vw_texture_shape shape = vw_texture_shape_of(stage);
        for (int a = 0; a < shape.axes; a++)
            so_far->total.too_large |=
                shape.size[a] > so_far->info->largest_texture[shape.axes - 2][a];
        so_far->total.device_bytes += shape.size[VW_X] * shape.size[VW_Y] * shape.size[VW_Z] *
                                      shape.channels * (int64_t)sizeof(float);
        return VW_OK;
    }
    vw_launch_plan(stage, so_far->info->shared_bytes, so_far->last_launch);
    so_far->total.too_large |= !vw_launch_fits(so_far->last_launch);
    so_far->total.too_long |=
        vw_taps_of_launch(stage) > vw_gpu_taps_of_launch(so_far->info, stage->real);
    so_far->launches++;
    return VW_OK;
}

/* Asking the driver for free memory is slow, so a tile that is small or fits the scratch gets 0. */
static int64_t device_room(const gpu_backend *self, int64_t wanted)
{
    enum { SMALL_BYTES = 16 << 20 };
    const int64_t held = self->workspace->scratch_bytes;
    if (wanted <= vw_max(held, SMALL_BYTES) || self->is_capturing)
        return 0;
    const int64_t spare = self->gpu->driver->free_bytes(&self->gpu->context);
    return vw_max(vw_min(held + spare / 8 * 7, self->gpu->context.info->memory / 8 * 7),
                  SMALL_BYTES);
}

static vw_footprint footprint(vw_backend *backend, const vw_tile *tile)
{
    gpu_backend *self = (gpu_backend *)backend;
    const vw_staging staged = vw_staging_of(&self->resident, tile, NULL);
    measure all = {self->gpu->context.info,
                   {.host_bytes = VW_RING_SLOTS * staged.slot_bytes},
                   .last_launch = &self->only_launch};
    for (int64_t i = 0; i < staged.slabs.count; i++) {
        const vw_tile slab = vw_slab_of(tile, &staged, i);
        vw_slab_expand(&slab, &staged, &all.total, measure_stage, &all, NULL);
    }
    all.total.stage_bytes = vw_max(all.total.stage_bytes, staged.rest.offset);
    all.total.device_bytes += all.total.stage_bytes + all.total.sampler_bytes;
    all.total.device_room = device_room(self, all.total.device_bytes);
    self->measured = all.launches == 1 ? tile : NULL;
    return all.total;
}

static vw_status refuse_capture(const char *cause, vw_error *err)
{
    return vw_fail(
        err, VW_EDEVICE,
        "this job cannot be captured in a CUDA graph, since it %s; use voxwarp.torch, or "
        "<voxwarp/batch.h> in C",
        cause);
}

/* `need` says what the job wants the workspace for. */
static vw_status claim_workspace(gpu_backend *self, const char *need, vw_error *err)
{
    if (self->is_capturing)
        return refuse_capture(need, err);
    void *last_use = self->workspace->last_use;
    if (last_use && !self->has_claimed)
        VW_TRY(self->gpu->driver->wait_event(self->queue, last_use, err));
    self->has_claimed = true;
    return VW_OK;
}

/* What a tile needs the workspace for, or NULL if it does not. */
static const char *workspace_need(const gpu_backend *self, const vw_tile *tile,
                                  const vw_footprint *needed)
{
    return needed->host_bytes            ? "copies to or from the host"
           : vw_tile_may_need_mask(tile) ? "reads back whether its input holds NaN"
           : tile->plan->textured        ? "needs textures"
           : needed->stage_bytes         ? "needs scratch memory"
           : self->sampler_to_fill       ? "makes a sampler"
                                         : NULL;
}

static vw_status start_kernel(gpu_backend *self, vw_launch *launch, vw_error *err)
{
    vw_kernel_call call = vw_call_of_launch(launch, self->workspace->readback);
    VW_TRY(
        vw_gpu_kernel(self->gpu, &launch->variant, &call.kernel, &self->base.start_seconds, err));
    launch->arguments.ticket = self->ticket;
    return self->gpu->driver->launch(self->queue, &call, err);
}

static vw_status launch_stage(void *context, const vw_stage *stage, vw_error *err)
{
    gpu_backend *self = context;
    if (stage->kind == VW_STAGE_BIND)
        return vw_textures_bind(self->textures, self->gpu, self->queue, stage, err);
    vw_launch launch;
    vw_launch_plan(stage, self->gpu->context.info->shared_bytes, &launch);
    if (stage->kind == VW_STAGE_TEXTURE)
        launch.source = (*self->textures)->texture[stage->texture.first].object;
    return start_kernel(self, &launch, err);
}

/* Cuts a block into slices that each fit one of the ring's slots. */
static vw_slices slices_for(const vw_ring *ring, const vw_block *block)
{
    return vw_slices_of(&block->box, vw_max(ring->slot_bytes / vw_voxel_bytes(&block->view), 1));
}

/* Uploads the tile's input in order, from slice `*sent` to the last that the slab needs. */
static vw_status upload_for(gpu_backend *self, vw_ring *ring, const vw_tile *slab,
                            const vw_staging *staged, int64_t *sent, vw_error *err)
{
    const vw_block *input = &staged->input;
    const vw_slices slices = slices_for(ring, input);
    const vw_block awaited = vw_block_crop(input, vw_voxels_awaited(slab, staged));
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

static vw_status upload_block(gpu_backend *self, vw_ring *ring, const vw_block *to,
                              const vw_block *from, vw_error *err)
{
    const vw_slices slices = slices_for(ring, to);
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

static vw_status upload_aux_inputs(gpu_backend *self, vw_ring *ring, const vw_tile *tile,
                                   const vw_staging *staged, vw_error *err)
{
    bool moved = false; /* an auxiliary input of another size moves those after it */
    for (int i = 0; i < VW_AUX_COUNT; i++) {
        const vw_block *to = &staged->aux_inputs[i];
        moved |= memcmp(&to->box, &self->aux_held[i], sizeof to->box) != 0;
        self->aux_held[i] = to->box;
        if (moved && !self->resident.aux_inputs[i] && vw_box_count(&to->box) > 0)
            VW_TRY(upload_block(self, ring, to, &tile->aux_inputs[i], err));
    }
    return VW_OK;
}

static vw_status download_slab(gpu_backend *self, vw_ring *ring, const vw_block *to,
                               const vw_block *slab, vw_error *err)
{
    VW_TRY(vw_queue_order(self->gpu->driver, self->queue, self->workspace->download_queue, err));
    const vw_slices slices = slices_for(ring, slab);
    for (int64_t i = 0; i < slices.count; i++) {
        const vw_box box = vw_slice(&slices, i);
        const vw_block on_host = vw_block_crop(to, &box), on_device = vw_block_crop(slab, &box);
        VW_TRY(vw_ring_download(ring, &on_host.view, &on_device.view, err));
    }
    return VW_OK;
}

static vw_status run_slabs(gpu_backend *self, vw_ring *ring, const vw_tile *tile,
                           const vw_staging *staged, vw_error *err)
{
    const vw_team *team = &self->base.team;
    if (staged->slot_bytes) /* earlier kernels may still be reading the scratch */
        VW_TRY(vw_queue_order(self->gpu->driver, self->queue, self->workspace->upload_queue, err));
    VW_TRY(upload_aux_inputs(self, ring, tile, staged, err));
    if (staged->uploads_points)
        VW_TRY(upload_block(self, ring, &staged->points, &tile->points, err));
    int64_t sent = 0;
    for (int64_t i = 0; i < staged->slabs.count; i++) {
        const vw_tile slab = vw_slab_of(tile, staged, i);
        if (i > 0 && team->progress &&
            !team->progress(team->progress_context, (double)i / (double)staged->slabs.count))
            return vw_fail(err, VW_ECANCELLED, "cancelled");
        if (staged->uploads && !slab.need.nothing)
            VW_TRY(upload_for(self, ring, &slab, staged, &sent, err));
        VW_TRY(vw_slab_expand(&slab, staged, &(vw_footprint){0}, launch_stage, self, err));
        if (staged->downloads)
            VW_TRY(download_slab(self, ring, &tile->output, &slab.output, err));
    }
    return VW_OK;
}

static vw_status wait_if_asked(const gpu_backend *self, vw_error *err)
{
    return self->resident.wait ? self->gpu->driver->synchronize(self->queue, err) : VW_OK;
}

static vw_status run_tile(vw_backend *backend, const vw_tile *tile, const vw_footprint *needed,
                          vw_outcome *outcome, vw_error *err)
{
    gpu_backend *self = (gpu_backend *)backend;
    const char *need = workspace_need(self, tile, needed);
    if (need) {
        VW_TRY(claim_workspace(self, need, err));
    } else if (tile == self->measured) {
        VW_TRY(start_kernel(self, &self->only_launch, err));
        return wait_if_asked(self, err);
    }
    vw_workspace *workspace = self->workspace;
    /* Such scratch is left from a higher cap, or is more than a crowded device could back. */
    if (workspace->scratch_bytes > backend->device_limit)
        vw_workspace_drop_scratch(workspace);
    if (needed->stage_bytes > workspace->scratch_bytes)
        memset(self->aux_held, 0, sizeof self->aux_held);
    VW_TRY(vw_workspace_reserve(workspace, needed->stage_bytes, needed->host_bytes, err));
    const vw_staging staged = vw_staging_of(&self->resident, tile, workspace->scratch);
    vw_ring ring = {workspace, staged.slot_bytes, backend->team.threads, .next = 0};
    vw_textures *sampler_textures = tile->sampler_state ? tile->sampler_state->textures : NULL;
    self->textures = self->sampler_to_fill ? &self->sampler_to_fill->textures
                     : tile->sampler_state ? &sampler_textures
                                           : &workspace->textures;
    self->ticket = vw_tile_may_need_mask(tile) ? ++workspace->last_ticket : 0;
    const vw_status status = run_slabs(self, &ring, tile, &staged, err);
    const vw_status synchronized = vw_ring_synchronize(&ring, status ? NULL : err);
    if (status || synchronized) {
        vw_workspace_synchronize(workspace);
        memset(self->aux_held, 0, sizeof self->aux_held);
        return status ? status : synchronized;
    }
    if (!self->ticket)
        return wait_if_asked(self, err);
    const void *readback;
    VW_TRY(vw_workspace_read_back(workspace, self->queue, VW_FLAG_COUNT * sizeof self->ticket,
                                  &readback, err));
    const uint64_t *flag = readback;
    *outcome = flag[VW_FLAG_NEEDS_MASK] == self->ticket      ? VW_NEEDS_MASK
               : flag[VW_FLAG_WRONG_AT_GAPS] == self->ticket ? VW_WRONG_AT_GAPS
                                                             : VW_COMPLETE;
    return VW_OK;
}

static void list_gaps(const vw_launch *launch, const vw_scanned *found, int64_t pieces,
                      vw_gaps *gaps)
{
    gaps->count = 0;
    for (int64_t i = 0; i < pieces; i++) {
        if (found[i].last_gap[VW_X] < found[i].first_gap[VW_X])
            continue;
        vw_box *box = &gaps->box[gaps->count++];
        *box = (vw_box){.size[VW_FRAME] = launch->arguments.frames};
        int64_t rest = i;
        for (int a = 0; a < 3; rest /= launch->arguments.pieces[a++]) {
            box->start[a] = rest % launch->arguments.pieces[a] * launch->arguments.piece[a] +
                            found[i].first_gap[a];
            box->size[a] = found[i].last_gap[a] - found[i].first_gap[a] + 1;
        }
    }
    gaps->are_few = gaps->count <= vw_few_gaps(pieces);
}

static vw_status run_scan(vw_backend *backend, const vw_stage *scan, vw_limits *range,
                          vw_gaps *gaps, vw_error *err)
{
    _Static_assert(VW_MAX_SCANNED_PIECES <= VW_MOST_GAPS, "each piece may have a gap");
    gpu_backend *self = (gpu_backend *)backend;
    VW_TRY(claim_workspace(
        self, gaps ? "reads back where data is missing" : "reads back the range of its input",
        err));
    vw_launch launch;
    vw_launch_plan_scan(scan, &launch);
    VW_TRY(start_kernel(self, &launch, err));
    const int64_t pieces = launch.groups[VW_X] * launch.groups[VW_Y] * launch.groups[VW_Z];
    const void *readback;
    VW_TRY(vw_workspace_read_back(self->workspace, self->queue,
                                  pieces * (int64_t)sizeof(vw_scanned), &readback, err));
    const vw_scanned *found = readback;
    *range = (vw_limits){INFINITY, -INFINITY};
    for (int64_t i = 0; i < pieces; i++) {
        range->least = fmin(range->least, vw_decode(found[i].least, scan->real));
        range->greatest = fmax(range->greatest, vw_decode(found[i].greatest, scan->real));
    }
    if (gaps)
        list_gaps(&launch, found, pieces, gaps);
    return VW_OK;
}

static vw_status reserve_sampler(vw_backend *backend, int64_t bytes,
                                 vw_sampler_state *sampler_state, vw_error *err)
{
    gpu_backend *self = (gpu_backend *)backend;
    self->sampler_to_fill = sampler_state;
    sampler_state->gpu = self->gpu;
    return bytes ? self->gpu->driver->alloc(&self->gpu->context, bytes, &sampler_state->memory, err)
                 : VW_OK;
}

/* Every call that used the sampler's textures left an event in a workspace, so those are waited
 * for. Both drivers let queued work finish before they free memory. */
void vw_gpu_release_sampler(vw_sampler_state *sampler_state)
{
    vw_gpu *gpu = sampler_state->gpu;
    if (vw_gpu_check_fork(NULL) != VW_OK || gpu->driver->enter(&gpu->context, NULL) != VW_OK)
        return;
    vw_workspaces_wait(gpu);
    if (sampler_state->memory)
        gpu->driver->release(sampler_state->memory);
    vw_textures_free(sampler_state->textures, gpu);
    sampler_state->textures = NULL;
    gpu->driver->leave();
}

/* Lists the caller's buffers on the GPU, with the output last if it is asked for. */
static int list_resident(const gpu_backend *self, bool with_output, const vw_buffer **buffers)
{
    const vw_resident *resident = &self->resident;
    const vw_buffer *own[] = {resident->points, resident->input,
                              with_output ? resident->output : NULL};
    int count = 0;
    for (int i = 0; i < VW_AUX_COUNT + VW_COUNT(own); i++) {
        buffers[count] = i < VW_AUX_COUNT ? resident->aux_inputs[i] : own[i - VW_AUX_COUNT];
        count += buffers[count] != NULL;
    }
    return count;
}

static void close_gpu(vw_backend *backend)
{
    gpu_backend *self = (gpu_backend *)backend;
    if (self->workspace && !self->is_capturing) {
        /* The inputs' queues wait for ours, so that the caller may reuse or free them in queue
         * order. */
        const vw_buffer *read[VW_AUX_COUNT + 3];
        const int count = list_resident(self, false, read);
        for (int i = 0; i < count; i++)
            if (vw_queue_order(self->gpu->driver, self->queue, read[i]->queue, NULL) != VW_OK)
                self->gpu->driver->synchronize(self->queue, NULL);
        if (self->has_claimed)
            vw_workspace_give_back(self->workspace, self->queue);
        else
            vw_workspace_give_back_unused(self->workspace);
    }
    self->gpu->driver->leave();
    free(self);
}

/* Looks at each of the buffers' queues, before any call that would spoil a capture. */
static vw_status check_capture(gpu_backend *self, const vw_buffer **buffers, int count,
                               vw_error *err)
{
    bool in_one_queue = true;
    for (int i = 0; i < count; i++) {
        const bool is_another = i > 0 && buffers[i]->queue != buffers[0]->queue;
        if ((i == 0 || is_another) && !self->is_capturing)
            VW_TRY(self->gpu->driver->is_capturing(buffers[i]->queue, &self->is_capturing, err));
        in_one_queue &= !is_another;
    }
    if (self->is_capturing && self->resident.wait)
        return refuse_capture("waits for the GPU", err);
    if (self->is_capturing && !in_one_queue)
        return refuse_capture("has buffers on different streams", err);
    return VW_OK;
}

static vw_status join_queues(gpu_backend *self, vw_error *err)
{
    const vw_buffer *buffers[VW_AUX_COUNT + 3];
    const int count = list_resident(self, true, buffers);
    VW_TRY(check_capture(self, buffers, count, err));
    if (self->is_capturing)
        self->workspace = &self->empty;
    else
        VW_TRY(vw_workspace_take(self->gpu, &self->workspace, err));
    self->queue = count ? buffers[count - 1]->queue : self->workspace->compute_queue;
    for (int i = 0; i < count; i++)
        VW_TRY(vw_queue_order(self->gpu->driver, buffers[i]->queue, self->queue, err));
    return VW_OK;
}

vw_status vw_gpu_open(vw_gpu *gpu, const vw_resident *resident, vw_backend **backend, vw_error *err)
{
    static const vw_backend_methods methods = {footprint, run_tile, run_scan, reserve_sampler,
                                               close_gpu};
    const vw_gpu_info *info = gpu->context.info;
    VW_TRY(vw_gpu_check_fork(err));
    VW_TRY(gpu->driver->enter(&gpu->context, err));
    gpu_backend *self = malloc(sizeof *self);
    if (!self) {
        gpu->driver->leave();
        return vw_fail(err, VW_ENOMEM, "there is no memory for a run");
    }
    *self = (gpu_backend){.base = {.methods = &methods,
                                   .device_limit = info->largest_buffer,
                                   .launch_voxels = 2e6 * vw_gpu_speed(info, VW_FLOAT32),
                                   .has_driver = true},
                          .gpu = gpu,
                          .resident = *resident,
                          .empty = {.gpu = gpu}};
    memcpy(self->base.id, gpu->id, sizeof gpu->id);
    memcpy(self->base.name, info->name, sizeof info->name);
    const vw_status status = join_queues(self, err);
    if (status == VW_OK)
        *backend = &self->base;
    else
        close_gpu(&self->base);
    return status;
}
