/* The GPUs that this process has started. They live until it ends. */
#ifndef VW_GPU_DRIVERS_REGISTRY_H
#define VW_GPU_DRIVERS_REGISTRY_H

#include "gpu/drivers/driver.h"

#include <pthread.h>

typedef struct vw_gpu {
    const vw_driver *driver;
    int index; /* in the driver's list */
    vw_context context;
    bool adopted; /* the context is a caller's */
    char id[32];  /* as vw_run_options.device takes it */

    pthread_mutex_t lock; /* guards the two lists */
    struct vw_loaded_kernel *kernels;
    struct vw_workspace *workspaces;
    struct vw_gpu *next;
} vw_gpu;

/* Fails if a driver was loaded before a fork, after which nothing may call it. */
vw_status vw_gpu_check_fork(vw_error *err);

/* Loads the driver, the first time. Fails if it has no device, or was loaded before a fork. */
vw_status vw_gpu_list_of(const vw_driver *driver, const vw_gpu_list **list, vw_error *err);

vw_status vw_gpu_start(const vw_driver *driver, int index, vw_gpu **gpu, vw_error *err);

/* The GPU that holds a caller's buffer, of which `view` is the part in use. */
vw_status vw_gpu_of_buffer(const vw_buffer *buffer, const vw_view *view, vw_gpu **gpu,
                           vw_error *err);

/* The GPU started last, from which `next` leads to the others. NULL if none is usable. */
vw_gpu *vw_gpu_started(void);

#endif
