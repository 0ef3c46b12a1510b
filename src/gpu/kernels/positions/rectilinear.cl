/* The displacements that take positions on an even grid to the indices of a rectilinear one. */
#include "gpu/kernels/positions/located.h"
#include "gpu/kernels/positions/place.h"

VW_KERNEL
{
    const vw_arguments *job = &arguments;
    vw_index voxel[3], frame;
    if (!vw_find_voxel(job, voxel, &frame))
        return;
    vw_coordinate added[3];
    vw_load_point(job, points, voxel, added);
    const vw_target_pointer to = target + job->target.offset + vw_voxel_offset(&job->target, voxel);
    VW_UNROLL
    for (int a = 0; a < 3; a++) {
        if (a >= job->components)
            break;
        const double even = vw_index_of(&job->map, vw_mapped_position(job, a, voxel)) + added[a];
        to[a * job->target.stride[VW_COMPONENT]] = vw_double_bits(vw_displacement_to_index(
            vw_axes_of(job, axes_table), a, (vw_index)job->window[a].length, even));
    }
}
