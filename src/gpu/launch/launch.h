/* From a stage to the launch of a kernel: which variant, in what shape, with which arguments. */
#ifndef VW_GPU_LAUNCH_LAUNCH_H
#define VW_GPU_LAUNCH_LAUNCH_H

#include "gpu/compile/variant.h"
#include "gpu/kernels/common/arguments.h"
#include "plan/warps.h"

typedef struct vw_launch {
    vw_variant variant;
    vw_arguments arguments;
    void *source, *target, *points, *table; /* the device's buffers */
    int64_t groups[3];
} vw_launch;

/* Hands `take` stages that are one launch each. Where there are several, they pass values through
 * `scratch`, whose offset is left where the part in use ends. */
vw_status vw_gpu_expand(const vw_stage *stage, vw_scratch *scratch, vw_stage_fn take, void *context,
                        vw_error *err);

/* Plans a stage that has been through vw_gpu_expand. `shared_bytes` is the shared memory that the
 * device gives a group. */
void vw_launch_plan(const vw_stage *stage, int64_t shared_bytes, vw_launch *launch);

/* Plans a scan, each of whose groups leaves a vw_scanned in the readback. */
void vw_launch_plan_scan(const vw_stage *scan, vw_launch *launch);

/* Whether the launch has no more groups than every device takes. */
bool vw_launch_fits(const vw_launch *launch);

/* About how many taps the launch of a stage weighs. */
double vw_taps_of_launch(const vw_stage *stage);

static inline int vw_launch_threads(const vw_launch *launch)
{
    const int *threads = launch->variant.threads;
    return (int)vw_max(launch->variant.layer_threads, 1) * threads[VW_X] * threads[VW_Y] *
           threads[VW_Z];
}

#endif
