/* Compiled kernels, kept between runs in $VOXWARP_CACHE, else $XDG_CACHE_HOME/voxwarp, else
 * ~/.cache/voxwarp. A cache that is missing, damaged, read-only or not private is passed over. */
#ifndef VW_GPU_COMPILE_DISK_CACHE_H
#define VW_GPU_COMPILE_DISK_CACHE_H

#include "gpu/drivers/driver.h"

typedef struct vw_cache_key {
    char name[33];
} vw_cache_key;

vw_cache_key vw_cache_key_of(const vw_gpu_info *device, const char *source);
bool vw_cache_read(const vw_cache_key *key, vw_binary *binary);
void vw_cache_write(const vw_cache_key *key, const vw_binary *binary);

#endif
