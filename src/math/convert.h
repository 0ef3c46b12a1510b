/* Between the stored types and vw_real. A stored value travels as its bits, in the low end of a
 * vw_u64. With a constant `type`, each function shrinks to a few instructions. */
#ifndef VW_MATH_CONVERT_H
#define VW_MATH_CONVERT_H

#include "math/half.h"

VW_FN bool vw_is_integer(int type)
{
    return type < VW_FLOAT16;
}

VW_FN bool vw_is_signed_integer(int type)
{
    return type == VW_INT8 || type == VW_INT16 || type == VW_INT32 || type == VW_INT64;
}

/* The bits of an integer type that are not its sign. */
VW_FN int vw_integer_digits(int type)
{
    const int bits = type <= VW_INT8 ? 8 : type <= VW_INT16 ? 16 : type <= VW_INT32 ? 32 : 64;
    return vw_is_signed_integer(type) ? bits - 1 : bits;
}

/* vw_type_size, in a form that the compiler folds. */
VW_FN int vw_size_of(int type)
{
    return vw_is_integer(type)  ? (vw_integer_digits(type) + 1) / 8
           : type == VW_FLOAT64 ? 8
           : type == VW_FLOAT32 ? 4
                                : 2;
}

VW_FN vw_u64 vw_integer_max(int type)
{
    return ~(vw_u64)0 >> (64 - vw_integer_digits(type));
}

VW_FN vw_i64 vw_integer_min(int type)
{
    return vw_is_signed_integer(type) ? -(vw_i64)vw_integer_max(type) - 1 : 0;
}

/* One more than the largest value: a power of two, and so exact. NVIDIA's compiler folds its
 * conversion only from a signed type. */
VW_FN vw_real vw_integer_limit(int type)
{
    return 4 * (vw_real)((vw_i64)1 << (vw_integer_digits(type) - 2));
}

VW_FN vw_real vw_decode(vw_u64 bits, int type)
{
    switch (type) {
    case VW_UINT8: return (vw_real)(unsigned char)bits;
    case VW_INT8: return (vw_real)(signed char)bits;
    case VW_UINT16: return (vw_real)(unsigned short)bits;
    case VW_INT16: return (vw_real)(short)bits;
    case VW_UINT32: return (vw_real)(vw_u32)bits;
    case VW_INT32: return (vw_real)(int)bits;
    case VW_UINT64: return (vw_real)bits;
    case VW_INT64: return (vw_real)(vw_i64)bits;
    case VW_FLOAT16: return vw_half_widen((unsigned short)bits);
    case VW_BFLOAT16: return vw_float_from_bits((vw_u32)bits << 16);
#if VW_HAS_DOUBLE
    case VW_FLOAT64: return (vw_real)vw_double_from_bits(bits);
#endif
    default: return vw_float_from_bits((vw_u32)bits);
    }
}

/* Not floor(value + 0.5), whose addition rounds 0.49999997 up and spoils large odd numbers. */
VW_FN vw_real vw_round_half_up(vw_real value)
{
    const vw_real below = VW_MATH(floor)(value);
    return value - below >= VW_REAL(0.5) ? below + 1 : below;
}

/* Truncation spares a value within `tolerance` of a whole number: 99.99999 was meant to be 100. */
VW_FN vw_real vw_round(vw_real value, int rounding, vw_real tolerance)
{
    if (rounding == VW_ROUND_HALF_AWAY)
        return VW_MATH(copysign)(vw_round_half_up(VW_MATH(fabs)(value)), value);
    const vw_real nearest = vw_round_half_up(value);
    if (rounding == VW_ROUND_NEAREST)
        return nearest;
    return VW_MATH(fabs)(value - nearest) <= tolerance ? nearest : VW_MATH(trunc)(value);
}

/* NaN counts as 0. */
VW_FN vw_real vw_at_least(vw_real whole, vw_real least)
{
    const vw_real number = isnan(whole) ? 0 : whole;
    return number > least ? number : least;
}

/* vw_saturate for a type of up to 16 bits, given its bounds. */
VW_FN int vw_saturate_short(vw_real whole, vw_real least, vw_real most)
{
    const vw_real raised = vw_at_least(whole, least);
    return (int)(raised < most ? raised : most);
}

/* A whole number, infinity or NaN as an integer type. */
VW_FN vw_u64 vw_saturate(vw_real whole, int type)
{
    const vw_real least = (vw_real)vw_integer_min(type), limit = vw_integer_limit(type);
    if (vw_integer_digits(type) <= 16)
        return (vw_u64)vw_saturate_short(whole, least, limit - 1);
    const vw_real raised = vw_at_least(whole, least);
    /* vw_real may not hold the largest value of a wider type. */
    const vw_real castable = raised < limit ? raised : 0;
    const vw_u64 bits = type == VW_UINT64  ? (vw_u64)castable
                        : type == VW_INT32 ? (vw_u64)(int)castable
                                           : (vw_u64)(vw_i64)castable;
    return raised < limit ? bits : vw_integer_max(type);
}

VW_FN vw_u64 vw_to_integer(vw_real value, int type, int rounding, vw_real tolerance)
{
#if defined(__CUDACC__) && !VW_REAL_IS_DOUBLE
    /* An addition that rounds down never crosses a whole number, and the conversion makes NaN 0. */
    if (rounding == VW_ROUND_NEAREST && vw_integer_digits(type) < 32) {
        const int whole = __float2int_rd(__fadd_rd(value, 0.5f));
        return (vw_u64)min(max(whole, (int)vw_integer_min(type)), (int)vw_integer_max(type));
    }
#endif
    return vw_saturate(vw_round(value, rounding, tolerance), type);
}

VW_FN vw_u64 vw_encode(vw_real value, int type, int rounding, vw_real tolerance)
{
    switch (type) {
    case VW_FLOAT16: return vw_half_narrow((float)value);
    case VW_BFLOAT16: return vw_bfloat_narrow((float)value);
    case VW_FLOAT32: return vw_float_bits((float)value);
#if VW_HAS_DOUBLE
    case VW_FLOAT64: return vw_double_bits(value);
#endif
    default: return vw_to_integer(value, type, rounding, tolerance);
    }
}

/* Clipping leaves NaN and infinities as they are. */
VW_FN vw_real vw_clip(vw_real value, vw_real least, vw_real greatest)
{
    const vw_real clipped = value < least ? least : value > greatest ? greatest : value;
    return vw_is_finite(value) ? clipped : value;
}

/* From one type to another. Integers never pass through vw_real, and within a type no bit changes.
 * Above a value's own bits, `bits` must be zero. */
VW_FN vw_u64 vw_recode(vw_u64 bits, int from, int to, int rounding, vw_real tolerance)
{
    if (from == to)
        return bits;
    if (!vw_is_integer(from) || !vw_is_integer(to))
        return vw_encode(vw_decode(bits, from), to, rounding, tolerance);
    if (bits > vw_integer_max(from)) {
        const vw_i64 negative = (vw_i64)(bits | ~vw_integer_max(from));
        return (vw_u64)(negative > vw_integer_min(to) ? negative : vw_integer_min(to));
    }
    return bits < vw_integer_max(to) ? bits : vw_integer_max(to);
}

#endif
