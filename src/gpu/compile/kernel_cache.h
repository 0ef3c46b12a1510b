/* Compiled kernels. They stay loaded until the process ends, and are saved for later runs in
 * $VOXWARP_CACHE, else $XDG_CACHE_HOME/voxwarp, else ~/.cache/voxwarp. A folder that is missing,
 * damaged, read-only or not private is ignored. */
#ifndef VW_GPU_COMPILE_KERNEL_CACHE_H
#define VW_GPU_COMPILE_KERNEL_CACHE_H

#include "gpu/drivers/registry.h"

/* Finds a kernel in memory or on disk, or compiles it. Adds the time that takes to `seconds`. */
vw_status vw_gpu_kernel(vw_gpu *gpu, const vw_variant *variant, void **kernel, double *seconds,
                        vw_error *err);

typedef struct vw_cache_key {
    char name[33];
} vw_cache_key;

vw_cache_key vw_cache_key_of(const vw_gpu_info *device, const char *source);
bool vw_cache_read(const vw_cache_key *key, vw_binary *binary);
void vw_cache_write(const vw_cache_key *key, const vw_binary *binary);

#endif
