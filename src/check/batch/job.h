/* The random jobs of vw_check on batches. */
#ifndef VW_CHECK_BATCH_JOB_H
#define VW_CHECK_BATCH_JOB_H

#include "check/job.h"
#include "plan/batch/stage.h"

/* From this seed on, vw_check runs only jobs on batches. */
enum { VW_FIRST_BATCH_SEED = 1000000 };

typedef enum vw_batch_function {
    VW_WARP_BATCH,
    VW_SPLAT_BATCH,
    VW_MAPPING_GRADIENT,
    VW_RESIZE_BATCH,
    VW_RESIZE_GRADIENT
} vw_batch_function;

/* A job's inputs have the roles from VW_IMAGE to VW_FIELD_TANGENT. */
enum { VW_BATCH_INPUTS = VW_FIELD_TANGENT + 1 };

typedef struct vw_check_batch {
    vw_batch_function function;
    int ndim;
    vw_tensor tensor[VW_BATCH_INPUTS]; /* types and sizes only */
    vw_mapping mapping;                /* without its tensors */
    vw_scaling scaling;
    vw_resample_options options;
    bool has_index_matrix, by_matrix, by_field, deterministic;
    vw_layout layout, field_layout;
    int broadcast; /* the role of an input that has a stride of 0, or -1 */
    /* Positions are multiples of 1/32. Every device then finds the same ones, and many are ties. */
    bool on_lattice;
    bool is_smooth, is_singular, is_coarse;
    bool non_finite;    /* some voxels and values are NaN or infinite */
    bool odd_positions; /* some positions are, or are huge */
    bool gives_scratch;
    vw_random random; /* for the data and their layout */
} vw_check_batch;

/* The jobs of a family share their types, kernels and boundaries, which a GPU compiles for. Its
 * last job there has millions of values, since only then does a thread take many. `gpu` is NULL for
 * the host. */
vw_check_batch vw_check_batch_make(uint64_t seed, int index, const vw_gpu_info *gpu);

vw_check_description vw_check_batch_describe(const vw_check_batch *job);

/* The type and size of a function's result. One that is not made has no type. */
vw_tensor vw_check_batch_result(const vw_check_batch *job, vw_batch_function function, int number);

/* Whether the job is computed in double precision. */
bool vw_check_batch_is_double(const vw_check_batch *job);

/* Whether each value that it makes is the fill value or one voxel of the image. */
bool vw_check_batch_copies(const vw_check_batch *job);

/* Whether it has few kernels, and short ones. PoCL takes a minute to compile a sinc's in 3D. */
bool vw_check_batch_compiles_quickly(const vw_check_batch *job);

static inline bool vw_check_batch_resizes(const vw_check_batch *job)
{
    return job->function == VW_RESIZE_BATCH || job->function == VW_RESIZE_GRADIENT;
}

static inline bool vw_check_batch_transposes(const vw_check_batch *job)
{
    return job->function == VW_SPLAT_BATCH || job->function == VW_RESIZE_GRADIENT;
}

static inline bool vw_check_batch_has_tangent(const vw_check_batch *job)
{
    return job->tensor[VW_MATRIX_TANGENT].type || job->tensor[VW_FIELD_TANGENT].type;
}

static inline bool vw_check_batch_has_grid(const vw_check_batch *job)
{
    return job->mapping.field_kind >= VW_GRID_TO_FACES;
}

#endif
