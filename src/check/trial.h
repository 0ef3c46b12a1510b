/* One job of vw_check, with its data. */
#ifndef VW_CHECK_TRIAL_H
#define VW_CHECK_TRIAL_H

#include "check/job.h"
#include "check/mirror.h"

typedef struct vw_trial {
    vw_check_job job;
    vw_run_options run;
    vw_plan plan;
    vw_guarded input, points, found;
    vw_guarded expected, also_right; /* they differ where a weight is on the verge of a threshold */
    vw_guarded scores;               /* of each class, for an argmax */
    vw_mirror input_mirror, points_mirror, found_mirror, mask_mirror,
        field_mirrors[VW_CHECK_MAX_FIELDS];
    double largest; /* of the valid values */
} vw_trial;

/* Makes the input, any mask's values and any points, once there is a plan. */
vw_status vw_trial_make_data(vw_trial *t, vw_error *err);

#endif
