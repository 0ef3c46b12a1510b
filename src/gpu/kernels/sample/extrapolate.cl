/* Gives the voxels that are outside the nearest value that is inside. */
#include "gpu/kernels/sample/sample.h"

VW_KERNEL
{
    const vw_arguments *job = &arguments;
    vw_index voxel[3], frame;
    vw_i64 position[3];
    if (!vw_find_voxel(job, voxel, &frame) || !vw_place_voxel(job, points, voxel, position) ||
        !vw_any_outside(job, position))
        return;
    VW_UNROLL
    for (int a = 0; a < 3; a++) {
        const vw_window *window = &job->window[a];
        const vw_i64 at = vw_repeated(job, a, position[a]);
        position[a] = at < window->lowest    ? window->lowest
                      : at > window->highest ? window->highest
                                             : at;
    }
    for (vw_index layer = 0; layer < vw_layers(job); layer++) {
        vw_target_bits result[VW_CHANNELS];
        vw_sample_anywhere(job, source + vw_offset_of_layer(job, &job->source, frame, layer),
                           position, result);
        vw_store_channels(job,
                          target + vw_offset_of_layer(job, &job->target, frame, layer) +
                              vw_voxel_offset(&job->target, voxel),
                          result);
    }
}
