/* How every kernel is called, finds its piece of the target, and reads and writes values. */
#ifndef VW_GPU_KERNELS_COMMON_ACCESS_H
#define VW_GPU_KERNELS_COMMON_ACCESS_H

#include "gpu/kernels/common/arguments.h"
#include "gpu/kernels/common/device.h"
#include "math/convert.h"
#include "math/point.h"

typedef unsigned char vw_bytes1;
typedef unsigned short vw_bytes2;
typedef vw_u32 vw_bytes4;
typedef vw_u64 vw_bytes8;
#define VW_BYTES_EXPANDED(size) vw_bytes##size
#define VW_BYTES(size) VW_BYTES_EXPANDED(size)

typedef VW_BYTES(VW_SOURCE_SIZE) vw_source_bits;
typedef VW_BYTES(VW_TARGET_SIZE) vw_target_bits;
typedef VW_GLOBAL const vw_source_bits *vw_source_pointer;
typedef VW_GLOBAL vw_target_bits *vw_target_pointer;

typedef VW_BYTES(VW_POINTS_SIZE) vw_points_bits;
typedef VW_GLOBAL const vw_points_bits *vw_points_pointer;
typedef VW_GLOBAL const vw_u64 *vw_table_pointer; /* of a rectilinear grid */

#if VW_TEXTURE_AXES
#define VW_SOURCE VW_TEXTURE
#else
#define VW_SOURCE VW_GLOBAL const vw_source_bits *VW_RESTRICT
#endif

#define VW_KERNEL                                                                                \
    VW_ENTRY vw_main(VW_SOURCE source, VW_GLOBAL vw_target_bits *VW_RESTRICT target,             \
                     VW_GLOBAL const vw_points_bits *VW_RESTRICT points,                         \
                     VW_GLOBAL const vw_u64 *VW_RESTRICT axes_table, VW_GLOBAL vw_u64 *readback, \
                     const vw_arguments arguments)

#define VW_IS_NEAREST (VW_TAPS_X * VW_TAPS_Y * VW_TAPS_Z == 1)

VW_FN int vw_taps(int axis)
{
    return axis == VW_X ? VW_TAPS_X : axis == VW_Y ? VW_TAPS_Y : VW_TAPS_Z;
}

VW_FN int vw_shape(int axis)
{
    return axis == VW_X ? VW_SHAPE_X : axis == VW_Y ? VW_SHAPE_Y : VW_SHAPE_Z;
}

VW_FN int vw_bits(const vw_arguments *job)
{
    return VW_USUAL_BITS ? VW_SINGLE_BITS : job->map.bits;
}

VW_FN vw_index vw_source_stride(const vw_arguments *job, int axis)
{
    return axis == VW_X && VW_UNIT_STRIDE ? 1 : (vw_index)job->source.stride[axis];
}

VW_FN vw_index vw_components(const vw_arguments *job)
{
    return VW_COMPONENTS ? (vw_index)job->components : 1;
}

/* Where many components are interleaved, neighbouring threads share those of one voxel. */
#define VW_EACH_OWN_LAYER(layer, count) /* NOLINTBEGIN(bugprone-macro-parentheses) */ \
    VW_LOOP for (vw_index layer = VW_THREAD % VW_LAYER_THREADS; layer < (count);      \
                 layer += VW_LAYER_THREADS) /* NOLINTEND(bugprone-macro-parentheses) */

/* vw_source_layer and vw_target_in_layer suit loops that compute many addresses. Kernels that keep
 * a line in registers, or whose taps lie at fixed distances, are faster with plain sums. */
VW_FN vw_source_pointer vw_source_layer(const vw_arguments *job, vw_source_pointer source,
                                        vw_index frame, vw_index component)
{
    const vw_i64 offset = vw_layer_offset(&job->source, frame, component);
    return (vw_source_pointer)((VW_GLOBAL const char *)source + vw_opaque(offset * VW_SOURCE_SIZE));
}

