/* The pass over the input that some jobs need first. */
#ifndef VW_RUN_VALUE_RANGE_H
#define VW_RUN_VALUE_RANGE_H

#include "run/run.h"

/* Whether the run must clip to a range that it has yet to find. */
bool vw_run_lacks_range(const vw_run *run);

/* Whether any call of a sampler with this plan may need the range, whatever its output's type. */
bool vw_sampler_needs_range(const vw_plan *plan);

/* Widens `range` to hold the valid values of some input. */
vw_status vw_run_find_range(vw_run *run, vw_input input, vw_limits *range, vw_error *err);

/* The tile that stands for any part of the output made from this input, once that is cropped. */
vw_status vw_run_whole_tile(vw_run *run, vw_input input, vw_tile *tile, vw_error *err);

#endif
