/* The launches that a stage takes on a GPU. */
#ifndef VW_GPU_LAUNCH_EXPAND_H
#define VW_GPU_LAUNCH_EXPAND_H

#include "plan/warps.h"

/* Hands `take` stages that are one launch each. Where there are several, they pass values through
 * `scratch`, whose offset is left where the part in use ends. */
vw_status vw_gpu_expand(const vw_stage *stage, vw_scratch *scratch, vw_stage_fn take, void *context,
                        vw_error *err);

#endif
