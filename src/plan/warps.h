/* Sampling through warps. Displacements are made for a small box of the output at a time, by
 * sampling the fields like any image, and serve all of that box's frames and components. */
#ifndef VW_PLAN_WARPS_H
#define VW_PLAN_WARPS_H

#include "plan/stages.h"

/* Runs, or measures, a stage that is not warped. */
typedef vw_status (*vw_stage_fn)(void *context, const vw_stage *stage, vw_error *err);

/* Hands `take` the plain stages that make up a warped one. */
vw_status vw_warped_expand(const vw_stage *stage, vw_scratch scratch, vw_stage_fn take,
                           void *context, vw_error *err);

/* The most scratch memory that vw_warped_expand takes for a box of that size in the tile. */
int64_t vw_warped_bytes(const vw_tile *tile, const int64_t size[3]);

/* Whether the only field has a vector on each of the tile's voxels, and so is read in place. */
bool vw_field_is_displacements(const vw_tile *tile);

#endif
