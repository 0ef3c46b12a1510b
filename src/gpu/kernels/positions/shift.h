/* What a point or a displacement adds to a position, in the type that vw_coordinate is. */
#ifndef VW_GPU_KERNELS_POSITIONS_SHIFT_H
#define VW_GPU_KERNELS_POSITIONS_SHIFT_H

#include "gpu/kernels/common/access.h"

/* One component of a point, or of a displacement after the matrix. */
typedef vw_coordinate vw_component;

VW_FN vw_coordinate vw_load_coordinate(const vw_arguments *job, vw_points_pointer points,
                                       const vw_index voxel[3], int axis)
{
#if VW_POINTS_TYPE == VW_FLOAT64
    return vw_double_from_bits(vw_load_component(job, points, voxel, axis));
#else
    return vw_float_from_bits(vw_load_component(job, points, voxel, axis));
#endif
}

VW_FN void vw_load_point(const vw_arguments *job, vw_points_pointer points, const vw_index voxel[3],
                         vw_coordinate added[3])
{
    VW_UNROLL
    for (int a = 0; a < 3; a++)
        added[a] = a < VW_POINT_AXES ? vw_load_coordinate(job, points, voxel, a) : 0;
#if VW_DISPLACEMENTS
    const vw_coordinate x = added[0], y = added[1], z = added[2];
    VW_UNROLL
    for (int a = 0; a < VW_POINT_AXES; a++) {
        const vw_coordinate row[3] = {vw_double_from_bits(job->linear[a][0]),
                                      vw_double_from_bits(job->linear[a][1]),
                                      vw_double_from_bits(job->linear[a][2])};
        added[a] = vw_dot(row, x, y, z);
    }
#endif
}

VW_FN vw_coordinate vw_rough_shift(const vw_arguments *job, const vw_coordinate added[3], int axis)
{
    return added[axis];
}

VW_FN bool vw_near_shift(const vw_arguments *job, const vw_coordinate added[3], vw_i64 shift[3])
{
    bool all_near = true;
    VW_UNROLL
    for (int a = 0; a < VW_POINT_AXES; a++) {
        const bool near = vw_is_near(&job->window[a], added[a]);
        shift[a] = vw_fixed_point(near ? added[a] : 0, vw_bits(job));
        all_near &= near;
    }
    return all_near;
}

VW_FN bool vw_any_shift(const vw_arguments *job, const vw_coordinate added[3], vw_i64 shift[3])
{
    bool finite = true;
    VW_UNROLL
    for (int a = 0; a < VW_POINT_AXES; a++) {
        finite &= isfinite(added[a]) != 0;
        shift[a] = vw_fixed_point(vw_brought_near(&job->window[a], added[a]), vw_bits(job));
    }
    return finite;
}

#endif
