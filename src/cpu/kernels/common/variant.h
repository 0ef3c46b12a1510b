/* This folder is compiled once for each instruction set and precision, which the build names in
 * VW_VARIANT. The kernels are plain loops that the compiler vectorises; simd.h has the rest. */
#ifndef VW_CPU_KERNELS_COMMON_VARIANT_H
#define VW_CPU_KERNELS_COMMON_VARIANT_H

#include "core/system.h"
#include "cpu/isa.h"
#include "math/real.h"

#define VW_JOIN_EXPANDED(name, suffix) name##_##suffix
#define VW_JOIN(name, suffix) VW_JOIN_EXPANDED(name, suffix)
#define VW_OF_VARIANT(name) VW_JOIN(name, VW_VARIANT)

#define vw_kernels VW_OF_VARIANT(vw_kernels)
#define vw_planes_kernel VW_OF_VARIANT(vw_planes_kernel)
#define vw_depth_kernel VW_OF_VARIANT(vw_depth_kernel)
#define vw_nearest_kernel VW_OF_VARIANT(vw_nearest_kernel)
#define vw_separable_kernel VW_OF_VARIANT(vw_separable_kernel)
#define vw_gather_kernel VW_OF_VARIANT(vw_gather_kernel)
#define vw_points_kernel VW_OF_VARIANT(vw_points_kernel)
#define vw_convolve_kernel VW_OF_VARIANT(vw_convolve_kernel)
#define vw_general_kernel VW_OF_VARIANT(vw_general_kernel)
#define vw_vote_kernel VW_OF_VARIANT(vw_vote_kernel)
#define vw_extrapolate_kernel VW_OF_VARIANT(vw_extrapolate_kernel)
#define vw_compose_kernel VW_OF_VARIANT(vw_compose_kernel)
#define vw_rectilinear_kernel VW_OF_VARIANT(vw_rectilinear_kernel)
#define vw_mask_kernel VW_OF_VARIANT(vw_mask_kernel)
#define vw_locate_kernel VW_OF_VARIANT(vw_locate_kernel)
#define vw_derivatives_kernel VW_OF_VARIANT(vw_derivatives_kernel)
#define vw_normalize_kernel VW_OF_VARIANT(vw_normalize_kernel)
#define vw_needs_fallback VW_OF_VARIANT(vw_needs_fallback)
#define vw_gaussian_fused_kernel VW_OF_VARIANT(vw_gaussian_fused_kernel)
#define vw_gradient_kernel VW_OF_VARIANT(vw_gradient_kernel)
#define vw_whole_mean_kernel VW_OF_VARIANT(vw_whole_mean_kernel)
#define vw_real_mean_kernel VW_OF_VARIANT(vw_real_mean_kernel)
#define vw_extremes_kernel VW_OF_VARIANT(vw_extremes_kernel)
#define vw_mode_kernel VW_OF_VARIANT(vw_mode_kernel)
#define vw_argmax_kernel VW_OF_VARIANT(vw_argmax_kernel)
#define vw_pack_kernel VW_OF_VARIANT(vw_pack_kernel)
#define vw_alpha_kernel VW_OF_VARIANT(vw_alpha_kernel)

vw_cpu_kernel vw_planes_kernel(const vw_stage *stage);
vw_cpu_kernel vw_depth_kernel(const vw_stage *stage);
vw_cpu_kernel vw_nearest_kernel(const vw_stage *stage);
vw_cpu_kernel vw_separable_kernel(const vw_stage *stage);
vw_cpu_kernel vw_gather_kernel(const vw_stage *stage);
vw_cpu_kernel vw_points_kernel(const vw_stage *stage);
vw_cpu_kernel vw_convolve_kernel(const vw_stage *stage);
vw_cpu_kernel vw_general_kernel(const vw_stage *stage);
vw_cpu_kernel vw_vote_kernel(const vw_stage *stage);
vw_cpu_kernel vw_extrapolate_kernel(const vw_stage *stage);
vw_cpu_kernel vw_compose_kernel(const vw_stage *stage);
vw_cpu_kernel vw_rectilinear_kernel(const vw_stage *stage);
vw_cpu_kernel vw_mask_kernel(const vw_stage *stage);
vw_cpu_kernel vw_locate_kernel(const vw_stage *stage);
vw_cpu_kernel vw_derivatives_kernel(const vw_stage *stage);
vw_cpu_kernel vw_normalize_kernel(const vw_stage *stage);
vw_cpu_kernel vw_gaussian_fused_kernel(const vw_stage *stage);
vw_cpu_kernel vw_gradient_kernel(const vw_stage *stage);
vw_cpu_kernel vw_whole_mean_kernel(const vw_stage *stage);
vw_cpu_kernel vw_real_mean_kernel(const vw_stage *stage);
vw_cpu_kernel vw_extremes_kernel(const vw_stage *stage);
vw_cpu_kernel vw_mode_kernel(const vw_stage *stage);
vw_cpu_kernel vw_argmax_kernel(const vw_stage *stage);
vw_cpu_kernel vw_pack_kernel(const vw_stage *stage);  /* and to unpack */
vw_cpu_kernel vw_alpha_kernel(const vw_stage *stage); /* to premultiply, and back */

