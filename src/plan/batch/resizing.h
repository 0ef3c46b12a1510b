/* Separable maps between batches, and their transposes: resizing, and a B-spline's prefilter. */
#ifndef VW_PLAN_BATCH_RESIZING_H
#define VW_PLAN_BATCH_RESIZING_H

#include "plan/batch/stage.h"
#include "plan/plan.h"

typedef struct vw_resizing {
    int axes;
    vw_table_recipe recipe[3]; /* an axis whose table has no rows is left alone */
    double fill;
    vw_rounding rounding;
    bool copies; /* each value is one voxel's bits */
} vw_resizing;

/* The prefilter that a plan's axes need, which may leave them all alone. */
vw_resizing vw_prefilter_of(const vw_plan *plan, vw_type real);

/* The resizing of an axis-aligned plan without permuted axes, after that prefilter. */
vw_resizing vw_resizing_of(const vw_plan *plan, const vw_resizing *prefilter);

/* Gives an axis's table and its transpose their widths. The second is an upper bound. */
void vw_size_tables(vw_table_recipe *recipe, int64_t columns, int64_t rows, int taps,
                    int64_t transposed_taps);

static inline bool vw_resizes(const vw_resizing *resizing)
{
    return resizing->recipe[0].table.rows || resizing->recipe[1].table.rows ||
           resizing->recipe[2].table.rows;
}

/* Takes memory for the tables and fills them. The next two functions need that first. */
void vw_add_tables(vw_batch_builder *b, vw_resizing *resizing, bool with_transposes);

void vw_add_resizing(vw_batch_builder *b, const vw_resizing *resizing, const vw_tensor *from,
                     const vw_tensor *to);
void vw_add_transposed_resizing(vw_batch_builder *b, const vw_resizing *resizing,
                                const vw_tensor *from, const vw_tensor *to);

/* Gives the tensor that holds an image's coefficients, which is the image if it needs no prefilter.
 */
vw_tensor vw_add_prefilter(vw_batch_builder *b, const vw_resizing *prefilter,
                           const vw_tensor *image);

/* Scratch memory for what the resizing makes of a tensor, as reals. */
vw_tensor vw_take_resized(vw_batch_builder *b, const vw_resizing *resizing, const vw_tensor *from,
                          bool interleaved);

/* These two take any types and strides. */
void vw_add_conversion(vw_batch_builder *b, const vw_tensor *from, const vw_tensor *to);
void vw_add_zeros(vw_batch_builder *b, const vw_tensor *to);

#endif
