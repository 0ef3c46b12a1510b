/* The back end for CUDA and OpenCL. */
#ifndef VW_GPU_GPU_H
#define VW_GPU_GPU_H

#include "gpu/registry.h"
#include "plan/backend.h"
#include "plan/sides.h"

/* The caller's buffers that are on the GPU. The others are NULL. */
typedef struct vw_resident {
    const vw_buffer *input, *points, *output, *sides[VW_SIDE_COUNT];
    bool wait; /* each tile is to be complete when it is handed back */
} vw_resident;

vw_status vw_gpu_open(vw_gpu *gpu, const vw_resident *resident, vw_backend **backend,
                      vw_error *err);

void vw_gpu_release_kept(vw_kept *kept);

#endif
