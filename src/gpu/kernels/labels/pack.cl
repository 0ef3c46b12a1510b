/* From voxels to packed keys. */
#include "gpu/kernels/common/valid.h"
#include "math/pack.h"

VW_KERNEL
{
    const vw_arguments *job = &arguments;
    vw_index voxel[3], frame;
    if (!vw_find_voxel(job, voxel, &frame))
        return;
    for (vw_index group = 0; group < (vw_index)job->components; group++) {
        vw_source_bits channel[VW_CHANNELS];
        const bool valid =
            vw_load_colour(job, source, points, voxel, frame, group * VW_CHANNELS, channel);
        vw_target_bits packed = 0;
        VW_EACH_CHANNEL(c)
            packed = (vw_target_bits)VW_WITH_CHANNEL(packed, vw_key_of(channel[c], VW_SOURCE_TYPE),
                                                     VW_SOURCE_TYPE);
        *vw_target_in_layer(job, target, frame, group, voxel) =
            valid ? packed : (vw_target_bits)VW_MISSING_KEY(VW_TARGET_SIZE);
    }
}
