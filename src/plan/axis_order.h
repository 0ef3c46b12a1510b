/* Listing a job's axes in the order that suits its memory. Kernels run along x, and are several
 * times slower if that axis is short, or is not the densest. */
#ifndef VW_PLAN_AXIS_ORDER_H
#define VW_PLAN_AXIS_ORDER_H

#include "plan/tile.h"

/* For each axis of a view, the caller's axis that takes its place. An axis of space that the job
 * leaves untouched may change places with the frames or the components. */
typedef struct vw_axis_order {
    int input[VW_VIEW_AXES], output[VW_VIEW_AXES];
} vw_axis_order;

/* Returns false if the caller's order is the best. Kernels that work `in_vectors` along x do better
 * with many frames there than with a short row. */
bool vw_choose_axis_order(const vw_plan *plan, const vw_view *input, const vw_view *output,
                          bool in_vectors, vw_axis_order *order);

/* Makes the plan that gives the same values in that order. It borrows the fields of `plan`. */
vw_status vw_plan_reorder(const vw_plan *plan, const vw_axis_order *order, vw_plan *reordered,
                          vw_error *err);
void vw_reordered_plan_release(vw_plan *reordered);

/* For a block that holds a whole image. */
vw_block vw_block_reordered(const vw_block *block, const int order[VW_VIEW_AXES]);

#endif
