/* The vote with linear weights, at points or under displacements: a thread for each voxel. */
#include "gpu/kernels/labels/label_keys.h"

VW_KERNEL
{
    const vw_arguments *job = &arguments;
    vw_index voxel[3], frame;
    if (!vw_find_voxel(job, voxel, &frame))
        return;
    vw_i64 position[3];
    const bool finite = vw_place_voxel(job, points, voxel, position);
    VW_EACH_OWN_LAYER(layer, vw_layers(job)) {
        const vw_source_pointer from = source + vw_offset_of_layer(job, &job->source, frame, layer);
        VW_STORE_ONCE(target + vw_offset_of_layer(job, &job->target, frame, layer) +
                          vw_voxel_offset(&job->target, voxel),
                      finite ? vw_vote_anywhere(job, from, position)
                             : (vw_target_bits)job->outside);
    }
}
