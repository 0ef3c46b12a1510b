/* ---- Dialects -------------------------------------------------------------------------------- */

/* This stands in for the engine's own dialect, which sets pragmas and expects macros for each job:
 * neither belongs in somebody else's kernel. */

/* Inlining is what removes the unused interpolators. In a debug build it would only take time. */
#if defined(__OPTIMIZE__) && defined(__GNUC__)
#define VW_INLINED __attribute__((always_inline))
#else
#define VW_INLINED
#endif

#if defined(__OPENCL_VERSION__) || defined(__OPENCL_C_VERSION__)

#define VW_IN_OPENCL 1
#define VW_FN static inline __attribute__((always_inline))
#define VW_GLOBAL __global
#define VW_MATH(name) name
typedef long vw_i64;
typedef ulong vw_u64;
#ifdef __IMAGE_SUPPORT__
#define VW_HAS_TEXTURES 1
#define VW_TEXTURE_FN VW_FN
typedef image1d_t vw_texture_1d;
typedef image2d_t vw_texture_2d;
typedef image3d_t vw_texture_3d;
#endif

#else

#ifndef __CUDACC_RTC__
#include <math.h>
#include <stdbool.h>
#endif

#ifdef __CUDACC__
#define VW_HAS_TEXTURES 1
#define VW_TEXTURE_FN static __device__ __forceinline__
typedef cudaTextureObject_t vw_texture_1d, vw_texture_2d, vw_texture_3d;
#endif
#if defined(__CUDACC_RTC__)
#define VW_FN static __device__ __forceinline__
#elif defined(__CUDACC__)
#define VW_FN static __host__ __device__ __forceinline__
#else
#define VW_FN static inline VW_INLINED
#endif
#define VW_GLOBAL
#define VW_MATH(name) name##f
typedef long long vw_i64;
typedef unsigned long long vw_u64;

#endif

#if defined(VW_IN_OPENCL) || defined(__CUDA_ARCH__)
#define VW_ON_DEVICE 1
#define VW_UNROLL _Pragma("unroll")
#else
#define VW_UNROLL
#endif
#if defined(VW_ON_DEVICE) || defined(__FMA__) || defined(__aarch64__)
#define VW_HAS_FMA 1
#endif

/* The maths in floats, with indices of 32 bits. Offsets into memory have 64. */
#define VW_HAS_DOUBLE 0
#define VW_REAL_IS_DOUBLE 0
#define VW_LONG_INDICES 0
#define VW_POINTS_TYPE (-1) /* anything but float64 */
#define VW_DISPLACEMENTS 0
typedef unsigned int vw_u32;
typedef int vw_index;
