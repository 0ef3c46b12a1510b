/* What the filters with windows read of a voxel, and what they make of their sums. */
#ifndef VW_GPU_KERNELS_FILTERS_TERMS_H
#define VW_GPU_KERNELS_FILTERS_TERMS_H

#include "gpu/kernels/common/valid.h"
#include "math/sum.h"

#define VW_EACH_PART(p) \
    VW_UNROLL for (int p = 0; p < VW_PARTS; p++) /* NOLINT(bugprone-macro-parentheses) */

/* A place in the source, and the same in any mask. */
typedef struct vw_cursor {
    vw_source_pointer value;
    vw_points_pointer of_mask;
} vw_cursor;

/* The first voxel that memory holds of a layer. */
VW_FN vw_cursor vw_cursor_of(const vw_arguments *job, vw_source_pointer source,
                             vw_points_pointer points, vw_index frame, vw_index component)
{
    const vw_cursor first = {
        source +
            vw_layer_offset(&job->source, frame, VW_READS_SUMS ? component * VW_PARTS : component),
        points + vw_layer_offset(&job->points, frame, component)};
    return first;
}

VW_FN vw_cursor vw_moved(const vw_arguments *job, vw_cursor at, int axis, vw_index steps)
{
    at.value += steps * vw_source_stride(job, axis);
    at.of_mask += steps * (vw_index)job->points.stride[axis];
    return at;
}

/* Moves along an axis that has no window, to the index of one of the target's voxels. */
VW_FN vw_cursor vw_moved_to(const vw_arguments *job, vw_cursor at, int axis, vw_index voxel)
{
    return vw_moved(job, at, axis, voxel + (vw_index)(job->start[axis] - job->window[axis].start));
}

VW_FN vw_real vw_term_scale(const vw_arguments *job)
{
    return vw_decode(job->sampling.term_scale, VW_REAL_TYPE);
}

/* A voxel that does not exist is not read. Its terms are 0, as are those of one that is missing. */
VW_FN void vw_load_terms(const vw_arguments *job, vw_cursor at, bool exists, vw_sum *terms)
{
    VW_EACH_PART(p)
    {
        terms[p] = 0;
        if (VW_READS_SUMS && exists) {
            const vw_source_bits bits = at.value[p * job->source.stride[VW_COMPONENT]];
            terms[p] = VW_SUMS_ARE_WHOLE ? vw_whole_of(bits, VW_SOURCE_TYPE)
                                         : (vw_sum)vw_decode(bits, VW_SOURCE_TYPE);
        }
    }
    if (VW_READS_SUMS || !exists)
        return;
    const vw_source_bits bits = *at.value;
    const bool valid = !VW_HAS_MISSING || vw_is_valid(job, bits, at.of_mask);
    VW_EACH_PART(p)
    terms[p] = valid ? vw_term(bits, VW_SOURCE_TYPE, p, vw_term_scale(job)) : 0;
}

VW_FN bool vw_has_too_few(const vw_arguments *job, vw_real valid, vw_real taps)
{
    return VW_HAS_MISSING &&
           vw_is_missing(valid / taps, vw_decode(job->sampling.min_weight, VW_REAL_TYPE),
                         VW_TIE_MARGIN);
}

/* The target's bits for a valid value of the image's own type. */
VW_FN vw_target_bits vw_recoded_result(const vw_arguments *job, vw_u64 bits, bool is_below)
{
    return (vw_target_bits)vw_recode_valid(
        bits, VW_VOXEL_TYPE, VW_TARGET_TYPE, VW_ROUNDING, vw_decode(job->tolerance, VW_REAL_TYPE),
        VW_HAS_MISSING && job->has_nodata, job->sampling.missing, is_below);
}

/* The target's bits for the mean of a window, of which `taps` are not cropped. */
VW_FN vw_target_bits vw_mean_result(const vw_arguments *job, const vw_sum *sums, vw_sum taps)
{
    const vw_sum valid = VW_PARTS > 1 ? sums[VW_SUM_OF_VALID % VW_PARTS] : taps;
    if (vw_has_too_few(job, (vw_real)valid, (vw_real)taps))
        return (vw_target_bits)job->sampling.missing;
    if (VW_PARTS < VW_MAX_SUM_PARTS)
        return vw_valid_result(job, vw_mean(sums[VW_SUM_OF_VALUES], valid, vw_term_scale(job),
                                            vw_is_integer(VW_TARGET_TYPE)));
    const vw_long_mean mean = vw_mean_of_halves((vw_u64)sums[VW_SUM_OF_HIGH_HALVES % VW_PARTS],
                                                (vw_u64)sums[VW_SUM_OF_VALUES], (vw_u64)valid,
                                                VW_VOXEL_TYPE, VW_ROUNDING);
    return vw_is_integer(VW_TARGET_TYPE) ? vw_recoded_result(job, mean.rounded, mean.went_up)
                                         : vw_result(job, mean.value);
}

/* The blocks that a shrink reduces: their first voxel, and how far they reach within the image. */
typedef struct vw_blocks {
    vw_cursor first;
    vw_index size[3];
} vw_blocks;

/* `count` blocks along x, from one of the target's voxels on. */
VW_FN vw_blocks vw_blocks_at(const vw_arguments *job, vw_cursor layer, const vw_index voxel[3],
                             int count)
{
    vw_blocks found = {layer};
    VW_UNROLL
    for (int a = 0; a < 3; a++) {
        const vw_window *window = &job->window[a];
        const vw_index first = ((vw_index)job->start[a] + voxel[a]) * job->taps[a];
        found.first = vw_moved(job, found.first, a, first - (vw_index)window->start);
        found.size[a] =
            vw_lesser((a == VW_X ? count : 1) * job->taps[a], (vw_index)window->length - first);
    }
    return found;
}

#endif
