/* The pass over a transform's fields that some jobs need first. */
#ifndef VW_RUN_DISPLACEMENT_BOUNDS_H
#define VW_RUN_DISPLACEMENT_BOUNDS_H

#include "plan/plan.h"

/* Finds how far the warps can displacement a voxel, so that a part of the output needs only a part
 * of the input. It stops at a field that is on a GPU. A plan that threads share must have been
 * through this already, and is then left as it is. `threads` may be 0. */
vw_status vw_bound_warps(const vw_plan *plan, int threads, vw_error *err);

/* Whether that is likely to cost less than working on all of the input, or to show that the output
 * misses it. */
bool vw_bounding_pays(const vw_plan *plan);

#endif
