/* Adds one warp's shifts, through a matrix, to the next warp's. */
#include "gpu/kernels/place.h"

VW_KERNEL
{
    const vw_arguments *job = &arguments;
    vw_index voxel[3], frame;
    if (!vw_find_voxel(job, voxel, &frame))
        return;
    vw_coordinate carried[3];
    vw_load_point(job, points, voxel, carried);
    VW_UNROLL
    for (int c = 0; c < VW_POINT_AXES; c++) {
        const vw_target_pointer shift =
            target + vw_layer_offset(&job->target, 0, c) + vw_voxel_offset(&job->target, voxel);
        *shift = vw_result(job, vw_decode(*shift, VW_TARGET_TYPE) + (vw_real)carried[c]);
    }
}
