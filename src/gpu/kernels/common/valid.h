/* Tells valid voxels from missing ones. A stage's mask comes in the `points` argument. */
#ifndef VW_GPU_KERNELS_COMMON_VALID_H
#define VW_GPU_KERNELS_COMMON_VALID_H

#include "gpu/kernels/common/access.h"
#include "math/normalize.h"

#define VW_HAS_MISSING (VW_NORMALIZE_MODE == VW_NORMALIZE_MISSING)

/* Whether a value is finite, and not masked. */
VW_FN bool vw_is_present(vw_source_bits bits, vw_points_pointer of_mask)
{
    const bool masked = VW_POINTS_TYPE && vw_same_value(*of_mask, 0, VW_POINTS_TYPE);
    return !masked & vw_is_finite(vw_decode(bits, VW_SOURCE_TYPE));
}

VW_FN bool vw_is_valid(const vw_arguments *job, vw_source_bits bits, vw_points_pointer of_mask)
{
    return vw_is_present(bits, of_mask) &
           !(job->has_nodata && vw_same_value(bits, job->sampling.nodata, VW_SOURCE_TYPE));
}

/* The value at one of the target's voxels. Returns false if it is missing. */
VW_FN bool vw_load_valid(const vw_arguments *job, vw_source_pointer source,
                         vw_points_pointer points, const vw_index voxel[3], vw_index frame,
                         vw_index c, vw_real *value)
{
    const vw_source_bits bits =
        source[vw_layer_offset(&job->source, frame, c) + vw_source_offset(job, voxel)];
    *value = vw_decode(bits, VW_SOURCE_TYPE);
    return vw_is_valid(
        job, bits,
        points + (vw_layer_offset(&job->points, frame, c) + vw_voxel_offset(&job->points, voxel)));
}

/* Loads the VW_CHANNELS components from `first` on, at one of the target's voxels. Returns false if
 * the colour is missing. */
VW_FN bool vw_load_colour(const vw_arguments *job, vw_source_pointer source,
                          vw_points_pointer points, const vw_index voxel[3], vw_index frame,
                          vw_index first, vw_source_bits *channel)
{
    vw_load_channels(
        job, source + (vw_layer_offset(&job->source, frame, first) + vw_source_offset(job, voxel)),
        channel);
    bool valid = true, is_nodata = job->has_nodata;
    VW_EACH_CHANNEL(c) {
        const vw_points_pointer of_mask =
            points + (vw_layer_offset(&job->points, frame, first + c) +
                      vw_voxel_offset(&job->points, voxel));
        valid &= vw_is_present(channel[c], of_mask);
        is_nodata &= vw_same_value(channel[c], job->sampling.nodata, VW_SOURCE_TYPE);
    }
    return !VW_HAS_MISSING || (valid && !is_nodata);
}

/* As vw_result, under the rules for missing data, where NaN means missing. */
VW_FN vw_target_bits vw_valid_result(const vw_arguments *job, vw_real value)
{
    if (VW_HAS_MISSING && isnan(value))
        return (vw_target_bits)job->sampling.missing;
    value = vw_clipped(job, value);
    if (VW_HAS_MISSING && vw_is_integer(VW_TARGET_TYPE) && job->has_nodata)
        value = vw_avoid_nodata(
            value,
            vw_decode(job->sampling.missing & (~(vw_u64)0 >> (64 - 8 * VW_TARGET_SIZE)),
                      VW_TARGET_TYPE),
            VW_TARGET_TYPE, VW_ROUNDING, vw_decode(job->tolerance, VW_REAL_TYPE));
    return vw_unclipped_result(job, value);
}

#endif
