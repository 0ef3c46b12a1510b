/* The back end for CUDA and OpenCL. */
#ifndef VW_GPU_GPU_H
#define VW_GPU_GPU_H

#include "gpu/registry.h"
#include "plan/backend.h"

/* `input` and `output` are the caller's buffers where those are on the GPU, and else NULL. */
vw_status vw_gpu_open(vw_gpu *gpu, const vw_buffer *input, const vw_buffer *output,
                      vw_backend **backend, vw_error *err);

#endif
