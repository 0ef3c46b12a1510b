/* Adds one warp's displacements, through a matrix, to the next warp's. */
#include "gpu/kernels/positions/place.h"

VW_KERNEL
{
    const vw_arguments *job = &arguments;
    vw_index voxel[3], frame;
    if (!vw_find_voxel(job, voxel, &frame))
        return;
    vw_component from_previous[3];
    vw_load_point(job, points, voxel, from_previous);
    VW_UNROLL
    for (int c = 0; c < VW_POINT_AXES; c++) {
        const vw_target_pointer displacement =
            target + vw_layer_offset(&job->target, 0, c) + vw_voxel_offset(&job->target, voxel);
#if VW_IN_PAIRS
        *displacement = vw_encode_pair(vw_pair_sum(vw_decode_pair(*displacement, VW_TARGET_TYPE),
                                                   vw_through_matrix(job, from_previous, c)));
#else
        *displacement =
            vw_result(job, vw_decode(*displacement, VW_TARGET_TYPE) + (vw_real)from_previous[c]);
#endif
    }
}
