/* The random grids of a job. */
#ifndef VW_CHECK_GRIDS_H
#define VW_CHECK_GRIDS_H

#include "check/job.h"

/* The input's and the output's, as the job's geometry and interpolators allow. */
void vw_check_grids_choose(vw_check_job *job);

#endif
