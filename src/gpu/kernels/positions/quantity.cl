/* A chain's displacement, or what is asked of its Jacobian. A thread makes one voxel's. */
#include "gpu/kernels/positions/chain.h"
#include "math/jacobian.h"

VW_FN vw_vec3 find_displacement(const vw_arguments *job, vw_points_pointer points,
                                const vw_index voxel[3])
{
    vw_vec3 index, offset, last = vw_vec3_of(0, 0, 0);
    VW_EACH_AXIS(a) {
        index.at[a] = (vw_real)((vw_index)job->start[a] + voxel[a]);
        offset.at[a] = vw_decode(job->displacement[3][a], VW_REAL_TYPE);
        if (a < VW_POINT_AXES)
            last.at[a] = vw_decode_any(vw_load_component(job, points, voxel, a), VW_POINTS_TYPE);
    }
    const vw_vec3 linear = vw_vec3_plus(
        offset, 1, vw_mat3_apply(vw_mat3_of_bits(job->displacement, VW_REAL_TYPE), index));
    return vw_vec3_plus(linear, 1, vw_mat3_apply(vw_mat3_of_bits(job->linear, VW_REAL_TYPE), last));
}

VW_KERNEL
{
    const vw_arguments *job = &arguments;
    vw_index voxel[3], frame;
    if (!vw_find_voxel(job, voxel, &frame))
        return;
    vw_target_bits values[VW_CHANNELS];
    if (VW_QUANTITY == VW_DISPLACEMENT) {
        const vw_vec3 displacement = find_displacement(job, points, voxel);
        VW_EACH_CHANNEL(c)
            values[c] = vw_result(job, displacement.at[c % 3]);
    } else {
        const vw_mat3 jacobian =
            vw_jacobian_of(job->end.jacobian, vw_mat3_of_bits(job->linear, VW_REAL_TYPE),
                           vw_load_derivative(job, points, voxel));
        VW_EACH_CHANNEL(c)
            values[c] = vw_result(job, vw_jacobian_value(jacobian, VW_QUANTITY, VW_CHANNELS, c));
    }
    vw_store_channels(job, vw_target_voxel(job, target, 0, voxel), values);
}
