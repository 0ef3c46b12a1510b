/* Preparing a sampler's input, once. */
#ifndef VW_RUN_SAMPLER_STATE_H
#define VW_RUN_SAMPLER_STATE_H

#include "plan/tile.h"

/* Fills a zeroed `state`, on the device that the options choose. Release it after a failure too. */
vw_status vw_run_prepare_sampler(const vw_plan *plan, const vw_buffer *input,
                                 const vw_run_options *options, vw_sampler_state *state,
                                 vw_error *err);
void vw_sampler_state_release(vw_sampler_state *state);

#endif
