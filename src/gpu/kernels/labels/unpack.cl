/* From packed keys to voxels. */
#include "gpu/kernels/common/valid.h"
#include "math/pack.h"

VW_KERNEL
{
    const vw_arguments *job = &arguments;
    vw_index voxel[3], frame;
    if (!vw_find_voxel(job, voxel, &frame))
        return;
    for (vw_index group = 0; group < (vw_index)job->source_components; group++) {
        const vw_key packed =
            source[vw_layer_offset(&job->source, frame, group) + vw_source_offset(job, voxel)];
        vw_target_bits channel[VW_CHANNELS];
        VW_EACH_CHANNEL(c) {
            const vw_u64 value = vw_recode_valid(
                vw_unpacked_bits(packed, c, VW_CHANNELS, VW_VOXEL_TYPE), VW_VOXEL_TYPE,
                VW_TARGET_TYPE, VW_ROUNDING, vw_decode(job->tolerance, VW_REAL_TYPE),
                VW_CHANNELS == 1 && job->has_nodata, job->sampling.missing, false);
            channel[c] =
                (vw_target_bits)(packed == VW_MISSING_KEY(VW_SOURCE_SIZE)   ? job->sampling.missing
                                 : packed == VW_OUTSIDE_KEY(VW_SOURCE_SIZE) ? job->outside
                                                                            : value);
        }
        vw_store_channels(job, vw_target_in_layer(job, target, frame, group * VW_CHANNELS, voxel),
                          channel);
    }
}
