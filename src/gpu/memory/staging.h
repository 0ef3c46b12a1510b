/* Where a tile lies on a GPU, and how it is cut into slabs and launches. */
#ifndef VW_GPU_MEMORY_STAGING_H
#define VW_GPU_MEMORY_STAGING_H

#include "core/slices.h"
#include "gpu/backend.h"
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

#endif
