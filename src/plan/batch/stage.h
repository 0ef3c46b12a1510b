/* A job on batches as a series of stages. It has no tiles: all its tensors lie on one device, and
 * the host may not know its positions. */
#ifndef VW_PLAN_BATCH_STAGE_H
#define VW_PLAN_BATCH_STAGE_H

#include "core/view.h"
#include "math/batch/table.h"

typedef enum vw_batch_kind {
    VW_BATCH_TABULATE,
    VW_BATCH_TRANSPOSE, /* fills the transposes of finished tables */
    VW_BATCH_RESIZE,    /* applies a table along each axis that has one; without any, it converts */
    /* A GPU's recursive prefilter, along x and y or along z. The form's taps are its orders. */
    VW_BATCH_PREFILTER,
    VW_BATCH_WARP,
    VW_BATCH_SPLAT,          /* into an image without gaps, which on a GPU must be clear */
    VW_BATCH_DIFFERENTIATE,  /* the gradient by the field, and partial sums of that by the matrix */
    VW_BATCH_SUM_PARTIALS,   /* into the tensor VW_MATRIX */
    VW_BATCH_CLEAR,          /* an image without gaps */
    VW_BATCH_FIND_EXPONENTS, /* of the largest value that a splat adds in each channel */
    VW_BATCH_CONVERT_SUMS    /* from an image of a splat's integer sums to the values */
} vw_batch_kind;

typedef struct vw_batch_stage {
    vw_batch_kind kind;
    vw_type real;
    vw_batch_form form;
    vw_tensor tensor[VW_ROLE_COUNT];
    union {
        vw_batch_job job;
        vw_table_job tables; /* of the first two kinds */
    };
} vw_batch_stage;

/* Stages are listed twice: to measure their scratch memory, and to run each in turn. */
typedef struct vw_batch_builder {
    bool on_gpu, sums_in_integers;
    vw_type real;
    void *scratch;
    int64_t used, peak; /* bytes of it. Lowering `used` frees what was taken since */
    vw_status (*run)(void *context, vw_batch_stage *stage, vw_error *err); /* NULL to measure */
    void *context;
    vw_status status; /* of the first stage that failed, after which none runs */
    vw_error *err;
    bool on_reference;
} vw_batch_builder;

typedef void (*vw_list_stages_fn)(vw_batch_builder *b, const void *plan);

/* A tensor without gaps. An interleaved one has its components fastest. */
vw_tensor vw_tensor_laid_out(void *data, vw_type type, const int64_t size[5], bool interleaved);

/* Such a tensor in scratch memory. */
vw_tensor vw_take_tensor(vw_batch_builder *b, vw_type type, const int64_t size[5],
                         bool interleaved);

/* Completes the stage's form and job from its tensors, and runs it. */
void vw_add_batch_stage(vw_batch_builder *b, vw_batch_stage *stage, vw_batch_kind kind);

/* Sets the job's three forms of the fill value, once the stage has its image and values. */
void vw_set_fill(vw_batch_stage *stage, vw_type real, double fill);

static inline int64_t vw_voxels_of_item(const vw_tensor *tensor)
{
    /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): vw_check_tensor has refused NULL */
    return tensor->size[VW_X] * tensor->size[VW_Y] * tensor->size[VW_Z];
}

static inline int64_t vw_tensor_count(const vw_tensor *tensor)
{
    return vw_voxels_of_item(tensor) * tensor->size[VW_FRAME] * tensor->size[VW_COMPONENT];
}

static inline bool vw_is_interleaved(const vw_tensor *tensor)
{
    return tensor->size[VW_COMPONENT] > 1 &&
           tensor->stride[VW_COMPONENT] == vw_size_of(tensor->type);
}

vw_view vw_view_of_tensor(const vw_tensor *tensor);

/* Whether a tensor is laid out as by vw_tensor_packed. */
bool vw_is_packed(const vw_tensor *tensor);

/* Whether all the offsets within one channel of one item fit 31 bits, in each tensor. */
bool vw_has_short_offsets(const vw_batch_stage *stage);

/* A stage whose tensors are on the host, as the functions of math/batch take it. */
static inline vw_batch vw_batch_of(const vw_batch_stage *stage)
{
    vw_batch batch = {stage->form, &stage->job, {0}};
    for (int role = 0; role < VW_ROLE_COUNT; role++)
        batch.data[role] = stage->tensor[role].data;
    return batch;
}

#endif