bool vw_needs_fallback(const vw_stage *piece);

/* Calls `function(..., taps)` with `taps` as a constant, so that it is compiled for each count. */
#define VW_WITH_TAPS(taps, function, ...)     \
    switch (taps) {                           \
    case 1: function(__VA_ARGS__, 1); break;  \
    case 2: function(__VA_ARGS__, 2); break;  \
    case 3: function(__VA_ARGS__, 3); break;  \
    case 4: function(__VA_ARGS__, 4); break;  \
    case 5: function(__VA_ARGS__, 5); break;  \
    default: function(__VA_ARGS__, 6); break; \
    }

/* GCC would unroll a short loop first, and then leave it scalar. */
#define VW_KEEP_LOOP _Pragma("GCC unroll 1")

/* Rows in scratch memory are padded to a multiple of this, so their loops need no remainder. */
enum { VW_PAD = 16 };

/* Tells the compiler that `count`, a multiple of VW_PAD, is one. */
VW_FN int64_t vw_known_padded(int64_t count)
{
    return count & -(int64_t)VW_PAD;
}

/* The size that cuts `total` into equal pieces of at most `limit`, a multiple of `multiple`. */
static inline int64_t vw_even_piece(int64_t total, int64_t limit, int64_t multiple)
{
    return vw_round_up(vw_ceil_div(total, vw_ceil_div(total, limit)), multiple);
}

VW_FN bool vw_all_finite(const vw_real *values, int64_t count)
{
    int spoilt = 0;
    for (int64_t i = 0; i < count; i++)
        spoilt |= !vw_is_finite(values[i]);
    return !spoilt;
}

/* A function that only prefetches must be a VW_FN, or GCC drops its calls as having no effect. */
VW_FN void vw_prefetch_bytes(const char *first, int64_t bytes)
{
    for (int64_t i = 0; i < bytes; i += VW_CACHE_LINE)
        __builtin_prefetch(first + i, 0, 2);
    __builtin_prefetch(first + bytes - 1, 0, 2);
}

static inline char *vw_row_of(const vw_view *view, int64_t y, int64_t z)
{
    return vw_view_data(view) + y * view->stride[VW_Y] + z * view->stride[VW_Z];
}

static inline char *vw_value_at(const vw_view *view, const int64_t at[3])
{
    return vw_row_of(view, at[VW_Y], at[VW_Z]) + at[VW_X] * view->stride[VW_X];
}

/* The memory of colours, as one channel with longer rows. Only the part that it holds is right. */
static inline vw_volume vw_flattened(const vw_volume *colours)
{
    const int64_t channels = colours->view.size[VW_COMPONENT];
    vw_volume flat = *colours;
    flat.view.size[VW_COMPONENT] = 1;
    flat.view.size[VW_X] *= channels;
    flat.view.stride[VW_X] /= channels;
    flat.window[VW_X].start *= channels;
    flat.window[VW_X].size *= channels;
    return flat;
}

/* The source's value at one of the target's voxels, in a stage whose two have the same indices. */
static inline const char *vw_source_at(const vw_stage *piece, const int64_t voxel[3])
{
    const char *value = vw_view_data(&piece->source.view);
    for (int a = 0; a < 3; a++)
        value += (piece->target.window[a].start - piece->source.window[a].start + voxel[a]) *
                 piece->source.view.stride[a];
    return value;
}

/* Such a stage goes along its rows in chunks of up to this many voxels. */
enum { VW_CHUNK = 256 };

static inline vw_cpu_kernel vw_elementwise_kernel(bool (*run)(const vw_stage *, void *))
{
    return (vw_cpu_kernel){run, {4096, 32, 2}, .all_components = true};
}

/* Returns whether `visit` returned true for each chunk. */
VW_FN bool vw_visit_chunks(const vw_stage *piece,
                           bool (*visit)(const vw_stage *, const int64_t voxel[3], int64_t count))
{
    const int64_t *size = piece->target.view.size;
    bool all = true;
    for (int64_t row = 0; row < size[VW_Y] * size[VW_Z]; row++)
        for (int64_t x = 0; x < size[VW_X]; x += VW_CHUNK)
            all &= visit(piece, (int64_t[]){x, row % size[VW_Y], row / size[VW_Y]},
                         vw_min(VW_CHUNK, size[VW_X] - x));
    return all;
}

#endif
