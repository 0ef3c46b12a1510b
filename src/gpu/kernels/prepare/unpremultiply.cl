/* From premultiplied reals to colours with a straight alpha. */
#include "gpu/kernels/common/valid.h"
#include "math/alpha.h"

VW_KERNEL
{
    const vw_arguments *job = &arguments;
    vw_index voxel[3], frame;
    if (!vw_find_voxel(job, voxel, &frame))
        return;
    vw_source_bits premultiplied[VW_CHANNELS];
    vw_load_channels(
        job, source + (vw_layer_offset(&job->source, frame, 0) + vw_source_offset(job, voxel)),
        premultiplied);
    const vw_real alpha = vw_decode(premultiplied[VW_CHANNELS - 1], VW_SOURCE_TYPE);
    vw_target_bits channel[VW_CHANNELS];
    VW_EACH_CHANNEL(c) {
        const vw_real value =
            c == VW_CHANNELS - 1
                ? alpha
                : vw_straight_colour(vw_decode(premultiplied[c], VW_SOURCE_TYPE), alpha,
                                     vw_alpha_scale(vw_border(job)),
                                     vw_decode(job->sampling.least_alpha, VW_REAL_TYPE));
        channel[c] = vw_is_marked_outside(alpha) ? (vw_target_bits)job->outside
                                                 : vw_valid_result(job, value);
    }
    vw_store_channels(job, vw_target_in_layer(job, target, frame, 0, voxel), channel);
}