VW_FN vw_target_pointer vw_target_in_layer(const vw_arguments *job, vw_target_pointer target,
                                           vw_index frame, vw_index component,
                                           const vw_index voxel[3])
{
    const vw_i64 offset =
        vw_layer_offset(&job->target, frame, component) + vw_voxel_offset(&job->target, voxel);
    return (vw_target_pointer)((VW_GLOBAL char *)target + vw_opaque(offset * VW_TARGET_SIZE));
}

/* The source's offset of a target voxel, in a stage whose source and target share their indices. */
VW_FN vw_index vw_source_offset(const vw_arguments *job, const vw_index voxel[3])
{
    vw_index offset = 0;
    VW_UNROLL
    for (int a = 0; a < 3; a++)
        offset += (voxel[a] + (vw_index)(job->start[a] - job->window[a].start)) *
                  vw_source_stride(job, a);
    return offset;
}

VW_FN vw_index vw_lesser(vw_index a, vw_index b)
{
    return a < b ? a : b;
}

/* Gives the first voxel of the group's piece, and returns its frame. Frames follow each other along
 * the launch's z. */
VW_FN vw_index vw_find_piece(const vw_arguments *job, vw_index first[3])
{
    const vw_u32 frame = job->frames > 1 ? VW_GROUP_Z / (vw_u32)job->pieces[VW_Z] : 0;
    first[VW_X] = (vw_index)VW_GROUP_X * job->piece[VW_X];
    first[VW_Y] = (vw_index)VW_GROUP_Y * job->piece[VW_Y];
    first[VW_Z] = (vw_index)(VW_GROUP_Z - frame * job->pieces[VW_Z]) * job->piece[VW_Z];
    return (vw_index)frame;
}

/* As vw_find_piece, for a launch that has each component as a frame of its own. */
VW_FN vw_index vw_find_piece_of_layer(const vw_arguments *job, vw_index first[3],
                                      vw_index *component)
{
    const vw_index layer = vw_find_piece(job, first), frame = layer / vw_components(job);
    *component = layer - frame * vw_components(job);
    return frame;
}

/* As vw_find_piece, for groups that are all in one row. They go along x, the `second` axis, the
 * third, components and frames, so that those that share a halo run close together. */
VW_FN vw_index vw_find_piece_in_row(const vw_arguments *job, int second, vw_index first[3],
                                    vw_index *component)
{
    const int order[3] = {VW_X, second, VW_Y + VW_Z - second};
    vw_u32 rest = VW_GROUP_X;
    VW_UNROLL
    for (int i = 0; i < 3; i++) {
        first[order[i]] = (vw_index)(rest % (vw_u32)job->pieces[order[i]]) * job->piece[order[i]];
        rest /= (vw_u32)job->pieces[order[i]];
    }
    *component = (vw_index)(rest % (vw_u32)job->components);
    return (vw_index)(rest / (vw_u32)job->components);
}

/* How many of the voxels along an axis of the piece that starts at `first` exist. */
VW_FN int vw_piece_length(const vw_arguments *job, int axis, const vw_index first[3])
{
    return (int)vw_lesser(job->piece[axis], (vw_index)job->size[axis] - first[axis]);
}

/* Where memory holds the source's voxel that has the index of one of the target's. */
VW_FN vw_index vw_locate_voxel(const vw_arguments *job, int axis, vw_index voxel)
{
    return vw_locate(&job->window[axis], (vw_index)job->start[axis] + voxel);
}

/* The thread's place in its group. */
VW_FN vw_index vw_thread_along(int axis)
{
    const vw_u32 thread = (vw_u32)VW_THREAD / VW_LAYER_THREADS;
    return axis == VW_X   ? thread % VW_THREADS_X
           : axis == VW_Y ? (VW_THREADS_Y > 1 ? thread / VW_THREADS_X % VW_THREADS_Y : 0)
                          : (VW_THREADS_Z > 1 ? thread / (VW_THREADS_X * VW_THREADS_Y) : 0);
}

