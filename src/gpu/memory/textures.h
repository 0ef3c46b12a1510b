/* The textures of a sampler, or of a workspace's last tile. */
#ifndef VW_GPU_MEMORY_TEXTURES_H
#define VW_GPU_MEMORY_TEXTURES_H

#include "gpu/drivers/registry.h"

typedef struct vw_textures {
    int64_t count;
    vw_texture texture[];
} vw_textures;

/* The shape of the texture for a VW_STAGE_BIND that has been through vw_gpu_expand. */
vw_texture_shape vw_texture_shape_of(const vw_stage *bind);

/* Carries out such a stage. The list, which may be NULL, grows or changes as it must. */
vw_status vw_textures_bind(vw_textures **list, vw_gpu *gpu, void *queue, const vw_stage *bind,
                           vw_error *err);

/* No queued work may still use them. */
void vw_textures_free(vw_textures *list, const vw_gpu *gpu);

#endif
