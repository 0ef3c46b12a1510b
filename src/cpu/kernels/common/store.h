/* From reals to a stage's target. `row` is the start of one of its rows. */
#ifndef VW_CPU_KERNELS_COMMON_STORE_H
#define VW_CPU_KERNELS_COMMON_STORE_H

#include "cpu/kernels/common/variant.h"

#define vw_store_row VW_OF_VARIANT(vw_store_row)
#define vw_store_valid VW_OF_VARIANT(vw_store_valid)
#define vw_store_components VW_OF_VARIANT(vw_store_components)
#define vw_kept_bits VW_OF_VARIANT(vw_kept_bits)
#define vw_interleave VW_OF_VARIANT(vw_interleave)
#define vw_fill_row VW_OF_VARIANT(vw_fill_row)

/* Voxels [from, to) of a row. */
typedef struct vw_span {
    int64_t from, to;
} vw_span;

/* Clips, converts and stores a span. `values` starts with the span's first. */
void vw_store_row(const vw_stage *stage, char *row, vw_span span, const vw_real *values);

/* Stores the start of a row under the stage's rules for missing data, which NaN then stands for.
 * Changes `values`. */
void vw_store_valid(const vw_stage *stage, char *row, vw_real *values, int64_t count);

/* Stores a whole row of each of up to four components. */
void vw_store_components(const vw_stage *stage, char *row, const vw_real *const *values,
                         int components);

/* The target's bits for a valid value of the source's type. See vw_step_aside for `is_below`. */
uint64_t vw_kept_bits(const vw_stage *stage, uint64_t bits, bool is_below);

/* Copies to a view of three or four channels without gaps, from one that has each apart. */
void vw_interleave(const vw_view *colours, const vw_view *planes);

/* Marks a span as outside. */
void vw_fill_row(const vw_stage *stage, char *row, vw_span span);

/* Marks as outside all of the row but a span. */
static inline void vw_fill_around(const vw_stage *stage, char *row, vw_span inside)
{
    const int64_t width = stage->target.view.size[VW_X];
    if (inside.from > 0)
        vw_fill_row(stage, row, (vw_span){0, inside.from});
    if (inside.to < width)
        vw_fill_row(stage, row, (vw_span){inside.to, width});
}

#endif
