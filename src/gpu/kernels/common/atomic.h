/* Atomic operations, in CUDA's and OpenCL's forms. None gives the old value. */
#ifndef VW_GPU_KERNELS_COMMON_ATOMIC_H
#define VW_GPU_KERNELS_COMMON_ATOMIC_H

#include "gpu/kernels/common/device.h"
#include "math/convert.h"

#if defined(__OPENCL_VERSION__)

#define VW_ATOMIC_ADD atomic_add
#define VW_ATOMIC_MIN atomic_min
#define VW_ATOMIC_MAX atomic_max
#define VW_ATOMIC_OR atomic_or
#define VW_NEAREST_INT convert_int_rte

#if defined(__NV_CL_C_VERSION)
VW_FN void vw_atomic_add_real(VW_GLOBAL vw_real *sum, vw_real value)
{
#if VW_REAL_IS_DOUBLE
    asm volatile("red.global.add.f64 [%0], %1;" ::"l"(sum), "d"(value));
#else
    asm volatile("red.global.add.f32 [%0], %1;" ::"l"(sum), "f"(value));
#endif
}

VW_FN void vw_atomic_add_64(VW_GLOBAL vw_u64 *sum, vw_u64 value)
{
    asm volatile("red.global.add.u64 [%0], %1;" ::"l"(sum), "l"(value));
}
#else
#if VW_REAL_IS_DOUBLE
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
typedef vw_u64 vw_real_bits;
#define VW_COMPARE_AND_SWAP atom_cmpxchg
#else
typedef vw_u32 vw_real_bits;
#define VW_COMPARE_AND_SWAP atomic_cmpxchg
#endif

VW_FN void vw_atomic_add_real(VW_GLOBAL vw_real *sum, vw_real value)
{
    vw_real_bits expected, found = 0;
    do {
        expected = found;
        found = VW_COMPARE_AND_SWAP(
            (volatile VW_GLOBAL vw_real_bits *)sum, expected,
            (vw_real_bits)vw_encode(vw_decode(expected, VW_REAL_TYPE) + value, VW_REAL_TYPE, 0, 0));
    } while (found != expected);
}

/* Each half is added by itself, which needs no extension. */
VW_FN void vw_atomic_add_64(VW_GLOBAL vw_u64 *sum, vw_u64 value)
{
    volatile VW_GLOBAL vw_u32 *halves = (volatile VW_GLOBAL vw_u32 *)sum;
    const vw_u32 low = (vw_u32)value, carry = atomic_add(halves, low) + low < low;
    atomic_add(halves + 1, (vw_u32)(value >> 32) + carry);
}
#endif

#else

#define VW_ATOMIC_ADD atomicAdd
#define VW_ATOMIC_MIN atomicMin
#define VW_ATOMIC_MAX atomicMax
#define VW_ATOMIC_OR atomicOr
#define VW_NEAREST_INT __float2int_rn
#define vw_atomic_add_real atomicAdd
#define vw_atomic_add_64 atomicAdd

#endif

#endif
