/* The kernels that a GPU has loaded. They stay until the process ends. */
#ifndef VW_GPU_COMPILE_KERNEL_CACHE_H
#define VW_GPU_COMPILE_KERNEL_CACHE_H

#include "gpu/drivers/registry.h"

/* Finds a kernel in memory or on disk, or compiles it. Adds the time that takes to `seconds`. */
vw_status vw_gpu_kernel(vw_gpu *gpu, const vw_variant *variant, void **kernel, double *seconds,
                        vw_error *err);

#endif
