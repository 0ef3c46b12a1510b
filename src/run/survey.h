/* The passes over the input, or over a transform's fields, that some jobs need first. */
#ifndef VW_RUN_SURVEY_H
#define VW_RUN_SURVEY_H

#include "run/run.h"

/* Whether the run must clip to a range that it has yet to find. */
bool vw_run_lacks_range(const vw_run *run);

/* Whether any call of a sampler with this plan may need the range, whatever its output's type. */
bool vw_sampler_surveys(const vw_plan *plan);

/* Widens `range` to hold the valid values of some input. */
vw_status vw_run_find_range(vw_run *run, vw_input input, vw_limits *range, vw_error *err);

/* The tile that stands for any part of the output made from this input, once that is cropped. */
vw_status vw_run_survey(vw_run *run, vw_input input, vw_tile *tile, vw_error *err);

/* Finds how far the warps can shift a voxel, so that a part of the output needs only a part of the
 * input. It stops at a field that is on a GPU. A plan that threads share must have been through
 * this already, and is then left as it is. `threads` may be 0. */
vw_status vw_bound_warps(const vw_plan *plan, int threads, vw_error *err);

/* Whether that is likely to cost less than working on all of the input, or to show that the output
 * misses it. */
bool vw_bounding_pays(const vw_plan *plan);

#endif
