/* Where a voxel lies: by the map, at its point, or by the map and its displacement. */
#ifndef VW_GPU_KERNELS_POSITIONS_PLACE_H
#define VW_GPU_KERNELS_POSITIONS_PLACE_H

#include "gpu/kernels/common/access.h"

VW_FN bool vw_falls_outside(const vw_arguments *job, int axis, vw_i64 position)
{
    return vw_is_outside(&job->window[axis], position, position);
}

VW_FN vw_i64 vw_repeated(const vw_arguments *job, int axis, vw_i64 position)
{
    return VW_REPEATS ? vw_repeat(&job->window[axis], position) : position;
}

VW_FN bool vw_any_outside(const vw_arguments *job, const vw_i64 position[3])
{
    return vw_falls_outside(job, VW_X, position[VW_X]) ||
           vw_falls_outside(job, VW_Y, position[VW_Y]) ||
           vw_falls_outside(job, VW_Z, position[VW_Z]);
}

/* In an aligned job, the position along one axis of the target's voxel. */
VW_FN vw_i64 vw_aligned_position(const vw_arguments *job, int axis, vw_index voxel)
{
    return vw_repeated(job, axis,
                       job->map.origin[axis] + vw_advance(job->map.step[axis][axis],
                                                          (vw_index)job->start[axis] + voxel));
}

VW_FN vw_coordinate vw_load_coordinate(vw_points_pointer coordinate)
{
    /* Scattered points need all the cache for the source. */
    const vw_points_bits bits = VW_DISPLACEMENTS ? *coordinate : VW_LOAD_ONCE(coordinate);
#if VW_POINTS_TYPE == VW_FLOAT64
    return vw_double_from_bits(bits);
#else
    return vw_float_from_bits(bits);
#endif
}

/* What the voxel's point or displacement adds along each axis. */
VW_FN void vw_load_point(const vw_arguments *job, vw_points_pointer points, const vw_index voxel[3],
                         vw_coordinate added[3])
{
    const vw_points_pointer first =
        points + job->points.offset + vw_voxel_offset(&job->points, voxel);
    VW_UNROLL
    for (int a = 0; a < 3; a++)
        added[a] = a < VW_POINT_AXES
                       ? vw_load_coordinate(first + a * job->points.stride[VW_COMPONENT])
                       : 0;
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

VW_FN vw_i64 vw_mapped_position(const vw_arguments *job, int axis, const vw_index voxel[3])
{
    if (VW_POINTS_TYPE && !VW_DISPLACEMENTS)
        return job->map.origin[axis];
    return vw_position(&job->map, axis, (vw_index)job->start[VW_X] + voxel[VW_X],
                       (vw_index)job->start[VW_Y] + voxel[VW_Y],
                       (vw_index)job->start[VW_Z] + voxel[VW_Z]);
}

/* Adds a point or displacement to the mapped position. Returns false if it is not finite. */
VW_FN bool vw_place_with(const vw_arguments *job, const vw_index voxel[3],
                         const vw_coordinate added[3], vw_i64 position[3])
{
    bool finite = true;
    VW_UNROLL
    for (int a = 0; a < 3; a++) {
        position[a] = vw_mapped_position(job, a, voxel);
        if (a < VW_POINT_AXES) {
            finite &= isfinite(added[a]) != 0;
            position[a] += vw_fixed_point(vw_brought_near(&job->window[a], added[a]), vw_bits(job));
        }
    }
    return finite;
}

/* As vw_place_with, for the voxel's own point or displacement. */
VW_FN bool vw_place_voxel(const vw_arguments *job, vw_points_pointer points,
                          const vw_index voxel[3], vw_i64 position[3])
{
    vw_coordinate added[3];
    vw_load_point(job, points, voxel, added);
    return vw_place_with(job, voxel, added, position);
}

/* As vw_place_voxel, but also returns false for a voxel that is outside. */
VW_FN bool vw_place_inside(const vw_arguments *job, vw_points_pointer points,
                           const vw_index voxel[3], vw_i64 position[3])
{
    return vw_place_voxel(job, points, voxel, position) && !vw_any_outside(job, position);
}

/* The layers that share a thread's position: each component of a few frames. */
VW_FN vw_index vw_layers(const vw_arguments *job)
{
    return VW_COMPONENTS ? (vw_index)(job->components * job->frames_in_turn) : 1;
}

VW_FN vw_i64 vw_offset_of_layer(const vw_arguments *job, const vw_strides *layout,
                                vw_index first_frame, vw_index layer)
{
    const vw_index frame = layer / vw_components(job);
    return vw_layer_offset(layout, first_frame + frame, layer - frame * vw_components(job));
}

#endif
