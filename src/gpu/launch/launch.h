/* From a stage to the launch of a kernel: which variant, in what shape, with which arguments. */
#ifndef VW_GPU_LAUNCH_LAUNCH_H
#define VW_GPU_LAUNCH_LAUNCH_H

#include "gpu/compile/variant.h"
#include "gpu/kernels/common/arguments.h"
#include "plan/stages.h"

typedef struct vw_launch {
    vw_variant variant;
    vw_arguments arguments;
    void *source, *target, *points, *table; /* the device's buffers */
    int64_t groups[3];
} vw_launch;

/* Starts a launch with all but its program and shape. */
void vw_launch_describe(const vw_stage *stage, vw_launch *launch);

/* Takes a stage that has been through vw_gpu_expand. `shared_bytes` is the shared memory that the
 * device gives a group. */
void vw_launch_plan(const vw_stage *stage, int64_t shared_bytes, vw_launch *launch);

/* The launch that notes, for each of its groups, the least and greatest value in a part of a
 * range scan.
 */
void vw_launch_plan_range(const vw_stage *scan, vw_launch *launch);

/* Whether it has no more groups than every device takes. */
bool vw_launch_fits(const vw_launch *launch);

static inline int vw_launch_threads(const vw_launch *launch)
{
    const int *threads = launch->variant.threads;
    return threads[VW_X] * threads[VW_Y] * threads[VW_Z];
}

#endif
