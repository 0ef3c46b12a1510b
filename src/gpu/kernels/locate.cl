/* From world points, or coordinates on a rectilinear grid, to indices. */
#include "gpu/kernels/place.h"
#include "math/axis.h"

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
        vw_on_axis found = {0, 0};
        if (job->coordinates == VW_ON_AXES) {
            found = vw_find_on_axis((VW_GLOBAL const double *)source + job->source.offset, a,
                                    (vw_index)job->window[a].length, point[a], job->fraction[a]);
        } else {
            VW_UNROLL
            for (int c = 0; c < VW_POINT_AXES; c++)
                found.index = fma(vw_double_from_bits(job->linear[a][c]),
                                  point[c] - vw_double_from_bits(job->linear[3][c]), found.index);
        }
        to[a * job->target.stride[VW_COMPONENT]] = vw_double_bits(found.index);
        if (job->components > VW_POINT_AXES)
            to[(VW_POINT_AXES + a) * job->target.stride[VW_COMPONENT]] =
                vw_double_bits(found.scale);
    }
}
