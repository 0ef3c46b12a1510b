/* Floats of 16 bits (IEEE halves and bfloat16), held as those bits. Narrowing rounds to even. */
#ifndef VW_MATH_HALF_H
#define VW_MATH_HALF_H

#include "math/real.h"

VW_FN float vw_half_widen(unsigned short bits)
{
#if defined(__OPENCL_VERSION__)
    return vload_half(0, (const half *)&bits);
#elif defined(__CUDACC__)
    float value;
    asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
    return value;
#else
    /* Written without branches, so that loops over it vectorise. */
    const vw_u32 sign = (vw_u32)(bits & 0x8000) << 16, rest = bits & 0x7fff;
    const vw_u32 subnormal = vw_float_bits((float)(int)rest * 0x1p-24f);
    const vw_u32 normal = (rest << 13) + (rest >= 0x7c00 ? 0x70000000 : 0x38000000);
    return vw_float_from_bits(sign | (rest < 0x400 ? subnormal : normal));
#endif
}

VW_FN unsigned short vw_half_narrow(float value)
{
#if defined(__OPENCL_VERSION__)
    unsigned short bits;
    vstore_half_rte(value, 0, (half *)&bits);
    return bits;
#elif defined(__CUDACC__)
    unsigned short bits;
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(value));
    return bits;
#else
    const vw_u32 sign = vw_float_bits(value) >> 16 & 0x8000, rest = vw_float_bits(fabsf(value));
    /* The last place of 0.5f is that of a subnormal half, so this addition does the rounding. */
    const vw_u32 subnormal = vw_float_bits(fabsf(value) + 0.5f) - vw_float_bits(0.5f);
    const vw_u32 normal = (rest - 0x38000000 + 0xfff + (rest >> 13 & 1)) >> 13;
    const vw_u32 special = rest > 0x7f800000 ? 0x7e00 : 0x7c00;
    const vw_u32 finite = rest < 0x38800000 ? subnormal : normal;
    return (unsigned short)(sign | (rest < 0x47800000 ? finite : special));
#endif
}

VW_FN unsigned short vw_bfloat_narrow(float value)
{
    const vw_u32 bits = vw_float_bits(value);
    return (unsigned short)(isnan(value) ? 0x7fc0 : (bits + 0x7fff + (bits >> 16 & 1)) >> 16);
}

#endif
