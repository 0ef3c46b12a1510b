/* The last stage of a masked tile. */
#include "gpu/kernels/access.h"
#include "math/prefilter.h"

VW_KERNEL
{
    const vw_arguments *job = &arguments;
    vw_index voxel[3];
    const vw_index frame = vw_find_piece(job, voxel);
    VW_UNROLL
    for (int a = 0; a < 3; a++)
        voxel[a] += vw_thread_along(a);
    const vw_index end = vw_lesser(voxel[VW_Z] + job->piece[VW_Z], (vw_index)job->size[VW_Z]);
    if (voxel[VW_X] >= (vw_index)job->size[VW_X] || voxel[VW_Y] >= (vw_index)job->size[VW_Y])
        return;
    for (; voxel[VW_Z] < end; voxel[VW_Z]++) {
        for (vw_index c = 0; c < (vw_index)job->components; c++) {
            const vw_source_pointer values = source + vw_layer_offset(&job->source, frame, c) +
                                             vw_voxel_offset(&job->source, voxel);
            const vw_real mask = vw_load(values + job->spacing);
            const vw_real result = vw_masked_result(vw_load(values), mask,
                                                    vw_load(values + 2 * job->spacing), VW_PICKS);
            target[vw_layer_offset(&job->target, frame, c) + vw_voxel_offset(&job->target, voxel)] =
                isnan(mask) ? (vw_target_bits)job->outside : vw_result(job, result);
        }
    }
}
