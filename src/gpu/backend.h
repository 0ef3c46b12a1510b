/* The back end for CUDA and OpenCL. */
#ifndef VW_GPU_BACKEND_H
#define VW_GPU_BACKEND_H

#include "gpu/drivers/registry.h"
#include "plan/aux_inputs.h"
#include "plan/backend.h"

/* The caller's buffers that are on the GPU. The others are NULL. */
typedef struct vw_resident {
    const vw_buffer *input, *points, *output, *aux_inputs[VW_AUX_COUNT];
    bool wait; /* run_tile returns only once the tile is complete */
} vw_resident;

vw_status vw_gpu_open(vw_gpu *gpu, const vw_resident *resident, vw_backend **backend,
                      vw_error *err);

void vw_gpu_release_sampler(vw_sampler_state *sampler_state);

#endif
