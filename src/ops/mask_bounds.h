/* Where the voxels of a mask lie, as seen from another grid. */
#ifndef VW_OPS_MASK_BOUNDS_H
#define VW_OPS_MASK_BOUNDS_H

#include "core/affine.h"

#include <voxwarp/voxwarp.h>

/* The least and the greatest coordinate along each axis. */
typedef struct vw_bounds {
    double low[3], high[3];
} vw_bounds;

/* The bounds of the centres of the mask's voxels, once `map` has been applied to their indices. A
 * voxel counts if any of its components or frames is neither 0 nor NaN. If none does, `low` is
 * greater than `high`. The mask may lie anywhere, or be a source, and is never held whole. */
vw_status vw_find_mask_bounds(const vw_image *mask, const vw_affine *map, const vw_run_options *run,
                              vw_bounds *bounds, vw_error *err);

#endif
