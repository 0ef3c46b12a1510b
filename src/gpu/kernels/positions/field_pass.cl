/* Samples a field along one axis of an aligned map, into pairs of floats. A thread applies one
 * stencil to a run of voxels across that axis. What is outside becomes 0, which later passes keep.
 */
#include "gpu/kernels/positions/field.h"

#define RUN_STEP (VW_RUN_AXIS == VW_Y ? VW_THREADS_Y : 1)

VW_KERNEL
{
    const vw_arguments *job = &arguments;
    vw_index voxel[3], frame;
    if (!vw_find_voxel(job, voxel, &frame))
        return;
    const vw_i64 position = vw_aligned_position(job, VW_PASS_AXIS, voxel[VW_PASS_AXIS]);
    const bool outside = vw_falls_outside(job, VW_PASS_AXIS, position);
    vw_field_stencil at;
    vw_place_field_stencil(job, VW_PASS_AXIS, position, &at);
    const vw_index end =
        vw_lesser(voxel[VW_RUN_AXIS] + VW_RUN * RUN_STEP, (vw_index)job->size[VW_RUN_AXIS]);
    VW_LOOP
    for (; voxel[VW_RUN_AXIS] < end; voxel[VW_RUN_AXIS] += RUN_STEP) {
        vw_index line = 0;
        VW_UNROLL
        for (int a = 0; a < 3; a++)
            line += a == VW_PASS_AXIS ? 0 : voxel[a] * vw_source_stride(job, a);
        vw_target_bits vector[VW_CHANNELS] = {0};
        if (!outside)
            VW_EACH_CHANNEL(c)
                vector[c] = vw_encode_pair(vw_sample_line(vw_source_layer(job, source, 0, c), line,
                                                          &at, vw_taps(VW_PASS_AXIS)));
        vw_store_vector(job, target, voxel, vector);
    }
}
