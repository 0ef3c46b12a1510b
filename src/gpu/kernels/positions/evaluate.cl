/* The vectors of an inverted field, or of a spline kernel. A thread makes one voxel's. */
#include "gpu/kernels/positions/warp_sample.h"

VW_KERNEL
{
    const vw_arguments *job = &arguments;
    const vw_field_form form = VW_FIELD_FORM;
    vw_index voxel[3], frame;
    if (!vw_find_voxel(job, voxel, &frame))
        return;
    const vw_vec3 vector = vw_sample_at_voxel(job, source, points, voxel, false).vector;
    const vw_target_pointer to = vw_target_voxel(job, target, 0, voxel);
    VW_EACH_AXIS(c)
        if (c < form.axes)
            to[c * job->target.stride[VW_COMPONENT]] =
                VW_IN_PAIRS ? vw_encode_pair(vw_pair_of((float)vector.at[c]))
                            : vw_result(job, vector.at[c]);
}
