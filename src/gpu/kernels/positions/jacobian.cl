/* From the derivative of the earlier warp's displacement to that of this one's, in place. */
#include "gpu/kernels/positions/warp_sample.h"

VW_KERNEL
{
    const vw_arguments *job = &arguments;
    const vw_field_form form = VW_FIELD_FORM;
    vw_index voxel[3], frame;
    if (!vw_find_voxel(job, voxel, &frame))
        return;
    const vw_mat3 own = vw_sample_at_voxel(job, source, points, voxel, true).derivative;
    const vw_target_pointer entries = vw_target_voxel(job, target, 0, voxel);
    const vw_i64 across = job->target.stride[VW_COMPONENT];
    vw_mat3 derivative = vw_mat3_diagonal(0);
    VW_UNROLL
    for (int k = 0; k < (form.has_earlier ? 9 : 0); k++)
        derivative.at[k / 3][k % 3] = vw_decode(entries[k * across], VW_TARGET_TYPE);
    const vw_mat3 index_from_earlier =
        VW_DISPLACEMENTS ? vw_mat3_of_bits(job->linear, VW_IN_PAIRS ? VW_FLOAT_PAIR : VW_FLOAT64)
                         : vw_mat3_diagonal(0);
    derivative = vw_chain_rule(&job->field, own, form.has_earlier, index_from_earlier, derivative);
    VW_UNROLL
    for (int k = 0; k < 9; k++)
        entries[k * across] = vw_result(job, derivative.at[k / 3][k % 3]);
}
