/* What the kernels of math/field.h and math/reorient.h take from a plan, on the host. */
#ifndef VW_PLAN_FIELDS_H
#define VW_PLAN_FIELDS_H

#include "core/view.h"
#include "math/inverse.h"
#include "math/jacobian.h"
#include "plan/plan.h"

/* `window` says which part of the warp's field the view holds. */
static inline vw_field vw_field_in_view(const vw_warp *warp, const vw_view *view,
                                        const vw_window window[3])
{
    return (vw_field){.form = warp->form,
                      .data = vw_view_data(view),
                      .stride = {view->stride[VW_X], view->stride[VW_Y], view->stride[VW_Z]},
                      .component_stride = view->stride[VW_COMPONENT],
                      .window = window,
                      .type = (int)view->type,
                      .landmark_count = view->size[VW_X],
                      .alpha = (vw_real)warp->field->landmarks.alpha};
}

static inline vw_mat3 vw_mat3_of_affine(const vw_affine *map)
{
    vw_mat3 matrix;
    VW_EACH_AXIS(r)
        VW_EACH_AXIS(c)
            matrix.at[r][c] = (vw_real)map->matrix[r][c];
    return matrix;
}

#endif
