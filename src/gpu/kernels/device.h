/* The one place where the kernels' CUDA and OpenCL forms differ. The VW_ settings that a kernel is
 * compiled with are listed in gpu/variant.h. */
#ifndef VW_GPU_KERNELS_DEVICE_H
#define VW_GPU_KERNELS_DEVICE_H

#include "math/real.h"

#define VW_THREADS (VW_THREADS_X * VW_THREADS_Y * VW_THREADS_Z)

#if defined(__OPENCL_VERSION__)

#define VW_ENTRY __kernel __attribute__((reqd_work_group_size(VW_THREADS, 1, 1))) void
#define VW_GLOBAL __global
#define VW_LOCAL __local
#define VW_SHARED __local
#define VW_RESTRICT restrict
#define VW_THREAD ((int)get_local_id(0))
#define VW_GROUP_X ((vw_u32)get_group_id(0))
#define VW_GROUP_Y ((vw_u32)get_group_id(1))
#define VW_GROUP_Z ((vw_u32)get_group_id(2))
#define VW_GROUPS_X ((vw_u32)get_num_groups(0))
#define VW_BARRIER() barrier(CLK_LOCAL_MEM_FENCE)
#define VW_STORE_ONCE(address, value) (*(address) = (value))
#if VW_REAL_IS_DOUBLE
typedef double4 vw_quad;
#else
typedef float4 vw_quad;
#endif

#else

#define VW_ENTRY extern "C" __global__ __launch_bounds__(VW_THREADS) void
#define VW_GLOBAL
#define VW_LOCAL
#define VW_SHARED __shared__
#define VW_RESTRICT __restrict__
#define VW_THREAD ((int)threadIdx.x)
#define VW_GROUP_X blockIdx.x
#define VW_GROUP_Y blockIdx.y
#define VW_GROUP_Z blockIdx.z
#define VW_GROUPS_X gridDim.x
#define VW_BARRIER() __syncthreads()
/* The kernel never reads it again, so it need not push the source out of the cache. */
#define VW_STORE_ONCE(address, value) __stcs(address, value)
typedef struct __align__(16) vw_quad
{
    vw_real x, y, z, w;
}
vw_quad;

#endif

#define VW_LOOP _Pragma("unroll 1")

#endif
