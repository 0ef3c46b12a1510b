/* The queues and memory that one run needs on a GPU. Allocating and pinning take longer than most
 * jobs, so a finished run leaves its workspace for the next. */
#ifndef VW_GPU_MEMORY_WORKSPACE_H
#define VW_GPU_MEMORY_WORKSPACE_H

#include "gpu/drivers/registry.h"

/* The textures of a sampler, or of a workspace's last tile. */
typedef struct vw_textures {
    int64_t count;
    vw_texture texture[];
} vw_textures;

/* The shape of the texture for a VW_STAGE_BIND that has been through vw_gpu_expand. */
vw_texture_shape vw_texture_shape_of(const vw_stage *bind);

/* Runs a VW_STAGE_BIND. The list, which may be NULL, grows or changes as it must. */
vw_status vw_textures_bind(vw_textures **list, vw_gpu *gpu, void *queue, const vw_stage *bind,
                           vw_error *err);

/* No queued work may still use the textures. */
void vw_textures_free(vw_textures *list, const vw_gpu *gpu);

typedef struct vw_workspace {
    vw_gpu *gpu;
    void *upload_queue, *compute_queue, *download_queue;
    void *last_use; /* an event after which the memory is free again, or NULL */

    void *scratch;
    int64_t scratch_bytes;
    vw_pinned pinned;
    int64_t pinned_bytes;

    vw_textures *textures;

    void *readback; /* what kernels leave for the host: flags, or what a scan found */
    vw_pinned readback_copy;
    uint64_t last_ticket;

    bool is_idle; /* the GPU's lock guards these two, and changes to `last_use` */
    struct vw_workspace *next;
} vw_workspace;

/* The calling thread must have entered the GPU's context for all of these but the last. */
vw_status vw_workspace_take(vw_gpu *gpu, vw_workspace **workspace, vw_error *err);

/* `queue` is the last one that was given work in it. */
void vw_workspace_give_back(vw_workspace *workspace, void *queue);

/* Gives back a workspace in which no work was queued, which needs no event. */
void vw_workspace_give_back_unused(vw_workspace *workspace);

/* Grows the scratch and the pinned memory to at least these sizes. What they held is lost. */
vw_status vw_workspace_reserve(vw_workspace *workspace, int64_t scratch_bytes, int64_t pinned_bytes,
                               vw_error *err);

void vw_workspace_drop_scratch(vw_workspace *workspace);

/* Waits for `queue`, and gives the first bytes of what kernels left for the host. */
vw_status vw_workspace_read_back(vw_workspace *workspace, void *queue, int64_t bytes,
                                 const void **readback, vw_error *err);

/* Makes future work in `later` wait for the work that `earlier` has now. */
vw_status vw_queue_order(const vw_driver *driver, void *earlier, void *later, vw_error *err);

/* Waits for the workspace's queues, since a failure may leave a copy running without an event. */
void vw_workspace_synchronize(const vw_workspace *workspace);

/* Waits for the work of the runs that have ended, if it was in a workspace. */
void vw_workspaces_wait(vw_gpu *gpu);

void vw_workspaces_release(vw_gpu *gpu);

#endif
