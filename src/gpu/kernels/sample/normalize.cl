/* Combines a tile's sampled terms. `points` holds the scales of the derivatives, if any. */
#include "gpu/kernels/common/valid.h"

/* Slot 0 has the values, and the others their derivatives. */
VW_FN void load_terms(const vw_arguments *job, vw_source_pointer voxel, vw_index c, int slot,
                      vw_real term[VW_TERM_COUNT])
{
    VW_UNROLL
    for (int p = 0; p < VW_TERM_COUNT; p++) {
        const vw_i64 components = p % 2 == VW_TERM_MASK ? job->source_components : job->components;
        const vw_i64 component =
            job->first_of_term[p] + slot * components + (components > 1 ? c : 0);
        term[p] = vw_load(voxel + component * job->source.stride[VW_COMPONENT]);
    }
}

VW_FN vw_real derivative_along(const vw_arguments *job, vw_points_pointer scales,
                               const vw_real *by_index, int axis)
{
#if VW_HAS_DOUBLE || VW_IN_PAIRS
    if (VW_POINTS_TYPE)
        return by_index[axis] *
               vw_decode(scales[axis * job->points.stride[VW_COMPONENT]], VW_FLOAT64);
    if (job->coordinates == VW_IN_WORLD) {
        vw_real sum = 0;
        VW_UNROLL
        for (int r = 0; r < VW_DERIVATIVE_AXES; r++)
            sum += by_index[r] *
                   vw_decode(job->linear[r][axis], VW_IN_PAIRS ? VW_FLOAT32 : VW_FLOAT64);
        return sum;
    }
#endif
    return by_index[axis];
}

VW_KERNEL
{
    const vw_arguments *job = &arguments;
    vw_index voxel[3], frame;
    if (!vw_find_voxel(job, voxel, &frame))
        return;
    const vw_source_pointer from =
        source + vw_layer_offset(&job->source, frame, 0) + vw_source_offset(job, voxel);
    const vw_target_pointer to =
        target + vw_layer_offset(&job->target, frame, 0) + vw_voxel_offset(&job->target, voxel);
    const vw_points_pointer scales =
        points + job->points.offset + vw_voxel_offset(&job->points, voxel);
    for (vw_index c = 0; c < (vw_index)job->components; c++) {
        vw_real term[VW_TERM_COUNT], derivative[VW_TERM_COUNT], by_index[3];
        load_terms(job, from, c, 0, term);
        const bool outside = vw_is_marked_outside(term[VW_TERM_VALUES]);
        const vw_real value =
            vw_normalized_result(term, VW_NORMALIZE_MODE, VW_IS_NEAREST,
                                 vw_decode(job->sampling.min_weight, VW_REAL_TYPE), VW_TIE_MARGIN);
        to[c * job->target.stride[VW_COMPONENT]] =
            outside ? (vw_target_bits)job->outside : vw_valid_result(job, value);
        VW_UNROLL
        for (int a = 0; a < VW_DERIVATIVE_AXES; a++) {
            load_terms(job, from, c, a + 1, derivative);
            by_index[a] = outside ? 0
                                  : vw_quotient_derivative(term, derivative, value,
                                                           VW_NORMALIZE_MODE, VW_TIE_MARGIN);
        }
        VW_UNROLL
        for (int a = 0; a < VW_DERIVATIVE_AXES; a++)
            to[(job->components + c * VW_DERIVATIVE_AXES + a) * job->target.stride[VW_COMPONENT]] =
                vw_unclipped_result(job, derivative_along(job, scales, by_index, a));
    }
}
