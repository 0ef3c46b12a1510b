/* Results that are picked from among stored values, and never pass through a float. */
#ifndef VW_MATH_RANK_H
#define VW_MATH_RANK_H

#include "math/key.h"

VW_FN bool vw_bits_are_nan(vw_key bits, int type)
{
    const vw_u64 infinity = type == VW_FLOAT16    ? 0x7c00
                            : type == VW_BFLOAT16 ? 0x7f80
                            : type == VW_FLOAT32  ? 0x7f800000
                                                  : (vw_u64)0x7ff << 52;
    return !vw_is_integer(type) && (bits & ~vw_sign_bit(type)) > (vw_key)infinity;
}

/* The highest rank is that of the greatest value, or of the `least`. NaN outranks all. */
VW_FN vw_key vw_rank_of(vw_key bits, int type, bool least)
{
    return vw_bits_are_nan(bits, type) ? vw_all_bits(type)
                                       : vw_key_of(bits, type) ^ (least ? vw_all_bits(type) : 0);
}

VW_FN vw_key vw_bits_of_rank(vw_key rank, int type, bool least)
{
    return vw_bits_of_key(rank ^ (least ? vw_all_bits(type) : 0), type);
}

/* vw_avoid_nodata for the bits of an integer. `is_below` says where the value lay before it was
 * rounded. */
VW_FN vw_u64 vw_step_aside(vw_u64 bits, vw_u64 nodata, int type, bool is_below)
{
    const int unused = 64 - 8 * vw_size_of(type);
    if ((bits ^ nodata) << unused)
        return bits;
    const bool is_least = !((nodata ^ (vw_u64)vw_integer_min(type)) << unused);
    const bool is_greatest = !((nodata ^ vw_integer_max(type)) << unused);
    return is_greatest || (is_below && !is_least) ? nodata - 1 : nodata + 1;
}

/* vw_recode, for a valid value that must not become any no-data value of an integer target. */
VW_FN vw_u64 vw_recode_valid(vw_u64 bits, int from, int to, int rounding, vw_real tolerance,
                             bool has_nodata, vw_u64 nodata, bool is_below)
{
    const vw_u64 recoded = vw_recode(bits, from, to, rounding, tolerance);
    if (!has_nodata || !vw_is_integer(to))
        return recoded;
    return vw_step_aside(recoded, nodata, to,
                         vw_is_integer(from) ? is_below
                                             : vw_decode(bits, from) < vw_decode(nodata, to));
}

#endif
