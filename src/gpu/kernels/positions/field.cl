/* Samples a field at any positions, into pairs of floats. A thread makes one voxel's vector. */
#include "gpu/kernels/positions/field.h"

VW_FN vw_pair sample_plane(vw_source_pointer component, vw_index plane, const vw_field_stencil *x,
                           const vw_field_stencil *y)
{
    vw_pair rows[VW_TAPS_Y];
    VW_UNROLL
    for (int k = 0; k < VW_TAPS_Y; k++)
        rows[k] = vw_sample_line(component, plane + y->offset[k], x, VW_TAPS_X);
    return vw_blend_pairs(rows, y->weight, VW_TAPS_Y, true);
}

VW_FN void sample_vector(const vw_arguments *job, vw_source_pointer source,
                         const vw_i64 position[3], vw_target_bits *vector)
{
    vw_field_stencil x, y, z;
    vw_place_field_stencil(job, VW_X, position[VW_X], &x);
    vw_place_field_stencil(job, VW_Y, position[VW_Y], &y);
    vw_place_field_stencil(job, VW_Z, position[VW_Z], &z);
    /* A loop keeps the code short. Shifting the arrays along keeps them in registers. */
    vw_pair planes[VW_CHANNELS][VW_TAPS_Z] = {{{0}}};
    VW_LOOP
    for (int i = 0; i < VW_TAPS_Z; i++) {
        VW_EACH_CHANNEL(c) {
            VW_UNROLL
            for (int k = 0; k < VW_TAPS_Z - 1; k++)
                planes[c][k] = planes[c][k + 1];
            planes[c][VW_TAPS_Z - 1] =
                sample_plane(vw_source_layer(job, source, 0, c), z.offset[0], &x, &y);
        }
        VW_UNROLL
        for (int k = 0; k < VW_TAPS_Z - 1; k++)
            z.offset[k] = z.offset[k + 1];
    }
    VW_EACH_CHANNEL(c)
        vector[c] = vw_encode_pair(vw_blend_pairs(planes[c], z.weight, VW_TAPS_Z, true));
}

VW_KERNEL
{
    const vw_arguments *job = &arguments;
    vw_index voxel[3], frame;
    if (!vw_find_voxel(job, voxel, &frame))
        return;
    vw_i64 position[3];
    vw_target_bits vector[VW_CHANNELS];
    VW_EACH_CHANNEL(c)
        vector[c] = job->outside;
    if (vw_place_inside(job, points, voxel, position))
        sample_vector(job, source, position, vector);
    vw_store_vector(job, target, voxel, vector);
}
