/* vw_real, the type that arithmetic on voxels uses, and the bits of floating-point numbers. */
#ifndef VW_MATH_REAL_H
#define VW_MATH_REAL_H

#include "math/dialect.h"

#if VW_REAL_IS_DOUBLE
typedef double vw_real;
#define VW_REAL(literal) literal
#define VW_REAL_MAX 1.7976931348623157e308
#define VW_REAL_TYPE VW_FLOAT64
#else
typedef float vw_real;
#define VW_REAL(literal) literal##f
#define VW_REAL_MAX 3.40282347e38f
#define VW_REAL_TYPE VW_FLOAT32
#endif

/* a * b + c, fused where that is one instruction. */
VW_FN vw_real vw_fma(vw_real a, vw_real b, vw_real c)
{
#ifdef VW_HAS_FMA
    return VW_MATH(fma)(a, b, c);
#else
    return a * b + c;
#endif
}

VW_FN bool vw_is_finite(vw_real value)
{
    return VW_MATH(fabs)(value) <= VW_REAL_MAX;
}

typedef union vw_float_pun {
    float value;
    vw_u32 bits;
} vw_float_pun;

VW_FN float vw_float_from_bits(vw_u32 bits)
{
    vw_float_pun pun;
    pun.bits = bits;
    return pun.value;
}

VW_FN vw_u32 vw_float_bits(float value)
{
    vw_float_pun pun;
    pun.value = value;
    return pun.bits;
}

#if VW_HAS_DOUBLE
typedef union vw_double_pun {
    double value;
    vw_u64 bits;
} vw_double_pun;

VW_FN double vw_double_from_bits(vw_u64 bits)
{
    vw_double_pun pun;
    pun.bits = bits;
    return pun.value;
}

VW_FN vw_u64 vw_double_bits(double value)
{
    vw_double_pun pun;
    pun.value = value;
    return pun.bits;
}
#endif

VW_FN vw_real vw_nan(void)
{
    return vw_float_from_bits(0x7fc00000);
}

#endif
