/* Stores reals in a stage's target. `row` is the start of one of the target's rows. */
#ifndef VW_CPU_KERNELS_COMMON_STORE_H
#define VW_CPU_KERNELS_COMMON_STORE_H

#include "cpu/kernels/common/variant.h"

/* Voxels [from, to) of a row. */
typedef struct vw_span {
    int64_t from, to;
} vw_span;

VW_FN bool vw_span_has(vw_span span, int64_t i)
{
    return (i >= span.from) & (i < span.to);
}

/* Converts `count` reals to a type, and stores them `stride` bytes apart. */
void vw_store_reals(char *to, int64_t stride, vw_type type, int rounding, vw_real tolerance,
                    const vw_real *from, int64_t count) VW_PER_VARIANT(vw_store_reals);

/* Clips, converts and stores a span. `values` starts with the span's first. */
void vw_store_row(const vw_stage *stage, char *row, vw_span span, const vw_real *values)
    VW_PER_VARIANT(vw_store_row);

/* Stores `count` values under the stage's rules for missing data, where NaN means missing.
 * Overwrites `values`. */
void vw_store_valid(const vw_stage *stage, char *row, vw_real *values, int64_t count)
    VW_PER_VARIANT(vw_store_valid);

/* Interleaves up to four components, if they are to be packed floats. The strides are between
 * voxels and between components. Returns whether it did. */
bool vw_store_vectors(char *to, const int64_t stride[2], vw_type type, const vw_real *const *values,
                      int components, int64_t count) VW_PER_VARIANT(vw_store_vectors);

/* Stores a whole row of each of up to four components. */
void vw_store_components(const vw_stage *stage, char *row, const vw_real *const *values,
                         int components) VW_PER_VARIANT(vw_store_components);

/* The target's bits for a valid value of the source's type. See vw_step_aside for `is_below`. */
uint64_t vw_recoded_bits(const vw_stage *stage, uint64_t bits, bool is_below)
    VW_PER_VARIANT(vw_recoded_bits);

/* Interleaves three or four planar channels into a packed view. */
void vw_interleave(const vw_view *colours, const vw_view *planes) VW_PER_VARIANT(vw_interleave);

/* Fills a span with the value for voxels that fall outside the source. */
void vw_fill_row(const vw_stage *stage, char *row, vw_span span) VW_PER_VARIANT(vw_fill_row);

/* Fills all of the row but `inside` with the value for voxels that fall outside the source. */
static inline void vw_fill_around(const vw_stage *stage, char *row, vw_span inside)
{
    const int64_t width = stage->target.view.size[VW_X];
    if (inside.from > 0)
        vw_fill_row(stage, row, (vw_span){0, inside.from});
    if (inside.to < width)
        vw_fill_row(stage, row, (vw_span){inside.to, width});
}

#endif
