/* This folder is compiled once for each instruction set and precision, which the build names in
 * VW_VARIANT. The kernels are plain loops that the compiler vectorises; simd.h has the rest. */
#ifndef VW_CPU_KERNELS_COMMON_VARIANT_H
#define VW_CPU_KERNELS_COMMON_VARIANT_H

#include "core/system.h"
#include "cpu/isa.h"
#include "math/convert.h"
#include "math/real.h"

#include <string.h>

/* Ends a declaration. It suffixes the symbol with the variant, so that all can be linked. */
#define VW_PER_VARIANT(name) __asm__(#name "_" VW_QUOTE(VW_VARIANT))
#define VW_QUOTE(macro) VW_QUOTE_EXPANDED(macro)
#define VW_QUOTE_EXPANDED(text) #text

typedef vw_cpu_kernel vw_kernel_for_stage(const vw_stage *stage);
vw_kernel_for_stage vw_planes_kernel VW_PER_VARIANT(vw_planes_kernel);
vw_kernel_for_stage vw_depth_kernel VW_PER_VARIANT(vw_depth_kernel);
vw_kernel_for_stage vw_nearest_kernel VW_PER_VARIANT(vw_nearest_kernel);
vw_kernel_for_stage vw_separable_kernel VW_PER_VARIANT(vw_separable_kernel);
vw_kernel_for_stage vw_gather_kernel VW_PER_VARIANT(vw_gather_kernel);
vw_kernel_for_stage vw_points_kernel VW_PER_VARIANT(vw_points_kernel);
vw_kernel_for_stage vw_convolve_kernel VW_PER_VARIANT(vw_convolve_kernel);
vw_kernel_for_stage vw_general_kernel VW_PER_VARIANT(vw_general_kernel);
vw_kernel_for_stage vw_vote_kernel VW_PER_VARIANT(vw_vote_kernel);
vw_kernel_for_stage vw_extrapolate_kernel VW_PER_VARIANT(vw_extrapolate_kernel);
vw_kernel_for_stage vw_derivatives_kernel VW_PER_VARIANT(vw_derivatives_kernel);
vw_kernel_for_stage vw_gaussian_fused_kernel VW_PER_VARIANT(vw_gaussian_fused_kernel);
vw_kernel_for_stage vw_pass_kernel VW_PER_VARIANT(vw_pass_kernel);
vw_kernel_for_stage vw_gradient_kernel VW_PER_VARIANT(vw_gradient_kernel);
vw_kernel_for_stage vw_whole_mean_kernel VW_PER_VARIANT(vw_whole_mean_kernel);
vw_kernel_for_stage vw_real_mean_kernel VW_PER_VARIANT(vw_real_mean_kernel);
vw_kernel_for_stage vw_extremes_kernel VW_PER_VARIANT(vw_extremes_kernel);
vw_kernel_for_stage vw_mode_kernel VW_PER_VARIANT(vw_mode_kernel);
vw_kernel_for_stage vw_argmax_kernel VW_PER_VARIANT(vw_argmax_kernel);
vw_kernel_for_stage vw_evaluate_kernel VW_PER_VARIANT(vw_evaluate_kernel);

/* These kernels take pieces of a fixed size, which table.c gives. */
vw_piece_fn vw_run_compose VW_PER_VARIANT(vw_run_compose);
vw_piece_fn vw_run_rectilinear VW_PER_VARIANT(vw_run_rectilinear);
vw_piece_fn vw_run_differences VW_PER_VARIANT(vw_run_differences);
vw_piece_fn vw_run_quantity VW_PER_VARIANT(vw_run_quantity);
vw_piece_fn vw_run_reorient VW_PER_VARIANT(vw_run_reorient);
vw_piece_fn vw_run_locate VW_PER_VARIANT(vw_run_locate);
vw_piece_fn vw_run_mask VW_PER_VARIANT(vw_run_mask);
vw_piece_fn vw_run_normalize VW_PER_VARIANT(vw_run_normalize);
vw_piece_fn vw_run_pack VW_PER_VARIANT(vw_run_pack);   /* packs or unpacks */
vw_piece_fn vw_run_alpha VW_PER_VARIANT(vw_run_alpha); /* premultiplies or undoes it */

bool vw_needs_fallback(const vw_stage *piece) VW_PER_VARIANT(vw_needs_fallback);

