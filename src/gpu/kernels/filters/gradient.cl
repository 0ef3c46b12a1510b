/* The gradient. A thread marches along z with the voxels around its own in registers. It makes the
 * VW_DERIVATIVE_AXES components of the vector, and in any further channel the magnitude. */
#include "gpu/kernels/common/access.h"
#include "math/gradient.h"

#define IN_PLANE (VW_NEIGHBOURS / 3)

/* Along an absent axis, a voxel is its own neighbour. */
VW_FN vw_index offset_along(const vw_arguments *job, int axis, vw_index voxel, int step)
{
    return vw_locate_voxel(job, axis, voxel + (vw_taps(axis) > 1 ? step : 0)) *
           vw_source_stride(job, axis);
}

VW_FN void load_plane(vw_source_pointer plane, const vw_index *offsets, vw_real *values)
{
    VW_UNROLL
    for (int k = 0; k < IN_PLANE; k++)
        values[k] = vw_load(plane + offsets[k]);
}

VW_KERNEL
{
    const vw_arguments *job = &arguments;
    vw_index voxel[3], component;
    const vw_index frame = vw_find_piece_in_row(job, VW_Y, voxel, &component);
    if (!vw_enter_piece(job, voxel))
        return;
    vw_index offsets[IN_PLANE];
    vw_real turn[9];
    VW_UNROLL
    for (int k = 0; k < 9; k++) {
        offsets[k] = offset_along(job, VW_X, voxel[VW_X], k % 3 - 1) +
                     offset_along(job, VW_Y, voxel[VW_Y], k / 3 - 1);
        turn[k] = vw_decode(job->linear[k / 3][k % 3], VW_REAL_TYPE);
    }
    const vw_source_pointer from = source + vw_layer_offset(&job->source, frame, component);
    vw_target_pointer to = target + vw_layer_offset(&job->target, frame, component * VW_CHANNELS) +
                           vw_voxel_offset(&job->target, voxel);

    /* A fourth plane is on its way while three are in use. */
    vw_real around[VW_NEIGHBOURS + IN_PLANE];
    VW_UNROLL
    for (int k = 0; k < 3; k++)
        load_plane(from + offset_along(job, VW_Z, voxel[VW_Z], k - 1), offsets,
                   around + k * IN_PLANE);
    const int count = vw_piece_length(job, VW_Z, voxel);
    VW_LOOP
    for (int i = 0; i < count; i++, to += (vw_index)job->target.stride[VW_Z]) {
        load_plane(from + offset_along(job, VW_Z, voxel[VW_Z] + (i + 1 < count ? i + 1 : i), 1),
                   offsets, around + VW_NEIGHBOURS);
        vw_real gradient[4];
        vw_gradient(around, VW_STENCIL, turn, gradient);
        vw_target_bits result[VW_CHANNELS];
        VW_EACH_CHANNEL(c)
            result[c] = vw_result(job, gradient[c < VW_DERIVATIVE_AXES ? c : 3]);
        vw_store_channels(job, to, result);
        VW_UNROLL
        for (int k = 0; k < VW_NEIGHBOURS; k++)
            around[k] = around[k + IN_PLANE];
    }
}
