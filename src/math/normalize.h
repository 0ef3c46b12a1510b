/* Making a result from several samplings of one voxel, which are its *terms*. */
#ifndef VW_MATH_NORMALIZE_H
#define VW_MATH_NORMALIZE_H

#include "math/convert.h"
#include "math/missing.h"
#include "math/prefilter.h"

/* The modes. Without normalising, the stage only transforms derivatives. With non-finite voxels,
 * the plain values skip the prefilter. With missing data, both plain terms are sampled linearly. */
enum { VW_NORMALIZE_NOTHING, VW_NORMALIZE_NON_FINITE, VW_NORMALIZE_MISSING };
enum { VW_TERM_VALUES, VW_TERM_MASK, VW_TERM_PLAIN_VALUES, VW_TERM_PLAIN_MASK, VW_TERM_COUNT };

/* An outside voxel has this NaN, which no arithmetic makes, as its first term. */
#define VW_OUTSIDE_MARK(is_double) ((is_double) ? 0x7ffc0751de0751deUL : 0x7fe0751dUL)

VW_FN bool vw_is_marked_outside(vw_real value)
{
    return vw_encode(value, VW_REAL_TYPE, VW_ROUND_NEAREST, 0) ==
           VW_OUTSIDE_MARK(VW_REAL_IS_DOUBLE);
}

/* Combines the terms, into NaN if the voxel is missing. vw_masked_result explains `one_tap`. */
VW_FN vw_real vw_normalized_result(const vw_real term[VW_TERM_COUNT], int mode, bool one_tap,
                                   vw_real min_weight, vw_real margin)
{
    if (mode == VW_NORMALIZE_NOTHING)
        return term[VW_TERM_VALUES];
    if (mode == VW_NORMALIZE_NON_FINITE)
        return vw_masked_result(term[VW_TERM_VALUES], term[VW_TERM_MASK],
                                term[VW_TERM_PLAIN_VALUES], one_tap);
    const bool linear = vw_needs_linear(term[VW_TERM_MASK], margin);
    const vw_real ratio = (linear ? term[VW_TERM_PLAIN_VALUES] : term[VW_TERM_VALUES]) /
                          (linear ? term[VW_TERM_PLAIN_MASK] : term[VW_TERM_MASK]);
    return vw_is_missing(term[VW_TERM_PLAIN_MASK], min_weight, margin) ? vw_nan() : ratio;
}

/* The quotient rule, given the terms' derivatives along one axis. NaN if the value is not
 * finite. */
VW_FN vw_real vw_quotient_derivative(const vw_real term[VW_TERM_COUNT],
                                     const vw_real derivative[VW_TERM_COUNT], vw_real value,
                                     int mode, vw_real margin)
{
    if (mode == VW_NORMALIZE_NOTHING)
        return vw_is_finite(value) ? derivative[VW_TERM_VALUES] : vw_nan();
    if (mode == VW_NORMALIZE_MISSING && vw_needs_linear(term[VW_TERM_MASK], margin))
        return (derivative[VW_TERM_PLAIN_VALUES] - value * derivative[VW_TERM_PLAIN_MASK]) /
               term[VW_TERM_PLAIN_MASK];
    return (derivative[VW_TERM_VALUES] - value * derivative[VW_TERM_MASK]) / term[VW_TERM_MASK];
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