#define VW_EACH_TYPE(apply)                                                                  \
    apply(VW_UINT8) apply(VW_INT8) apply(VW_UINT16) apply(VW_INT16) apply(VW_UINT32)         \
        apply(VW_INT32) apply(VW_UINT64) apply(VW_INT64) apply(VW_FLOAT16) apply(VW_FLOAT32) \
            apply(VW_FLOAT64) apply(VW_BFLOAT16)

VW_FN uint64_t vw_get_bits(const char *from, int size)
{
    uint8_t one;
    uint16_t two;
    uint32_t four;
    uint64_t eight;
    switch (size) {
    case 1: memcpy(&one, from, 1); return one;
    case 2: memcpy(&two, from, 2); return two;
    case 4: memcpy(&four, from, 4); return four;
    default: memcpy(&eight, from, 8); return eight;
    }
}

VW_FN void vw_put_bits(char *to, uint64_t bits, int size)
{
    switch (size) {
    case 1: memcpy(to, &(uint8_t){(uint8_t)bits}, 1); break;
    case 2: memcpy(to, &(uint16_t){(uint16_t)bits}, 2); break;
    case 4: memcpy(to, &(uint32_t){(uint32_t)bits}, 4); break;
    default: memcpy(to, &bits, 8); break;
    }
}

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

/* Calls `function(..., size)` with the type's size in bytes as a constant. */
#define VW_WITH_SIZE(type, function, ...)     \
    switch (vw_size_of(type)) {               \
    case 1: function(__VA_ARGS__, 1); break;  \
    case 2: function(__VA_ARGS__, 2); break;  \
    case 4: function(__VA_ARGS__, 4); break;  \
    default: function(__VA_ARGS__, 8); break; \
    }

/* The same for the bytes of a whole voxel, which are constant if it has up to four channels. */
#define VW_WITH_VOXEL_BYTES(bytes, function, ...) \
    switch (bytes) {                              \
    case 1: function(__VA_ARGS__, 1); break;      \
    case 2: function(__VA_ARGS__, 2); break;      \
    case 3: function(__VA_ARGS__, 3); break;      \
    case 4: function(__VA_ARGS__, 4); break;      \
    case 6: function(__VA_ARGS__, 6); break;      \
    case 8: function(__VA_ARGS__, 8); break;      \
    case 12: function(__VA_ARGS__, 12); break;    \
    case 16: function(__VA_ARGS__, 16); break;    \
    default: function(__VA_ARGS__, bytes); break; \
    }

/* GCC would unroll a short loop first, and then leave it scalar. */
#define VW_KEEP_LOOP _Pragma("GCC unroll 1")

/* No turn of the loop reads what another writes, so it is vectorised without checks. */
#ifdef __clang__
#define VW_INDEPENDENT _Pragma("clang loop vectorize(assume_safety)")
#else
#define VW_INDEPENDENT _Pragma("GCC ivdep")
#endif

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
    int not_finite = 0;
    for (int64_t i = 0; i < count; i++)
        not_finite |= !vw_is_finite(values[i]);
    return !not_finite;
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

enum { VW_MOST_CHANNELS = 4 };

/* A stage's channels, if they are at most `most` and both its sides have packed rows, and else 1.
 */
static inline int64_t vw_interleaved_channels(const vw_stage *stage, int64_t most)
{
    const vw_view *source = &stage->source.view, *target = &stage->target.view;
    const int64_t channels = target->size[VW_COMPONENT];
    return channels <= most && source->size[VW_COMPONENT] == channels &&
                   vw_has_packed_rows(source) && vw_has_packed_rows(target)
               ? channels
               : 1;
}

/* Views interleaved colours as one channel with longer rows. Its boundary must not be used. */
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

/* A piece whose target has its `channels` as one row. With 1, each component keeps its own rows. */
static inline vw_stage vw_with_flat_target(const vw_stage *piece, int64_t channels)
{
    vw_stage flat = *piece;
    if (channels > 1)
        flat.target = vw_flattened(&piece->target);
    return flat;
}

/* The source's value at a target voxel, in a stage whose source and target share their indices. */
static inline const char *vw_source_at(const vw_stage *piece, const int64_t voxel[3])
{
    const char *value = vw_view_data(&piece->source.view);
    for (int a = 0; a < 3; a++)
        value += (piece->target.window[a].start - piece->source.window[a].start + voxel[a]) *
                 piece->source.view.stride[a];
    return value;
}

/* An elementwise stage goes along its rows in chunks of up to this many voxels. */
enum { VW_CHUNK = 256 };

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
