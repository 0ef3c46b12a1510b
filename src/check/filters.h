/* The part of vw_check's jobs that is about filters. */
#ifndef VW_CHECK_FILTERS_H
#define VW_CHECK_FILTERS_H

#include "check/job.h"

/* What the jobs of a family share. Each `turn` takes another kind of filter. */
void vw_check_filter_choose(vw_check_job *job, vw_random *random, int turn);

/* What is a job's own, once its input has a size. That may become smaller. */
void vw_check_filter_fit(vw_check_job *job);

vw_status vw_check_filter_plan(const vw_check_job *job, vw_plan *plan, vw_error *err);

/* By how much the filter can magnify the input's values. */
double vw_check_filter_gain(const vw_plan *plan);

#endif