/* Moves from a piece's first voxel to the thread's. Returns false if that is beyond the target. */
VW_FN bool vw_enter_piece(const vw_arguments *job, vw_index voxel[3])
{
    bool exists = true;
    VW_UNROLL
    for (int a = 0; a < 3; a++) {
        voxel[a] += vw_thread_along(a);
        exists &= voxel[a] < (vw_index)job->size[a];
    }
    return exists;
}

/* Finds the thread's voxel and frame. Returns false if the voxel is beyond the target. */
VW_FN bool vw_find_voxel(const vw_arguments *job, vw_index voxel[3], vw_index *frame)
{
    *frame = vw_find_piece(job, voxel);
    return vw_enter_piece(job, voxel);
}

VW_FN vw_real vw_border(const vw_arguments *job)
{
    return vw_decode(job->border, VW_REAL_TYPE);
}

VW_FN vw_real vw_load(vw_source_pointer value)
{
    return vw_decode(*value, VW_SOURCE_TYPE);
}

/* Loads one component of a voxel's point or displacement. */
VW_FN vw_points_bits vw_load_component(const vw_arguments *job, vw_points_pointer points,
                                       const vw_index voxel[3], int axis)
{
    const vw_points_pointer from = points + job->points.offset +
                                   vw_voxel_offset(&job->points, voxel) +
                                   axis * job->points.stride[VW_COMPONENT];
    /* Scattered points need all the cache for the source. */
    return VW_DISPLACEMENTS ? *from : VW_LOAD_ONCE(from);
}

/* Loads the VW_CHANNELS components of one voxel, as one vector if they are aligned for it. */
VW_FN void vw_load_channels(const vw_arguments *job, vw_source_pointer from,
                            vw_source_bits *channel)
{
    if (VW_SOURCE_QUADS) {
        const VW_QUAD_OF(VW_SOURCE_SIZE) quad = *(VW_GLOBAL const VW_QUAD_OF(VW_SOURCE_SIZE) *)from;
        const vw_source_bits all[4] = {quad.x, quad.y, quad.z, quad.w};
        VW_EACH_CHANNEL(c)
            channel[c] = all[c];
        return;
    }
    VW_EACH_CHANNEL(c)
        channel[c] = from[c * job->source.stride[VW_COMPONENT]];
}

VW_FN vw_real vw_clipped(const vw_arguments *job, vw_real value)
{
    return VW_CLIPS ? vw_clip(value, vw_decode(job->range[0], VW_REAL_TYPE),
                              vw_decode(job->range[1], VW_REAL_TYPE))
                    : value;
}

VW_FN vw_target_bits vw_unclipped_result(const vw_arguments *job, vw_real value)
{
    return (vw_target_bits)vw_encode(value, VW_TARGET_TYPE, VW_ROUNDING,
                                     vw_decode(job->tolerance, VW_REAL_TYPE));
}

VW_FN vw_target_bits vw_result(const vw_arguments *job, vw_real value)
{
    return vw_unclipped_result(job, vw_clipped(job, value));
}

VW_FN void vw_store_channels(const vw_arguments *job, vw_target_pointer to,
                             const vw_target_bits *channel)
{
    if (VW_TARGET_QUADS) {
        const VW_QUAD_OF(VW_TARGET_SIZE)
            quad = {channel[0], channel[1 % VW_CHANNELS], channel[2 % VW_CHANNELS],
                    channel[3 % VW_CHANNELS]};
        *(VW_GLOBAL VW_QUAD_OF(VW_TARGET_SIZE) *)to = quad;
        return;
    }
    VW_EACH_CHANNEL(c)
        VW_STORE_ONCE(to + c * job->target.stride[VW_COMPONENT], channel[c]);
}

VW_FN vw_target_bits vw_convert(const vw_arguments *job, vw_u64 source_bits)
{
    return (vw_target_bits)vw_recode(source_bits, VW_SOURCE_TYPE, VW_TARGET_TYPE, VW_ROUNDING,
                                     vw_decode(job->tolerance, VW_REAL_TYPE));
}

#endif
