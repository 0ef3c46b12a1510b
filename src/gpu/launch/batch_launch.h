/* From a stage of a job on batches to the launch of a kernel. */
#ifndef VW_GPU_LAUNCH_BATCH_LAUNCH_H
#define VW_GPU_LAUNCH_BATCH_LAUNCH_H

#include "gpu/drivers/driver.h"
#include "plan/batch/stage.h"

/* Chooses the variant, and tells the stage's job how the groups share it. Gives the groups along
 * the launch's first two axes.
 */
void vw_plan_batch_launch(vw_batch_stage *stage, const vw_gpu_info *device, vw_variant *variant,
                          int64_t groups[2]);

/* VW_BATCH_PREFILTER runs the kernel that images have, and is planned by this instead. */
void vw_plan_prefilter_launch(const vw_batch_stage *stage, int64_t shared_bytes, vw_launch *launch);

#endif
