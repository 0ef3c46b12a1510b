/* Planning each operation, in memory of the caller's. A `type` of 0 keeps the input's. A
 * resampling's plan must go to vw_plan_release. */
#ifndef VW_OPS_OPS_H
#define VW_OPS_OPS_H

#include "plan/plan.h"

vw_status vw_plan_resampling(vw_plan *plan, const vw_image_info *input, const vw_grid *grid,
                             vw_type type, const vw_resample_options *given, vw_error *err);

vw_status vw_plan_sampling(vw_plan *plan, const vw_image_info *input, const vw_image_info *points,
                           vw_type type, const vw_resample_options *given, vw_error *err);

/* Completes such a plan, if it is for a rectilinear grid. It must then go to vw_plan_release. */
vw_status vw_plan_add_axes(vw_plan *plan, const vw_resample_options *given, vw_error *err);

vw_status vw_plan_coefficients(vw_plan *plan, const vw_image_info *input, vw_type type,
                               const vw_resample_options *given, vw_error *err);

vw_status vw_plan_filtering(vw_plan *plan, const vw_image_info *input, vw_type type,
                            const vw_filter_options *given, vw_error *err);

#endif
