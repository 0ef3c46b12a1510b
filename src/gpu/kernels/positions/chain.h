/* What the kernels share that evaluate a warp with math/field.h, or end a chain. */
#ifndef VW_GPU_KERNELS_POSITIONS_CHAIN_H
#define VW_GPU_KERNELS_POSITIONS_CHAIN_H

#include "gpu/kernels/common/access.h"
#include "gpu/kernels/positions/pair.h"
#include "math/matrix.h"

/* vw_decode, also for a pair, and for a float64 where there are no doubles. */
VW_FN vw_real vw_decode_any(vw_u64 bits, int type)
{
    if (!VW_IN_PAIRS || !vw_fills_pair(type))
        return vw_decode(bits, type);
    const vw_pair pair = vw_decode_pair(bits, type);
    return pair.high + pair.low;
}

VW_FN vw_mat3 vw_mat3_of_bits(const vw_u64 rows[4][3], int type)
{
    vw_mat3 matrix;
    VW_EACH_AXIS(r)
        VW_EACH_AXIS(c)
            matrix.at[r][c] = vw_decode_any(rows[r][c], type);
    return matrix;
}

/* The derivative of a voxel's last displacement, from the points. A linear chain has none. */
VW_FN vw_mat3 vw_load_derivative(const vw_arguments *job, vw_points_pointer points,
                                 const vw_index voxel[3])
{
    vw_mat3 derivative = vw_mat3_diagonal(0);
    VW_UNROLL
    for (int k = 0; k < VW_POINT_AXES; k++)
        derivative.at[k / 3][k % 3] =
            vw_decode(vw_load_component(job, points, voxel, k), VW_POINTS_TYPE);
    return derivative;
}

VW_FN vw_target_pointer vw_target_voxel(const vw_arguments *job, vw_target_pointer target,
                                        vw_index frame, const vw_index voxel[3])
{
    return target + vw_layer_offset(&job->target, frame, 0) + vw_voxel_offset(&job->target, voxel);
}

#endif
