/* The random jobs of vw_check. */
#ifndef VW_CHECK_JOB_H
#define VW_CHECK_JOB_H

#include "check/random.h"

#include "plan/plan.h"

typedef struct vw_check_job {
    enum { VW_CHECK_RESAMPLE, VW_CHECK_SAMPLE, VW_CHECK_COEFFICIENTS } operation;
    vw_image_info input;
    vw_grid grid;
    vw_type type, points_type;
    vw_resample_options options;
    bool non_finite; /* some voxels are NaN or infinite */
    bool scrambled;  /* the buffers are transposed, reversed and have gaps */
    bool in_parts;   /* it runs as several parts of the output */
    bool input_on_device, points_on_device, output_on_device;
    vw_random random; /* for the voxels and their layout */
    char description[512];
} vw_check_job;

/* Jobs come in families that share their types and kernels, so that a GPU compiles few of those. */
vw_check_job vw_check_job_make(uint64_t seed, int index);

vw_status vw_check_job_plan(const vw_check_job *job, vw_plan *plan, vw_error *err);

#endif
