/* Making a result from several samplings of one voxel, which are its *parts*. */
#ifndef VW_MATH_FINISH_H
#define VW_MATH_FINISH_H

#include "math/convert.h"
#include "math/missing.h"
#include "math/prefilter.h"

/* With only values, there are slopes to turn. With non-finite voxels, the plain values are sampled
 * without the prefilter. With missing data, both plain parts are sampled linearly. */
enum { VW_FINISH_VALUES, VW_FINISH_NON_FINITE, VW_FINISH_MISSING };
enum { VW_PART_VALUES, VW_PART_MASK, VW_PART_PLAIN_VALUES, VW_PART_PLAIN_MASK, VW_PART_COUNT };

/* An outside voxel has this NaN, which no arithmetic makes, as its first part. */
#define VW_OUTSIDE_MARK(is_double) ((is_double) ? 0x7ffc0751de0751deUL : 0x7fe0751dUL)

VW_FN bool vw_is_marked_outside(vw_real value)
{
    return vw_encode(value, VW_REAL_TYPE, VW_ROUND_NEAREST, 0) ==
           VW_OUTSIDE_MARK(VW_REAL_IS_DOUBLE);
}

/* NaN if it is missing. With one tap, the value is a `lone` coefficient. */
VW_FN vw_real vw_finished_value(const vw_real part[VW_PART_COUNT], int way, bool lone,
                                vw_real min_weight, vw_real margin)
{
    if (way == VW_FINISH_VALUES)
        return part[VW_PART_VALUES];
    if (way == VW_FINISH_NON_FINITE)
        return vw_masked_result(part[VW_PART_VALUES], part[VW_PART_MASK],
                                part[VW_PART_PLAIN_VALUES], lone);
    const bool linear = vw_needs_linear(part[VW_PART_MASK], margin);
    const vw_real ratio = (linear ? part[VW_PART_PLAIN_VALUES] : part[VW_PART_VALUES]) /
                          (linear ? part[VW_PART_PLAIN_MASK] : part[VW_PART_MASK]);
    return vw_is_missing(part[VW_PART_PLAIN_MASK], min_weight, margin) ? vw_nan() : ratio;
}

/* The quotient rule, given the parts' slopes along one axis. A value that is not finite has none.
 */
VW_FN vw_real vw_finished_slope(const vw_real part[VW_PART_COUNT],
                                const vw_real slope[VW_PART_COUNT], vw_real value, int way,
                                vw_real margin)
{
    if (way == VW_FINISH_VALUES)
        return vw_is_finite(value) ? slope[VW_PART_VALUES] : vw_nan();
    if (way == VW_FINISH_MISSING && vw_needs_linear(part[VW_PART_MASK], margin))
        return (slope[VW_PART_PLAIN_VALUES] - value * slope[VW_PART_PLAIN_MASK]) /
               part[VW_PART_PLAIN_MASK];
    return (slope[VW_PART_VALUES] - value * slope[VW_PART_MASK]) / part[VW_PART_MASK];
}

/* A valid result that an integer type would store as `nodata` moves one step from it. */
VW_FN vw_real vw_avoid_nodata(vw_real value, vw_real nodata, int type, int rounding,
                              vw_real tolerance)
{
    const vw_real least = (vw_real)vw_integer_min(type), greatest = vw_integer_limit(type) - 1;
    const vw_real stored = vw_clip(vw_round(value, rounding, tolerance), least, greatest);
    const bool down = nodata == greatest || (value < nodata && nodata != least);
    return stored == nodata ? nodata + (down ? -1 : 1) : value;
}

/* Whether a stored value equals `nodata`, which has the same type, or in a mask, 0. */
VW_FN bool vw_same_value(vw_u64 bits, vw_u64 other, int type)
{
    const vw_u64 sign = vw_is_integer(type) ? 0 : (vw_u64)1 << (8 * vw_size_of(type) - 1);
    return (bits == other) | (((bits | other) & ~sign) == 0);
}

#endif
