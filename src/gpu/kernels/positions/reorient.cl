/* Turns vectors or tensors in place. A thread takes one voxel, in each of its frames. */
#include "gpu/kernels/positions/chain.h"
#include "math/jacobian.h"

VW_KERNEL
{
    const vw_arguments *job = &arguments;
    const vw_reorient_form form = VW_REORIENT_FORM;
    vw_index voxel[3], first_frame;
    if (!vw_find_voxel(job, voxel, &first_frame))
        return;
    const vw_mat3 jacobian =
        vw_jacobian_of(job->end.jacobian, vw_mat3_of_bits(job->linear, VW_REAL_TYPE),
                       vw_load_derivative(job, points, voxel));
    const vw_i64 across = job->target.stride[VW_COMPONENT];
    VW_LOOP
    for (vw_index frame = 0; frame < job->frames_in_turn; frame++) {
        const vw_target_pointer values = vw_target_voxel(job, target, first_frame + frame, voxel);
        vw_mat3 entries = vw_mat3_diagonal(0);
        VW_UNROLL
        for (int k = 0; k < 9; k++)
            if (form.component[k] >= 0)
                entries.at[k / 3][k % 3] =
                    vw_decode(values[form.component[k] * across], VW_TARGET_TYPE);
        entries =
            vw_reoriented(&job->end, form.rank, form.rule, form.is_uniform, jacobian, entries);
        VW_UNROLL
        for (int k = 0; k < 9; k++)
            if (form.component[k] >= 0)
                values[form.component[k] * across] = vw_result(job, entries.at[k / 3][k % 3]);
    }
}
