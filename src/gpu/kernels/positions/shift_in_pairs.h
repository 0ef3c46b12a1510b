/* What a displacement or a world point adds to a position, without doubles. */
#ifndef VW_GPU_KERNELS_POSITIONS_SHIFT_IN_PAIRS_H
#define VW_GPU_KERNELS_POSITIONS_SHIFT_IN_PAIRS_H

#include "gpu/kernels/common/access.h"
#include "gpu/kernels/positions/pair.h"

/* One component of a displacement, or of a point less the grid's origin, before the matrix. */
typedef vw_pair vw_component;

#define VW_COMPONENTS_HAVE_LOW (VW_LOCATES || vw_fills_pair(VW_POINTS_TYPE))

VW_FN vw_pair vw_matrix_entry(const vw_arguments *job, int row, int column)
{
    return vw_decode_pair(job->linear[row][column], VW_FLOAT_PAIR);
}

VW_FN void vw_load_point(const vw_arguments *job, vw_points_pointer points, const vw_index voxel[3],
                         vw_pair point[3])
{
    VW_UNROLL
    for (int c = 0; c < VW_POINT_AXES; c++) {
        point[c] = vw_decode_pair(vw_load_component(job, points, voxel, c), VW_POINTS_TYPE);
        if (VW_LOCATES)
            point[c] = vw_pair_normalized(
                vw_pair_sum(point[c], vw_pair_scaled(vw_matrix_entry(job, 3, c), -1)));
    }
}

VW_FN vw_pair vw_through_matrix(const vw_arguments *job, const vw_pair point[3], int axis)
{
    vw_pair row[3];
    float bound = 0;
    VW_UNROLL
    for (int c = 0; c < VW_POINT_AXES; c++) {
        row[c] = vw_matrix_entry(job, axis, c);
        bound = fma(fabs(row[c].high), fabs(point[c].high), bound);
    }
    return vw_pair_dot(row, point, VW_POINT_AXES, bound, VW_COMPONENTS_HAVE_LOW);
}

VW_FN float vw_rough_shift(const vw_arguments *job, const vw_pair point[3], int axis)
{
    return vw_through_matrix(job, point, axis).high;
}

/* Floats within 4096 of the first bias count in steps of 2^-10, and those within 2^-8 of the second
 * in steps of 2^-30. So the bits of a biased sum are fixed point already, and need no conversion.
 */
#define VW_HIGH_BIAS 0x1.8p13f
#define VW_LOW_BIAS 0x1.8p-7f
#define VW_MAX_NEAR_SHIFT 4000

VW_FN vw_i64 vw_steps_from(float bias, float biased)
{
    return (int)(vw_float_bits(biased) - vw_float_bits(bias));
}

VW_FN bool vw_near_shift(const vw_arguments *job, const vw_pair point[3], vw_i64 shift[3])
{
    float bound = 0;
    VW_UNROLL
    for (int a = 0; a < VW_POINT_AXES; a++) {
        vw_pair sum = vw_pair_of(VW_HIGH_BIAS);
        float largest_in_column = fabs(vw_matrix_entry(job, a, a).high);
        VW_UNROLL
        for (int c = 0; c < VW_POINT_AXES; c++) {
            if (VW_DIAGONAL && c != a)
                continue;
            sum = vw_pair_accumulate(sum, vw_matrix_entry(job, a, c), point[c],
                                     VW_COMPONENTS_HAVE_LOW);
            largest_in_column = fmax(largest_in_column, fabs(vw_matrix_entry(job, c, a).high));
        }
        bound = fma(largest_in_column, fabs(point[a].high), bound);
        shift[a] = (vw_steps_from(VW_HIGH_BIAS, sum.high) * (1 << 20) +
                    vw_steps_from(VW_LOW_BIAS, sum.low + VW_LOW_BIAS)) *
                   ((vw_i64)1 << (vw_bits(job) - 30));
    }
    return bound <= VW_MAX_NEAR_SHIFT;
}

VW_FN bool vw_any_shift(const vw_arguments *job, const vw_pair point[3], vw_i64 shift[3])
{
    if (vw_near_shift(job, point, shift))
        return true;
    bool finite = true;
    VW_UNROLL
    for (int a = 0; a < VW_POINT_AXES; a++) {
        const vw_window *window = &job->window[a];
        const vw_pair added = vw_pair_normalized(vw_through_matrix(job, point, a));
        const bool is_cut_short = vw_window_ends(window) && !vw_is_near(window, added.high);
        finite &= vw_is_finite(added.high);
        shift[a] = vw_fixed_point(vw_brought_near(window, added.high), vw_bits(job));
        if (!is_cut_short)
            shift[a] += vw_fixed_point(vw_brought_near(window, added.low), vw_bits(job));
    }
    return finite;
}

#endif
