/* Stores the indices of points, for jobs that sample them more than once or in another kernel than
 * points.cl. */
#include "gpu/kernels/positions/located.h"
#include "gpu/kernels/positions/place.h"

VW_KERNEL
{
    const vw_arguments *job = &arguments;
    vw_index voxel[3], frame;
    if (!vw_find_voxel(job, voxel, &frame))
        return;
    vw_coordinate point[3];
    vw_load_point(job, points, voxel, point);
    const vw_target_pointer to = target + job->target.offset + vw_voxel_offset(&job->target, voxel);
    VW_UNROLL
    for (int a = 0; a < VW_POINT_AXES; a++) {
        const vw_on_axis found = vw_located(job, axes_table, point, a);
        to[a * job->target.stride[VW_COMPONENT]] = vw_double_bits(found.index);
        if (job->components > VW_POINT_AXES)
            to[(VW_POINT_AXES + a) * job->target.stride[VW_COMPONENT]] =
                vw_double_bits(found.scale);
    }
}
