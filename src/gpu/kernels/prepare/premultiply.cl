/* From colours with a straight alpha to premultiplied reals. A missing one becomes NaN. */
#include "gpu/kernels/common/valid.h"
#include "math/alpha.h"

VW_KERNEL
{
    const vw_arguments *job = &arguments;
    vw_index voxel[3], frame;
    if (!vw_find_voxel(job, voxel, &frame))
        return;
    vw_source_bits straight[VW_CHANNELS];
    const bool valid = vw_load_colour(job, source, points, voxel, frame, 0, straight);
    const vw_real alpha = valid ? vw_decode(straight[VW_CHANNELS - 1], VW_SOURCE_TYPE) : vw_nan();
    const vw_real weight = alpha / vw_alpha_scale(vw_border(job));
    vw_target_bits channel[VW_CHANNELS];
    VW_EACH_CHANNEL(c)
        channel[c] = vw_result(
            job, c == VW_CHANNELS - 1 ? alpha : vw_decode(straight[c], VW_SOURCE_TYPE) * weight);
    vw_store_channels(job, vw_target_in_layer(job, target, frame, 0, voxel), channel);
}
