/* Telling the valid voxels from the missing. The stage's points are its mask, if it has one. */
#ifndef VW_GPU_KERNELS_VALID_H
#define VW_GPU_KERNELS_VALID_H

#include "gpu/kernels/access.h"
#include "math/finish.h"

/* The value at one of the target's voxels. Returns false if it is missing. */
VW_FN bool vw_load_valid(const vw_arguments *job, vw_source_pointer source,
                         vw_points_pointer points, const vw_index voxel[3], vw_index frame,
                         vw_index c, vw_real *value)
{
    const vw_source_bits bits =
        source[vw_layer_offset(&job->source, frame, c) + vw_source_offset(job, voxel)];
    *value = vw_decode(bits, VW_SOURCE_TYPE);
    bool valid = vw_is_finite(*value) &&
                 !(job->has_nodata && vw_same_value(bits, job->nodata, VW_SOURCE_TYPE));
    if (VW_POINTS_TYPE)
        valid &= !vw_same_value(
            points[vw_layer_offset(&job->points, frame, c) + vw_voxel_offset(&job->points, voxel)],
            0, VW_POINTS_TYPE);
    return valid;
}

#endif
