/* Writes the valid values or their mask, and reports components that cannot share one mask. */
#include "gpu/kernels/common/valid.h"

VW_KERNEL
{
    const vw_arguments *job = &arguments;
    vw_index voxel[3], frame;
    if (!vw_find_voxel(job, voxel, &frame))
        return;
    bool last_valid = false;
    for (vw_index c = 0; c < (vw_index)job->source_components; c++) {
        vw_real value;
        const bool valid = vw_load_valid(job, source, points, voxel, frame, c, &value);
        if (c < (vw_index)job->components)
            target[vw_layer_offset(&job->target, frame, c) + vw_voxel_offset(&job->target, voxel)] =
                vw_result(job, !valid                         ? 0
                               : job->reading == VW_READ_MASK ? 1
                                                              : value);
        else if (valid != last_valid)
            readback[VW_FLAG_NEEDS_MASK] = job->ticket;
        last_valid = valid;
    }
}
