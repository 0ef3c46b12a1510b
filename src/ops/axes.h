/* Validating how each axis is to be sampled. */
#ifndef VW_OPS_AXES_H
#define VW_OPS_AXES_H

#include "plan/plan.h"

/* Sets the axes of a plan that has its images, and whether it votes. */
vw_status vw_describe_axes(vw_plan *plan, const vw_resample_options *options, vw_error *err);

#endif
