/* Folding two grids and the transform between them into a plan's map and warps. */
#ifndef VW_OPS_CHAIN_H
#define VW_OPS_CHAIN_H

#include "plan/plan.h"

/* A chain, as far as it has been folded: a point is `world_from_output` of its voxel, plus
 * `world_from_displacement` (a matrix) of its displacement under the warp `displaced_by`, if there
 * is one. */
typedef struct vw_folded {
    vw_affine world_from_output, world_from_displacement;
    const vw_warp *displaced_by;
    /* The chain without its fields, or the matrix that it resembles with them, for antialiasing. */
    vw_affine overall;
} vw_folded;

/* Folds the plan's output grid and the transform (NULL: the identity), and makes the plan's warps,
 * which vw_plan_release frees, after a failure too. */
vw_status vw_fold_chain(vw_plan *plan, const vw_transform *transform, vw_folded *folded,
                        vw_error *err);

/* Sets what the last stage of a field, or a reorientation, needs of the whole chain. */
vw_status vw_describe_chain_end(vw_plan *plan, const vw_folded *folded, vw_error *err);

/* Makes a resampling turn its vectors or tensors as the whole chain does. */
vw_status vw_describe_reorientation(vw_plan *plan, const vw_folded *folded,
                                    const vw_reorientation *given, vw_error *err);

/* The same chain, followed by a linear member. */
vw_folded vw_folded_then(const vw_folded *folded, const vw_affine *member);

/* Makes a plan sample where the chain ends, and raises its spans to the chain's. `grid` is its
 * input's, in the chain's unit. */
vw_status vw_end_chain(vw_plan *plan, const vw_folded *folded, const vw_grid *grid, vw_error *err);

#endif
