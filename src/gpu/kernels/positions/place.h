/* Where a voxel lies: by the map, at its point, or by the map and its displacement. */
#ifndef VW_GPU_KERNELS_POSITIONS_PLACE_H
#define VW_GPU_KERNELS_POSITIONS_PLACE_H

#include "gpu/kernels/common/access.h"

/* Both of these load a voxel's point or displacement, and turn it into a shift in fixed point along
 * each of the VW_POINT_AXES. vw_near_shift is quick, and returns false if the shift is too long for
 * it. vw_any_shift agrees with it, and returns false only for what is not finite. */
#if VW_IN_PAIRS
#include "gpu/kernels/positions/shift_in_pairs.h"
#else
#include "gpu/kernels/positions/shift.h"
#endif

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

/* The least and greatest position along an axis over the piece that starts at `piece`. */
VW_FN void vw_positions_of_piece(const vw_arguments *job, int axis, const vw_index piece[3],
                                 vw_i64 *least, vw_i64 *greatest)
{
    vw_index first[3], last[3];
    VW_UNROLL
    for (int a = 0; a < 3; a++) {
        first[a] = (vw_index)job->start[a] + piece[a];
        last[a] = first[a] + vw_piece_length(job, a, piece) - 1;
    }
    vw_position_range(&job->map, axis, first, last, least, greatest);
}

/* The positions of a row of voxels along one of the input's axes. Stepping through them gives the
 * very bits of vw_position, without its multiplications. */
typedef struct vw_walk {
    vw_i64 position;
    vw_u32 tail;
} vw_walk;

VW_FN vw_walk vw_walk_from(const vw_position_map *map, int axis, const vw_index index[3], int along)
{
    const vw_walk walk = {vw_position(map, axis, index[VW_X], index[VW_Y], index[VW_Z]),
                          (vw_u32)index[along] * (vw_u32)map->step[axis][along].tail};
    return walk;
}

VW_FN void vw_walk_on(vw_walk *walk, vw_step step, vw_u32 voxels)
{
    const vw_u64 tails = (vw_u64)(vw_u32)step.tail * voxels;
    const vw_u64 tail = (vw_u64)walk->tail + (vw_u32)tails;
    walk->tail = (vw_u32)tail;
    walk->position = (vw_i64)((vw_u64)walk->position +
                              ((vw_u64)step.head * voxels + (tails >> 32)) + (tail >> 32));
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
                         const vw_component added[3], vw_i64 position[3])
{
    vw_i64 shift[3] = {0};
    const bool finite = vw_any_shift(job, added, shift);
    VW_UNROLL
    for (int a = 0; a < 3; a++)
        position[a] = vw_mapped_position(job, a, voxel) + shift[a];
    return finite;
}

/* As vw_place_with, for the voxel's own point or displacement. */
VW_FN bool vw_place_voxel(const vw_arguments *job, vw_points_pointer points,
                          const vw_index voxel[3], vw_i64 position[3])
{
    vw_component added[3];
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
