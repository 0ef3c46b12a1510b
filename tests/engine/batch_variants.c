#include "batch_variants.h"

#include "check/batch/data.h"
#include "gpu/batch.h"
#include "gpu/launch/batch_launch.h"
#include "support.h"

static variant_visitor visitor; /* NULL while jobs really run */
static void *visitor_context;

static vw_status visit_stage(void *context, vw_batch_stage *stage, vw_error *err)
{
    (void)context, (void)err;
    enum { USUAL_SHARED_BYTES = 48 << 10 };
    if (stage->kind == VW_BATCH_PREFILTER) /* its kernel is the one that images have */
        return VW_OK;
    vw_variant variant;
    int64_t groups[2];
    vw_plan_batch_launch(stage, &(vw_gpu_info){.shared_bytes = USUAL_SHARED_BYTES}, &variant,
                         groups);
    visitor(visitor_context, &variant);
    return VW_OK;
}

__typeof__(vw_list_on_gpu) __real_vw_list_on_gpu, __wrap_vw_list_on_gpu;

vw_status __wrap_vw_list_on_gpu(vw_list_stages_fn list, const void *plan, vw_batch_builder *b,
                                const vw_tensor *tensors, int count, const vw_batch_run *run)
{
    if (!visitor)
        return __real_vw_list_on_gpu(list, plan, b, tensors, count, run);
    b->run = visit_stage;
    list(b, plan);
    return b->status;
}

static vw_tensor never_read(const vw_tensor *like, vw_layout layout)
{
    _Alignas(64) static char anywhere[1];
    return vw_tensor_laid_out(anywhere, like->type, like->size, layout == VW_INTERLEAVED);
}

void visit_batch_variants(const vw_check_batch *job, variant_visitor visit, void *context)
{
    vw_check_batch placed = *job;
    placed.options.index_matrix = job->has_index_matrix ? (double[12]){0} : NULL;
    vw_tensor input[VW_BATCH_INPUTS], result[2];
    for (int role = 0; role < VW_BATCH_INPUTS; role++)
        input[role] = never_read(&job->tensor[role], job->layout);
    for (int i = 0; i < 2; i++) {
        const vw_tensor like = vw_check_batch_result(job, job->function, i);
        result[i] = never_read(&like, job->layout);
    }
    const vw_batch_run run = {sizeof run, VW_MEMORY_CUDA, .deterministic = job->deterministic};
    visitor = visit;
    visitor_context = context;
    const vw_status status = vw_call_batch(&placed, job->function, input, result, &run, &error);
    visitor = NULL;
    assert_ok(status);
}
