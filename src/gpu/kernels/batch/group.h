/* How a kernel for batches is called, and how a thread finds its work. */
#ifndef VW_GPU_KERNELS_BATCH_GROUP_H
#define VW_GPU_KERNELS_BATCH_GROUP_H

#include "gpu/kernels/common/device.h"
#include "math/batch/job.h"

/* The buffers are in the order of their roles. */
#define VW_BATCH_KERNEL(arguments_type)                                                        \
    VW_ENTRY vw_main(                                                                          \
        VW_GLOBAL char *VW_RESTRICT image, VW_GLOBAL char *VW_RESTRICT values,                 \
        VW_GLOBAL char *VW_RESTRICT matrices, VW_GLOBAL char *VW_RESTRICT field,               \
        VW_GLOBAL char *VW_RESTRICT matrix_tangent, VW_GLOBAL char *VW_RESTRICT field_tangent, \
        VW_GLOBAL char *VW_RESTRICT field_gradient, VW_GLOBAL char *VW_RESTRICT partials,      \
        VW_GLOBAL char *VW_RESTRICT tables, const arguments_type arguments)

/* Initialises a vw_batch. */
#define VW_THIS_BATCH                                                                      \
    {                                                                                      \
        &arguments,                                                                        \
        {                                                                                  \
            image, values, matrices, field, matrix_tangent, field_tangent, field_gradient, \
                partials, tables                                                           \
        }                                                                                  \
    }

#define VW_EACH_OF_RUN(r) \
    VW_UNROLL for (int r = 0; r < VW_RUN; r++) /* NOLINT(bugprone-macro-parentheses) */

/* A thread's first voxel, and its channels: VW_CHANNELS at a time, `channel_step` apart. */
typedef struct vw_work {
    vw_index voxel[3];
    int item, channel, channel_step, end_channel;
} vw_work;

VW_FN vw_u32 vw_quotient(vw_u32 number, vw_divisor by)
{
    return (VW_MUL_HIGH(number, by.multiplier) + number) >> by.shift;
}

VW_FN vw_u32 vw_group_number(const vw_batch_job *job)
{
    return job->groups.first + VW_GROUP_X;
}

/* Threads go along the channels first, and then x, y and z. With VW_PAIRED, two share each voxel.
 */
VW_FN vw_work vw_work_in_piece(const vw_batch_job *job, vw_u32 piece)
{
    const vw_groups *groups = &job->groups;
    int first[4];
    VW_UNROLL
    for (int a = 0; a < 4; a++) {
        const vw_u32 rest = vw_quotient(piece, groups->pieces[a]);
        first[a] = (int)(piece - rest * groups->pieces[a].divisor) * groups->piece[a];
        piece = rest;
    }
    const int lanes = 1 << groups->thread_bits[3], left = job->size[VW_COMPONENT] - first[3];
    vw_work work;
    work.item = (int)piece;
    work.channel = first[3] + (VW_THREAD & (lanes - 1)) * VW_CHANNELS;
    work.channel_step = lanes * VW_CHANNELS;
    work.end_channel = first[3] + (left < groups->piece[3] ? left : groups->piece[3]);
    int thread = VW_THREAD >> VW_PAIRED >> groups->thread_bits[3];
    VW_EACH_AXIS(a) {
        work.voxel[a] = first[a] + (thread & ((1 << groups->thread_bits[a]) - 1));
        thread >>= groups->thread_bits[a];
    }
    return work;
}

/* Gives voxel `r` of a thread's run. If there is none, it gives one that exists, and returns false.
 */
VW_FN bool vw_voxel_of_run(const vw_batch_job *job, const vw_work *work, int r, vw_index voxel[3])
{
    bool exists = !(VW_THREAD & VW_PAIRED); /* the first of a pair writes for both */
    VW_EACH_AXIS(a) {
        const vw_index index =
            work->voxel[a] + (a == VW_RUN_AXIS ? r << job->groups.thread_bits[a] : 0);
        exists &= index < job->size[a];
        voxel[a] = index < job->size[a] ? index : job->size[a] - 1;
    }
    return exists;
}

/* Without VW_COMPONENTS a thread has one turn, which the compiler then knows. */
#define VW_EACH_TURN(c, work)                                                  \
    VW_LOOP for (int c = (work).channel;                                       \
                 VW_COMPONENTS ? c < (work).end_channel : c == (work).channel; \
                 /* NOLINT */ c += VW_COMPONENTS ? (work).channel_step : 1)

/* ---- VW_CHANNELS channels at once ------------------------------------------------------------ */

typedef struct vw_channels {
    VW_GLOBAL char *start[VW_CHANNELS];
} vw_channels;

VW_FN vw_channels vw_channels_of(const vw_batch *batch, int role, int item, int first)
{
    vw_channels channels;
    VW_EACH_CHANNEL(c)
        channels.start[c] = batch->data[role] +
                            vw_opaque(vw_layer_offset(&batch->job->layout[role], item, first + c) *
                                      vw_size_of(vw_form_of(batch)->type[role]));
    return channels;
}

/* Four interleaved channels are one aligned vector. */
VW_FN void vw_read_image(const vw_batch *batch, const vw_channels *from, vw_index offset,
                         vw_real *value)
{
    const int type = vw_form_of(batch)->type[VW_IMAGE];
    if (VW_SOURCE_QUADS) {
        const VW_QUAD_OF(VW_SOURCE_SIZE) quad = *(VW_GLOBAL const VW_QUAD_OF(
            VW_SOURCE_SIZE) *)(from->start[0] + (vw_i64)offset * VW_SOURCE_SIZE);
        const vw_u64 bits[4] = {quad.x, quad.y, quad.z, quad.w};
        VW_EACH_CHANNEL(c)
            value[c] = vw_decode(bits[c], type);
        return;
    }
    VW_EACH_CHANNEL(c)
        value[c] = vw_read_real(from->start[c], offset, type);
}

VW_FN void vw_write_values(const vw_batch *batch, const vw_channels *to, vw_index offset,
                           const vw_real *value)
{
    if (VW_TARGET_QUADS) {
        VW_QUAD_OF(VW_TARGET_SIZE) quad;
        quad.x = vw_bits_of_value(batch, VW_VALUES, value[0]);
        quad.y = vw_bits_of_value(batch, VW_VALUES, value[1 % VW_CHANNELS]);
        quad.z = vw_bits_of_value(batch, VW_VALUES, value[2 % VW_CHANNELS]);
        quad.w = vw_bits_of_value(batch, VW_VALUES, value[3 % VW_CHANNELS]);
        *(VW_GLOBAL VW_QUAD_OF(VW_TARGET_SIZE) *)(to->start[0] + (vw_i64)offset * VW_TARGET_SIZE) =
            quad;
        return;
    }
    VW_EACH_CHANNEL(c)
        vw_write_bits(to->start[c], offset, vw_form_of(batch)->type[VW_VALUES],
                      vw_bits_of_value(batch, VW_VALUES, value[c]));
}

#endif
