/* Running a plan between the caller's own buffers. */
#ifndef VW_RUN_BUFFERS_H
#define VW_RUN_BUFFERS_H

#include "plan/tile.h"

/* vw_plan_run for any plan. `points` is NULL unless the plan takes them. */
vw_status vw_run_whole(const vw_plan *plan, const vw_buffer *input, const vw_buffer *points,
                       const vw_buffer *output, const vw_run_options *options, vw_error *err);

/* Samples from a sampler's prepared input, on the device that holds it. */
vw_status vw_run_sampler(const vw_plan *plan, const vw_sampler_state *sampler_state,
                         const vw_buffer *points, const vw_buffer *output,
                         const vw_run_options *options, vw_error *err);

#endif
