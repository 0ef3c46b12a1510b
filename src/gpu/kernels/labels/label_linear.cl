/* The vote with linear weights, at any positions: a thread for each voxel. */
#include "gpu/kernels/labels/label_keys.h"

VW_KERNEL
{
    const vw_arguments *job = &arguments;
    vw_index voxel[3], frame;
    if (!vw_find_voxel(job, voxel, &frame))
        return;
    vw_i64 position[3];
    const bool inside = vw_place_inside(job, points, voxel, position);
    VW_UNROLL
    for (int a = 0; a < 3; a++)
        position[a] = vw_snapped(position[a], vw_bits(job));

    vw_stencil x, y, z;
    vw_place_stencil(job, VW_X, position[VW_X], &x);
    vw_place_stencil(job, VW_Y, position[VW_Y], &y);
    vw_place_stencil(job, VW_Z, position[VW_Z], &z);
    VW_LOOP
    for (vw_index layer = 0; layer < vw_layers(job); layer++) {
        const vw_source_pointer from = source + vw_offset_of_layer(job, &job->source, frame, layer);
        vw_target_bits result = (vw_target_bits)job->outside;
        if (inside) {
            vw_key keys[VW_CORNERS * VW_TAPS_Z];
            VW_UNROLL
            for (int k = 0; k < VW_TAPS_Z; k++)
                vw_load_corners(job, from + z.offset[k], z.is_border[k], &x, &y,
                                keys + k * VW_CORNERS);
            result = vw_vote_of_corners(job, keys, &x, &y, z.weight);
        }
        VW_STORE_ONCE(target + vw_offset_of_layer(job, &job->target, frame, layer) +
                          vw_voxel_offset(&job->target, voxel),
                      result);
    }
}
