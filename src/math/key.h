/* Stored values as unsigned numbers that sort as they do. */
#ifndef VW_MATH_KEY_H
#define VW_MATH_KEY_H

#include "math/convert.h"

/* On the CPU a key is as wide as a real, so that their vectors match. */
#if defined(VW_ON_HOST) ? VW_REAL_IS_DOUBLE : VW_SOURCE_SIZE == 8
typedef vw_u64 vw_key;
#else
typedef vw_u32 vw_key;
#endif

VW_FN vw_key vw_sign_bit(int type)
{
    return (vw_key)1 << (8 * vw_size_of(type) - 1);
}

VW_FN vw_key vw_all_bits(int type)
{
    return 2 * vw_sign_bit(type) - 1;
}

/* The two zeros of a float are one label. */
VW_FN vw_key vw_key_of(vw_key bits, int type)
{
    const vw_key sign = vw_sign_bit(type);
    if (vw_is_integer(type))
        return vw_is_signed_integer(type) ? bits ^ sign : bits;
    return bits > sign ? bits ^ vw_all_bits(type) : bits | sign;
}

VW_FN vw_key vw_bits_of_key(vw_key key, int type)
{
    const vw_key sign = vw_sign_bit(type);
    if (vw_is_integer(type))
        return vw_key_of(key, type);
    return key >= sign ? key ^ sign : key ^ vw_all_bits(type);
}

/* The bits of a value that the type holds. */
VW_FN vw_key vw_label_bits(vw_real value, int type)
{
    return (vw_key)vw_encode(value, type, VW_ROUND_NEAREST, 0) & vw_all_bits(type);
}

#endif
