/* Where a tile lies on a GPU, how it is cut into slabs, and how those are copied there and back. */
#ifndef VW_GPU_MEMORY_STAGING_H
#define VW_GPU_MEMORY_STAGING_H

#include "core/slices.h"
#include "gpu/backend.h"
#include "gpu/memory/workspace.h"
#include "plan/warps.h"

/* Blocks that are not the caller's own lie in the scratch memory, the auxiliary inputs first. */
typedef struct vw_staging {
    vw_block aux_inputs[VW_AUX_COUNT], input, points, output;
    bool uploads, uploads_points, downloads;
    vw_scratch rest;
    int64_t slot_bytes;
    vw_slices slabs;
} vw_staging;

vw_staging vw_staging_of(const vw_resident *resident, const vw_tile *tile, void *scratch);

/* One slab, as a tile of the device's memory. */
vw_tile vw_slab_of(const vw_tile *tile, const vw_staging *staged, int64_t index);

/* The input that must have gone up before a slab can start. */
const vw_box *vw_voxels_awaited(const vw_tile *slab, const vw_staging *staged);

/* Hands `take` a stage for each of a slab's launches, and leaves in the `stage_bytes` and
 * `sampler_bytes` of `used` the most that they take. */
vw_status vw_slab_expand(const vw_tile *slab, const vw_staging *staged, vw_footprint *used,
                         vw_stage_fn take, void *context, vw_error *err);

static inline int64_t vw_voxel_bytes(const vw_view *view)
{
    return view->size[VW_COMPONENT] * (int64_t)vw_type_size(view->type);
}

/* Copies between the caller's memory and a GPU go through a small ring of pinned slots. While the
 * threads fill or empty one slot, the others are on the bus, in either direction. */
enum { VW_RING_SLOTS = 4 };

typedef struct vw_ring {
    vw_workspace *workspace; /* whose pinned memory holds the slots */
    int64_t slot_bytes;
    int threads;
    int next;
    struct vw_slot {
        void *event;     /* of the copy in flight, or NULL */
        vw_view arrives; /* where a download goes from here; no base for an upload */
        vw_view held;
    } slot[VW_RING_SLOTS];
} vw_ring;

/* The transfers take a packed view of device memory that fits a slot. The caller fills the `pinned`
 * view between the beginning and the end of an upload. */
vw_status vw_ring_begin_upload(vw_ring *ring, const vw_view *to, vw_view *pinned, vw_error *err);
vw_status vw_ring_end_upload(vw_ring *ring, const vw_view *to, vw_error *err);
vw_status vw_ring_download(vw_ring *ring, const vw_view *to, const vw_view *from, vw_error *err);

/* Completes every copy. Call it after a failure too, since copies in flight use the slots. */
vw_status vw_ring_synchronize(vw_ring *ring, vw_error *err);

#endif
