/* Float-float arithmetic: a number as the sum of two floats, which is good to over 40 bits. It
 * stands in for the doubles that displacements would need. */
#ifndef VW_GPU_KERNELS_POSITIONS_PAIR_H
#define VW_GPU_KERNELS_POSITIONS_PAIR_H

#include "math/convert.h"

typedef struct vw_pair {
    float high, low;
} vw_pair;

/* Adding -0 changes no float, so the compiler drops it. It must keep an addition of +0. */
VW_FN vw_pair vw_pair_of(float value)
{
    const vw_pair pair = {value, -0.0f};
    return pair;
}

VW_FN vw_pair vw_pair_scaled(vw_pair a, float power_of_two)
{
    const vw_pair scaled = {a.high * power_of_two, a.low * power_of_two};
    return scaled;
}

/* Moves all that it can into `high`. Sums leave that to their callers, since few need it. */
VW_FN vw_pair vw_pair_normalized(vw_pair a)
{
    const float high = a.high + a.low;
    const vw_pair normal = {high, a.low - (high - a.high)};
    return normal;
}

/* Knuth's two-sum recovers what the addition rounds away. */
VW_FN vw_pair vw_pair_sum(vw_pair a, vw_pair b)
{
    const float high = a.high + b.high, from_b = high - a.high;
    const float lost = (a.high - (high - from_b)) + (b.high - from_b);
    const vw_pair sum = {high, lost + (a.low + b.low)};
    return sum;
}

VW_FN vw_pair vw_pair_product(vw_pair a, vw_pair b)
{
    const float high = a.high * b.high, lost = fma(a.high, b.high, -high);
    const vw_pair product = {high, fma(a.high, b.low, fma(a.low, b.high, lost))};
    return product;
}

/* Whether one float is too short for the values of a type. */
VW_FN bool vw_fills_pair(int type)
{
    return type == VW_FLOAT64 || type == VW_FLOAT_PAIR;
}

/* sum + weight * value, for a sum that the product changes by less than a factor of two. That
 * change is then exact, and one fma recovers what the other rounded away. */
VW_FN vw_pair vw_pair_accumulate(vw_pair sum, vw_pair weight, vw_pair value, bool value_has_low)
{
    const float high = fma(weight.high, value.high, sum.high);
    const float lost = fma(weight.high, value.high, sum.high - high);
    const float low = fma(weight.low, value.high, sum.low + lost);
    const vw_pair more = {high, value_has_low ? fma(weight.high, value.low, low) : low};
    return more;
}

/* A weighted sum, none of whose partial sums exceeds `bound`. A bias keeps them all alike in size.
 */
VW_FN vw_pair vw_pair_dot(const vw_pair *weight, const vw_pair *value, int count, float bound,
                          bool values_have_low)
{
    const float bias = 4 * bound;
    vw_pair sum = vw_pair_of(bias);
    VW_UNROLL
    for (int k = 0; k < count; k++)
        sum = vw_pair_accumulate(sum, weight[k], value[k], values_have_low);
    sum.high -= bias;
    return sum;
}

/* The first 47 bits of a float64, by integer operations. What is too large for a float is NaN. */
VW_FN vw_pair vw_pair_of_float64(vw_u64 bits)
{
    const vw_u32 sign = 0x80000000, mantissa = 0x7fffff, rebias = 1023 - 127;
    const vw_u32 upper = (vw_u32)(bits >> 32), exponent = upper & 0x7ff00000;
    /* Masks keep the compiler from branching, which would hold up the next loads. */
    const vw_u32 unless_tiny = -(vw_u32)(exponent > rebias << 20);
    const vw_u32 if_huge = -(vw_u32)(exponent >= (rebias + 255) << 20);
    const vw_u32 truncated = ((vw_u32)(bits >> 29) - (rebias << 23)) | (upper & sign);
    const vw_u32 high = (truncated & unless_tiny) | if_huge;
    const vw_u32 power = high & ~mantissa, next = (vw_u32)bits >> 6 & mantissa;
    const vw_pair pair = {vw_float_from_bits(high),
                          (vw_float_from_bits(power | next) - vw_float_from_bits(power)) *
                              0x1p-23f};
    return pair;
}

VW_FN vw_pair vw_decode_pair(vw_u64 bits, int type)
{
    const vw_pair stored = {vw_float_from_bits((vw_u32)bits),
                            vw_float_from_bits((vw_u32)(bits >> 32))};
    return type == VW_FLOAT_PAIR ? stored
           : type == VW_FLOAT64  ? vw_pair_of_float64(bits)
                                 : vw_pair_of(vw_decode(bits, type));
}

/* Memory holds pairs normalised. */
VW_FN vw_u64 vw_encode_pair(vw_pair a)
{
    const vw_pair normal = vw_pair_normalized(a);
    return vw_float_bits(normal.high) | (vw_u64)vw_float_bits(normal.low) << 32;
}

#endif
