/* What lets the headers in this folder compile as C, CUDA and OpenCL C. On a GPU, the names of the
 * public enums arrive as macros. */
#ifndef VW_MATH_DIALECT_H
#define VW_MATH_DIALECT_H

#if defined(__OPENCL_VERSION__)

#if VW_HAS_DOUBLE
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif
#pragma OPENCL FP_CONTRACT OFF
#define VW_FN static inline __attribute__((always_inline))
#define VW_UNROLL _Pragma("unroll")
#define VW_MATH(name) name
#define VW_GLOBAL __global
#define VW_HAS_FMA 1
typedef long vw_i64;
typedef ulong vw_u64;

#elif defined(__CUDACC__)

#define VW_FN static __device__ __forceinline__
#define VW_UNROLL _Pragma("unroll")
#define VW_MATH(name) name
#define VW_HAS_FMA 1
typedef long long vw_i64;
typedef unsigned long long vw_u64;

#else

#include <math.h>
#include <voxwarp/voxwarp.h>

#define VW_ON_HOST 1
#define VW_FN static inline __attribute__((always_inline))
#define VW_UNROLL _Pragma("GCC unroll 12")
#define VW_MATH(name) _Generic((vw_real)0, float : name##f, double : (name))
#define VW_HAS_DOUBLE 1
#define VW_LONG_INDICES 1
#if defined(__FMA__) || defined(__aarch64__)
#define VW_HAS_FMA 1
#endif
#ifndef VW_REAL_IS_DOUBLE
#define VW_REAL_IS_DOUBLE 1
#endif
typedef int64_t vw_i64;
typedef uint64_t vw_u64;

#endif

#ifndef VW_GLOBAL
#define VW_GLOBAL
#endif

/* A loop over axes must be unrolled, or a GPU copies what it indexes out of its registers. */
#define VW_EACH_AXIS(a) \
    VW_UNROLL for (int a = 0; a < 3; a++) /* NOLINT(bugprone-macro-parentheses) */

typedef unsigned int vw_u32;

/* Indices and offsets. A GPU is faster with 32 bits, so it uses them where they suffice. */
#if VW_LONG_INDICES
typedef vw_i64 vw_index;
#else
typedef int vw_index;
#endif

#endif
