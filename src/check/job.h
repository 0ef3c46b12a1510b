/* The random jobs of vw_check. */
#ifndef VW_CHECK_JOB_H
#define VW_CHECK_JOB_H

#include "check/images.h"
#include "plan/plan.h"

enum { VW_CHECK_MAX_FIELDS = 3, VW_CHECK_MAX_FRAMES = 3, VW_CHECK_FAMILY_SIZE = 8 };

typedef struct vw_check_link {
    vw_interp interp;
    vw_type type;
    enum { VW_ON_OUTPUT_GRID, VW_ON_COARSER_GRID, VW_ON_TILTED_GRID } grid;
    bool has_bulk, follows_matrix;
    bool is_rectilinear; /* then it has nodes in place of vectors */
    bool has_landmarks;  /* or those */
    bool stacked, inverted, added;
    vw_field_outside outside;
} vw_check_link;

typedef struct vw_check_chain {
    vw_check_link links[VW_CHECK_MAX_FIELDS];
    int link_count;
    bool moves_frames;
    bool non_finite; /* some vectors are NaN or infinite */

    vw_guarded fields[VW_CHECK_MAX_FIELDS];
    vw_transform *transform;
    double frame_matrices[VW_CHECK_MAX_FRAMES * 12];
} vw_check_chain;

void vw_check_chain_choose(vw_check_chain *chain, int link_count, vw_random *random);

/* Makes the fields around an output grid, and puts the chain into `options`. */
vw_status vw_check_chain_make(vw_check_chain *chain, const vw_grid *output, int64_t frames,
                              bool scrambled, vw_random *random, vw_resample_options *options,
                              vw_error *err);
void vw_check_chain_release(vw_check_chain *chain);

typedef struct vw_check_job {
    enum {
        VW_CHECK_RESAMPLE,
        VW_CHECK_SAMPLE,
        VW_CHECK_COEFFICIENTS,
        VW_CHECK_FILTER,
        VW_CHECK_FIELD
    } operation;
    enum { VW_OBLIQUE, VW_TURNED_IN_PLANE, VW_ALIGNED, VW_TURNED_SQUARELY } geometry;
    vw_image_info input;
    vw_grid grid;
    vw_type type, points_type;
    vw_resample_options options;
    vw_filter_options filter; /* without the members that `options` has too */
    vw_check_chain chain;
    bool ends_chain; /* it makes a `quantity`, or resamples with a `reorientation` */
    vw_field_quantity quantity;
    vw_reorientation reorientation;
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

/* The seeds from this one to VW_FIRST_BATCH_SEED draw only jobs that end a chain. */
enum { VW_FIRST_FIELD_SEED = 500000 };

/* Jobs come in families that share their types and kernels, so that a GPU compiles few of those. */
vw_check_job vw_check_job_make(uint64_t seed, int index);

/* Mostly odd sizes of a few kernel tiles, with some very short axes and some long ones. */
void vw_check_choose_sizes(vw_random *random, int ndim, int64_t size[3]);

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

/* Chooses what a family of filter jobs shares. Each `turn` takes another kind of filter. */
void vw_check_filter_choose(vw_check_job *job, vw_random *random, int turn);

/* Chooses the rest of a filter job once its input has a size, which this may reduce. */
void vw_check_filter_fit(vw_check_job *job);

vw_status vw_check_filter_plan(const vw_check_job *job, vw_plan *plan, vw_error *err);

/* These two are as the filters', for a job that ends a chain. The second needs the chain made. */
void vw_check_field_choose(vw_check_job *job, vw_random *random, int family);
vw_status vw_check_field_plan(vw_check_job *job, vw_plan *plan, vw_error *err);

/* By how much the filter can magnify the input's values. */
double vw_check_filter_gain(const vw_plan *plan);

#endif
