/* Where the kernels' CUDA and OpenCL forms differ, beyond math/dialect.h, math/half.h and one
 * shortcut in math/convert.h. The VW_ settings that a kernel is compiled with are listed in
 * gpu/compile/variant.h. */
#ifndef VW_GPU_KERNELS_COMMON_DEVICE_H
#define VW_GPU_KERNELS_COMMON_DEVICE_H

#include "math/real.h"

#define VW_THREADS (VW_LAYER_THREADS * VW_THREADS_X * VW_THREADS_Y * VW_THREADS_Z)

#if defined(__OPENCL_VERSION__)

#ifdef VW_REGISTERS_ARE_CAPPED /* NVIDIA ignores the cap if it knows the group's size */
#define VW_ENTRY __kernel void
#else
#define VW_ENTRY __kernel __attribute__((reqd_work_group_size(VW_THREADS, 1, 1))) void
#endif
#define VW_LOCAL __local
#define VW_SHARED __local
#define VW_RESTRICT restrict
#define VW_THREAD ((int)get_local_id(0))
#define VW_GROUP_X ((vw_u32)get_group_id(0))
#define VW_GROUP_Y ((vw_u32)get_group_id(1))
#define VW_GROUP_Z ((vw_u32)get_group_id(2))
#define VW_GROUPS_X ((vw_u32)get_num_groups(0))
#define VW_BARRIER() barrier(CLK_LOCAL_MEM_FENCE)
#define VW_MUL_HIGH mul_hi
#define VW_LEADING_ZEROS clz
#define VW_LOAD_ONCE(address) (*(address))
#define VW_STORE_ONCE(address, value) (*(address) = (value))
#if VW_REAL_IS_DOUBLE
typedef double4 vw_quad;
#else
typedef float4 vw_quad;
#endif
#define VW_QUAD_OF_1 uchar4
#define VW_QUAD_OF_2 ushort4
#define VW_QUAD_OF_4 uint4
#define VW_QUAD_OF_8 ulong4

#if VW_TEXTURE_AXES
#if VW_TEXTURE_AXES == 3
#define VW_TEXTURE __read_only image3d_t
#define VW_TEXEL_AT(x, y, z) (float4)(x, y, z, 0)
#else
#define VW_TEXTURE __read_only image2d_t
#define VW_TEXEL_AT(x, y, z) (float2)(x, y)
#endif
__constant sampler_t vw_linearly =
    CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_LINEAR;
#define VW_READ_TEXEL(texture, x, y, z) read_imagef(texture, vw_linearly, VW_TEXEL_AT(x, y, z))
#endif

#else

#if VW_REGISTERS
#define VW_RESIDENT_THREADS (65536 / VW_REGISTERS)
#endif
#ifdef VW_RESIDENT_THREADS /* a kernel asks for few enough registers that so many fit */
#define VW_ENTRY \
    extern "C" __global__ __launch_bounds__(VW_THREADS, VW_RESIDENT_THREADS / VW_THREADS) void
#else
#define VW_ENTRY extern "C" __global__ __launch_bounds__(VW_THREADS) void
#endif
#define VW_LOCAL
#define VW_SHARED __shared__
#define VW_RESTRICT __restrict__
#define VW_THREAD ((int)threadIdx.x)
#define VW_GROUP_X blockIdx.x
#define VW_GROUP_Y blockIdx.y
#define VW_GROUP_Z blockIdx.z
#define VW_GROUPS_X gridDim.x
#define VW_BARRIER() __syncthreads()
#define VW_MUL_HIGH __umulhi
#define VW_LEADING_ZEROS __clz
/* The value in the other thread of an even and odd pair. All of a warp must get here. */
#define VW_OF_PARTNER(value) __shfl_xor_sync(~0U, value, 1)
/* For values that are used once, and so need not push the source out of the cache. */
#define VW_LOAD_ONCE(address) __ldcs(address)
#define VW_STORE_ONCE(address, value) __stcs(address, value)
typedef struct __align__(16) vw_quad
{
    vw_real x, y, z, w;
}
vw_quad;
#define VW_QUAD_OF_1 uchar4
#define VW_QUAD_OF_2 ushort4
#define VW_QUAD_OF_4 uint4
typedef struct __align__(16) vw_quad_of_8
{
    vw_u64 x, y, z, w;
}
vw_quad_of_8;
#define VW_QUAD_OF_8 vw_quad_of_8

#define VW_TEXTURE unsigned long long
#define VW_READ_TEXEL(texture, x, y, z) \
    (VW_TEXTURE_AXES == 3 ? tex3D<float4>(texture, x, y, z) : tex2D<float4>(texture, x, y))

#endif

#define VW_PRAGMA(words) _Pragma(#words)
#define VW_UNROLL_BY(times) VW_PRAGMA(unroll times)
#define VW_LOOP VW_UNROLL_BY(1)

/* A thread makes the channels of a colour, a texel or a gradient together. */
#define VW_EACH_CHANNEL(c) \
    VW_UNROLL for (int c = 0; c < VW_CHANNELS; c++) /* NOLINT(bugprone-macro-parentheses) */

/* Hides from the compiler how a number was computed. NVIDIA's would otherwise add a layer's offset
 * to each tap's again, in 64 bits: four instructions for an address instead of one. */
VW_FN vw_i64 vw_opaque(vw_i64 bytes)
{
#if defined(__CUDACC__) || defined(__NV_CL_C_VERSION)
    asm("" : "+l"(bytes));
#endif
    return bytes;
}

/* Four values of that size, as one load or store. */
#define VW_QUAD_OF_EXPANDED(size) VW_QUAD_OF_##size
#define VW_QUAD_OF(size) VW_QUAD_OF_EXPANDED(size)

#endif
