/* Validating what a job says of missing data. */
#ifndef VW_OPS_MISSING_H
#define VW_OPS_MISSING_H

#include "plan/plan.h"

vw_status vw_describe_missing(vw_plan *plan, const vw_resample_options *options, vw_error *err);

#endif
