/* The random jobs of vw_check. */
#ifndef VW_CHECK_JOB_H
#define VW_CHECK_JOB_H

#include "check/chain.h"
#include "plan/plan.h"

typedef struct vw_check_job {
    enum { VW_CHECK_RESAMPLE, VW_CHECK_SAMPLE, VW_CHECK_COEFFICIENTS, VW_CHECK_FILTER } operation;
    enum { VW_OBLIQUE, VW_TURNED_IN_PLANE, VW_ALIGNED, VW_TURNED_SQUARELY } geometry;
    vw_image_info input;
    vw_grid grid;
    vw_type type, points_type;
    vw_resample_options options;
    vw_filter_options filter; /* but for what it shares with those */
    vw_check_chain chain;
    vw_coordinates coordinates;
    double *nodes[3];
    double steepness; /* the most that an index changes for each unit of a coordinate */
    bool has_mask, through_sampler, suits_textures;
    vw_image mask;
    vw_guarded mask_values;
    bool non_finite; /* some voxels are NaN or infinite */
    bool scrambled;  /* the buffers are transposed, reversed and have gaps */
    bool in_parts;   /* it runs as several parts of the output */
    bool input_on_device, points_on_device, fields_on_device, output_on_device;
    vw_random random; /* for the voxels and their layout */
} vw_check_job;

/* Jobs come in families that share their types and kernels, so that a GPU compiles few of those. */
vw_check_job vw_check_job_make(uint64_t seed, int index);

/* Makes the job's transform, axes and mask, and its plan. Release both afterwards, even after a
 * failure. */
vw_status vw_check_job_plan(vw_check_job *job, vw_plan *plan, vw_error *err);
void vw_check_job_release(vw_check_job *job, vw_plan *plan);

typedef struct vw_check_description {
    char text[512];
} vw_check_description;
vw_check_description vw_check_job_describe(const vw_check_job *job);

static inline bool vw_check_votes(vw_interp interp)
{
    return vw_interp_traits(interp) & VW_INTERP_VOTES;
}

#endif
