/* Means. Integers are summed as integers, and so exactly. Floats are scaled down first, so that
 * their sums cannot overflow. The includer sets VW_SUMS_ARE_WHOLE and VW_SUM_SIZE. */
#ifndef VW_MATH_SUM_H
#define VW_MATH_SUM_H

#include "math/rank.h"
#include "math/window.h"

#if VW_SUMS_ARE_WHOLE && VW_SUM_SIZE == 8
typedef vw_i64 vw_sum;
#elif VW_SUMS_ARE_WHOLE
typedef int vw_sum;
#else
typedef vw_real vw_sum;
#endif

VW_FN vw_sum vw_whole_of(vw_u64 bits, int type)
{
    switch (type) {
    case VW_INT8: return (vw_sum)(signed char)bits;
    case VW_INT16: return (vw_sum)(short)bits;
    case VW_INT32: return (vw_sum)(int)bits;
    default: return (vw_sum)(vw_i64)bits;
    }
}

VW_FN bool vw_is_summed_in_halves(int type)
{
    return VW_SUMS_ARE_WHOLE && vw_size_of(type) == 8;
}

/* What a valid voxel adds to one part of a sum. Halves are those of its key, which has no sign. */
VW_FN vw_sum vw_term(vw_u64 bits, int type, int part, vw_real scale)
{
    if (part == VW_SUM_OF_VALID)
        return 1;
    if (!VW_SUMS_ARE_WHOLE)
        return (vw_sum)(vw_decode(bits, type) * scale);
    if (!vw_is_summed_in_halves(type))
        return vw_whole_of(bits, type);
    const vw_u64 key = bits ^ (vw_u64)vw_integer_min(type);
    return (vw_sum)(part == VW_SUM_OF_HIGH_HALVES ? key >> 32 : key & 0xffffffff);
}

/* vw_term for the constant, which is given both as the source's bits and as a real. */
VW_FN vw_sum vw_term_of_constant(vw_u64 bits, vw_real value, int type, int part, vw_real scale)
{
    return VW_SUMS_ARE_WHOLE || part == VW_SUM_OF_VALID ? vw_term(bits, type, part, scale)
                                                        : (vw_sum)(value * scale);
}

/* A term that occurs no times has no effect, even if it is NaN. */
VW_FN vw_sum vw_with_terms(vw_sum sum, vw_sum term, vw_sum times)
{
    return times > 0 ? sum + times * term : sum;
}

/* A fraction that every rounding treats as it does remainder / count. */
VW_FN vw_real vw_telling_fraction(vw_sum remainder, vw_sum count)
{
    return remainder == 0                   ? 0
           : remainder < count - remainder  ? VW_REAL(0.25)
           : remainder == count - remainder ? VW_REAL(0.5)
                                            : VW_REAL(0.75);
}

/* No processor divides integers quickly. This is the quotient, rounded down, or one more. */
VW_FN vw_real vw_estimated_mean(vw_sum sum, vw_real share)
{
    return VW_MATH(floor)(vw_fma((vw_real)sum, share, VW_REAL(0.5)));
}

/* The exact mean of whole terms, with halves rounded up. */
VW_FN vw_sum vw_nearest_mean(vw_sum sum, vw_sum count)
{
    const vw_sum estimate = (vw_sum)vw_estimated_mean(sum, 1 / (vw_real)count);
    const vw_sum excess = sum - estimate * count;
    return estimate + (excess >= count - excess) - (-excess > count + excess);
}

/* The mean of `count` terms. An exact one that is to be `rounded` does so as the true mean would.
 */
VW_FN vw_real vw_mean(vw_sum sum, vw_sum count, vw_real scale, bool rounded)
{
    if (!VW_SUMS_ARE_WHOLE)
        return (vw_real)sum / ((vw_real)count * scale);
    const vw_real share = 1 / (vw_real)count, estimate = vw_estimated_mean(sum, share);
    const vw_sum excess = sum - (vw_sum)estimate * count;
    if (!rounded)
        return vw_fma((vw_real)excess, share, estimate);
    return (excess < 0 ? estimate - 1 : estimate) +
           vw_telling_fraction(excess < 0 ? excess + count : excess, count);
}

/* The mean of 64-bit integers, which no real can hold. */
typedef struct vw_long_mean {
    vw_real value;
    vw_u64 rounded; /* its bits */
    bool went_up;
} vw_long_mean;

VW_FN vw_long_mean vw_mean_of_halves(vw_u64 high, vw_u64 low, vw_u64 count, int type, int rounding)
{
    const vw_u64 rest = (high % count << 32) + low, remainder = rest % count;
    const vw_u64 below = ((high / count << 32) + rest / count) ^ (vw_u64)vw_integer_min(type);
    const vw_real of_its_sign = below > vw_integer_max(type) ? -2 : 1;
    const bool up = vw_round(of_its_sign + vw_telling_fraction((vw_sum)remainder, (vw_sum)count),
                             rounding, 0) > of_its_sign;
    const vw_long_mean mean = {vw_decode(below, type) + (vw_real)remainder / (vw_real)count,
                               below + up, up};
    return mean;
}

#endif
