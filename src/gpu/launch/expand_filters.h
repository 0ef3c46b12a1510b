/* vw_gpu_expand for the filters that may take several launches. */
#ifndef VW_GPU_LAUNCH_EXPAND_FILTERS_H
#define VW_GPU_LAUNCH_EXPAND_FILTERS_H

#include "plan/warps.h"

vw_status vw_gpu_expand_gaussian(const vw_stage *stage, vw_scratch *scratch, vw_stage_fn take,
                                 void *context, vw_error *err);
vw_status vw_gpu_expand_mean(const vw_stage *stage, vw_scratch *scratch, vw_stage_fn take,
                             void *context, vw_error *err);

#endif
