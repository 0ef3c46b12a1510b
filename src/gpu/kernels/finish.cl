/* The last stage of a tile that has several parts. Its points are any scales of their slopes. */
#include "gpu/kernels/valid.h"

/* Slot 0 has the values, and the others their slopes. */
VW_FN void load_parts(const vw_arguments *job, vw_source_pointer voxel, vw_index c, int slot,
                      vw_real part[VW_PART_COUNT])
{
    VW_UNROLL
    for (int p = 0; p < VW_PART_COUNT; p++) {
        const vw_i64 components = p % 2 == VW_PART_MASK ? job->source_components : job->components;
        const vw_i64 component =
            job->first_of_part[p] + slot * components + (components > 1 ? c : 0);
        part[p] = vw_load(voxel + component * job->source.stride[VW_COMPONENT]);
    }
}

VW_FN vw_real slope_along(const vw_arguments *job, vw_points_pointer scales,
                          const vw_real *by_index, int axis)
{
#if VW_HAS_DOUBLE
    if (VW_POINTS_TYPE)
        return by_index[axis] *
               vw_decode(scales[axis * job->points.stride[VW_COMPONENT]], VW_FLOAT64);
    if (job->coordinates == VW_IN_WORLD) {
        vw_real sum = 0;
        VW_UNROLL
        for (int r = 0; r < VW_SLOPE_AXES; r++)
            sum += by_index[r] * vw_decode(job->linear[r][axis], VW_FLOAT64);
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
        vw_real part[VW_PART_COUNT], slope[VW_PART_COUNT], by_index[3];
        load_parts(job, from, c, 0, part);
        const bool outside = vw_is_marked_outside(part[VW_PART_VALUES]);
        const vw_real value = vw_finished_value(
            part, VW_WAY, VW_PICKS, vw_decode(job->min_weight, VW_REAL_TYPE), VW_TIE_MARGIN);
        to[c * job->target.stride[VW_COMPONENT]] =
            outside ? (vw_target_bits)job->outside : vw_valid_result(job, value);
        VW_UNROLL
        for (int a = 0; a < VW_SLOPE_AXES; a++) {
            load_parts(job, from, c, a + 1, slope);
            by_index[a] =
                outside ? 0 : vw_finished_slope(part, slope, value, VW_WAY, VW_TIE_MARGIN);
        }
        VW_UNROLL
        for (int a = 0; a < VW_SLOPE_AXES; a++)
            to[(job->components + c * VW_SLOPE_AXES + a) * job->target.stride[VW_COMPONENT]] =
                vw_unclipped_result(job, slope_along(job, scales, by_index, a));
    }
}
