/* A splat's sums as integers, whose order does not matter.
 *
 * Each channel is scaled by a power of two that suits its largest value. The two lowest bits of a
 * sum say whether it has met +infinity and -infinity, and a NaN sets both. In double precision, a
 * second word holds the bits below the first one's. */
#ifndef VW_GPU_KERNELS_BATCH_INTEGER_SUMS_H
#define VW_GPU_KERNELS_BATCH_INTEGER_SUMS_H

#include "gpu/kernels/batch/group.h"
#include "gpu/kernels/common/atomic.h"

enum { VW_MET_PLUS_INFINITY = 1, VW_MET_MINUS_INFINITY = 2, VW_SUM_FLAGS = 3 };
enum { VW_EXPONENT_BIAS = 1100 }; /* keeps all exponents above the 0 of cleared memory */

VW_FN VW_GLOBAL int *vw_exponent_of_channel(const vw_batch *batch, int item, int channel)
{
    return (VW_GLOBAL int *)vw_channel_of(batch, VW_PARTIALS, item, channel);
}

/* A power of two, as two factors, since it may be beyond a real's range. */
typedef struct vw_power {
    vw_real first, second;
} vw_power;

/* What takes a channel's values to integers or, with a `sign` of -1, back. */
VW_FN vw_power vw_scale_of_channel(const vw_batch *batch, int item, int channel, int sign)
{
    const int stored =
        vw_form_of(batch)->sum_words ? *vw_exponent_of_channel(batch, item, channel) : 0;
    const int shift = stored ? sign * (batch->job->sum_bits - (stored - VW_EXPONENT_BIAS)) : 0;
    const vw_power power = {ldexp((vw_real)1, shift / 2), ldexp((vw_real)1, shift - shift / 2)};
    return power;
}

/* Adds to a voxel of the image, whichever way that holds its sums. */
VW_FN void vw_add_to_sum(const vw_batch *batch, VW_GLOBAL char *channel, vw_index offset,
                         vw_real value, vw_power scale)
{
    if (!vw_form_of(batch)->sum_words) {
        vw_atomic_add_real((VW_GLOBAL vw_real *)channel + offset, value);
        return;
    }
    VW_GLOBAL vw_u64 *sum = (VW_GLOBAL vw_u64 *)channel + offset;
    if (!vw_is_finite(value)) {
        VW_ATOMIC_OR((VW_GLOBAL vw_u32 *)sum, (vw_u32)(value > 0   ? VW_MET_PLUS_INFINITY
                                                       : value < 0 ? VW_MET_MINUS_INFINITY
                                                                   : VW_SUM_FLAGS));
        return;
    }
    const vw_real scaled = value * scale.first * scale.second, whole = rint(scaled);
    vw_atomic_add_64(sum, (vw_u64)(vw_i64)whole << 2);
    if (vw_form_of(batch)->sum_words > 1)
        vw_atomic_add_64(sum + 1, (vw_u64)(vw_i64)ldexp(scaled - whole, batch->job->sum_bits));
}

VW_FN vw_real vw_value_of_sum(const vw_batch *batch, VW_GLOBAL const vw_i64 *sum, vw_power unscale)
{
    const int flags = (int)sum[0] & VW_SUM_FLAGS;
    const vw_real infinity = vw_float_from_bits(0x7f800000);
    vw_real scaled = (vw_real)(sum[0] >> 2);
    if (vw_form_of(batch)->sum_words > 1)
        scaled += ldexp((vw_real)sum[1], -batch->job->sum_bits);
    return !flags                          ? scaled * unscale.first * unscale.second
           : flags == VW_MET_PLUS_INFINITY ? infinity
           : flags == VW_SUM_FLAGS         ? vw_nan()
                                           : -infinity;
}

#endif
