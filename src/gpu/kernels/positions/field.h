/* Interpolating a field or a B-spline transform along one axis, in pairs of floats. */
#ifndef VW_GPU_KERNELS_POSITIONS_FIELD_H
#define VW_GPU_KERNELS_POSITIONS_FIELD_H

#include "gpu/kernels/positions/pair.h"
#include "gpu/kernels/positions/place.h"

typedef struct vw_field_stencil {
    vw_index offset[VW_MAX_FIELD_TAPS];
    vw_pair weight[VW_MAX_FIELD_TAPS];
} vw_field_stencil;

/* vw_fraction, with all the bits that it has in double precision. */
VW_FN vw_pair vw_fraction_as_pair(vw_i64 position, int bits, int taps)
{
    const vw_u64 centred = (vw_u64)vw_centred(position, bits, taps);
    const vw_u64 kept = centred >> VW_DOUBLE_SPARE_BITS << (64 - bits + VW_DOUBLE_SPARE_BITS);
    const vw_u32 one = vw_float_bits(1), mantissa = 0x7fffff;
    const vw_pair fraction = {vw_float_from_bits(one | (vw_u32)(kept >> 41)) - 1,
                              (vw_float_from_bits(one | ((vw_u32)(kept >> 18) & mantissa)) - 1) *
                                  0x1p-23f};
    return fraction;
}

/* The cubic B-spline's weights at the distances x and 2 - x. */
VW_FN void vw_weigh_cubic(vw_pair x, vw_pair *inner, vw_pair *outer)
{
    const vw_pair sixth = {0x1.555556p-3f, -0x1.555556p-28f};
    const vw_pair square = vw_pair_product(x, x), cube = vw_pair_product(square, x);
    *outer = vw_pair_product(cube, sixth);
    *inner = vw_pair_sum(vw_pair_sum(vw_pair_scaled(sixth, 4), vw_pair_scaled(square, -1)),
                         vw_pair_scaled(cube, 0.5f));
}

/* vw_spline_weights, in pairs. */
VW_FN void vw_weigh_in_pairs(vw_pair t, int taps, vw_pair *weight)
{
    const vw_pair s = {1 - t.high, -t.low};
    if (taps == 2) {
        weight[0] = s;
        weight[1] = t;
    } else if (taps == 3) {
        weight[0] = vw_pair_scaled(vw_pair_product(s, s), 0.5f);
        weight[1] = vw_pair_sum(vw_pair_product(s, t), vw_pair_of(0.5f));
        weight[2] = vw_pair_scaled(vw_pair_product(t, t), 0.5f);
    } else if (taps == 4) {
        vw_weigh_cubic(t, &weight[1], &weight[3]);
        vw_weigh_cubic(s, &weight[2], &weight[0]);
    }
}

VW_FN void vw_place_field_stencil(const vw_arguments *job, int axis, vw_i64 position,
                                  vw_field_stencil *at)
{
    const int taps = vw_taps(axis);
    const vw_index first = vw_first_tap(position, vw_bits(job), taps);
    const vw_pair t = vw_fraction_as_pair(position, vw_bits(job), taps);
    vw_weigh_in_pairs(t, taps, at->weight);
    /* A last tap of weight 0 must have no effect even if it is NaN, so it reads the one before. */
    const bool skips_last = taps > 1 && t.high + t.low == 0;
    VW_UNROLL
    for (int k = 0; k < taps; k++)
        at->offset[k] = vw_locate(&job->window[axis], first + k - (k == taps - 1 && skips_last)) *
                        vw_source_stride(job, axis);
}

/* The weights are positive and sum to 1, so the largest value bounds the sum. */
VW_FN vw_pair vw_blend_pairs(const vw_pair *value, const vw_pair *weight, int taps,
                             bool values_have_low)
{
    if (taps == 1)
        return value[0];
    float largest = fabs(value[0].high);
    VW_UNROLL
    for (int k = 1; k < taps; k++)
        largest = fmax(largest, fabs(value[k].high));
    return vw_pair_dot(weight, value, taps, largest, values_have_low);
}

VW_FN vw_pair vw_sample_line(vw_source_pointer source, vw_index line, const vw_field_stencil *at,
                             int taps)
{
    vw_pair values[VW_MAX_FIELD_TAPS];
    VW_UNROLL
    for (int k = 0; k < taps; k++)
        values[k] = vw_decode_pair(source[line + at->offset[k]], VW_SOURCE_TYPE);
    return vw_blend_pairs(values, at->weight, taps, vw_fills_pair(VW_SOURCE_TYPE));
}

/* The next stage reads the vectors back, so unlike vw_store_channels this leaves them in the cache.
 */
VW_FN void vw_store_vector(const vw_arguments *job, vw_target_pointer target,
                           const vw_index voxel[3], const vw_target_bits *vector)
{
    VW_EACH_CHANNEL(c)
        target[vw_layer_offset(&job->target, 0, c) + vw_voxel_offset(&job->target, voxel)] =
            vector[c];
}

#endif
