#include "gpu/batch.h"

#include "core/error.h"
#include "gpu/compile/kernel_cache.h"
#include "gpu/launch/batch_launch.h"
#include "gpu/memory/workspace.h"

_Static_assert((int)VW_ROLE_COUNT <= VW_MAX_KERNEL_BUFFERS, "a kernel takes each role's buffer");
_Static_assert(sizeof(vw_batch_job) + VW_ROLE_COUNT * sizeof(void *) <= 1024 &&
                   sizeof(vw_table_job) + VW_ROLE_COUNT * sizeof(void *) <= 1024,
               "all that OpenCL promises a kernel");

typedef struct launcher {
    vw_gpu *gpu;
    void *queue;
} launcher;

static vw_status find_kernel(const launcher *self, const vw_variant *variant, bool fits,
                             void **kernel, vw_error *err)
{
    const vw_gpu_info *info = self->gpu->context.info;
    if (vw_variant_has_double(variant) && !info->has_double)
        return vw_fail(err, VW_EDEVICE, "%s lacks double precision, which this job needs",
                       info->name);
    if (!fits)
        return vw_fail(err, VW_EINVAL, "the batch is too large for a GPU; split it");
    return vw_gpu_kernel(self->gpu, variant, kernel, &(double){0}, err);
}

static vw_status launch_prefilter(const launcher *self, const vw_batch_stage *stage, vw_error *err)
{
    vw_launch launch;
    vw_plan_prefilter_launch(stage, self->gpu->context.info->shared_bytes, &launch);
    vw_kernel_call call = vw_call_of_launch(&launch, NULL);
    VW_TRY(find_kernel(self, &launch.variant, vw_launch_fits(&launch), &call.kernel, err));
    return self->gpu->driver->launch(self->queue, &call, err);
}

/* The most of a stage's groups that one launch may have. */
static int64_t groups_of_launch(const launcher *self, const vw_batch_stage *stage, int64_t groups,
                                int threads)
{
    /* OpenCL on NVIDIA's cards counts a launch's threads in 32 bits. */
    const int64_t most = INT32_MAX / threads;
    if (stage->kind != VW_BATCH_WARP && stage->kind != VW_BATCH_SPLAT &&
        stage->kind != VW_BATCH_DIFFERENTIATE)
        return most;
    double taps = (double)vw_tensor_count(&stage->tensor[VW_VALUES]);
    for (int a = 0; a < stage->form.axes; a++)
        taps *= stage->form.taps[a];
    const double share = vw_gpu_taps_of_launch(self->gpu->context.info, stage->real) / taps;
    return (int64_t)fmin(ceil(share * (double)groups), (double)most);
}

static vw_status launch_stage(void *context, vw_batch_stage *stage, vw_error *err)
{
    const launcher *self = context;
    if (stage->kind == VW_BATCH_PREFILTER)
        return launch_prefilter(self, stage, err);
    const bool fills_tables = stage->kind == VW_BATCH_TABULATE || stage->kind == VW_BATCH_TRANSPOSE;
    vw_variant variant;
    int64_t groups[2];
    vw_plan_batch_launch(stage, self->gpu->context.info, &variant, groups);
    vw_kernel_call call = {.groups = {0, groups[1], 1},
                           .threads = variant.threads[VW_X],
                           .buffer_count = VW_ROLE_COUNT,
                           .arguments = &stage->job,
                           .argument_bytes =
                               fills_tables ? sizeof stage->tables : sizeof stage->job};
    for (int role = 0; role < VW_ROLE_COUNT; role++)
        call.buffers[role] = stage->tensor[role].data;
    VW_TRY(find_kernel(self, &variant, groups[0] <= INT32_MAX, &call.kernel, err));
    const int64_t most = groups_of_launch(self, stage, groups[0], call.threads);
    for (int64_t first = 0; first < groups[0]; first += call.groups[0]) {
        call.groups[0] = vw_min(groups[0] - first, most);
        if (!fills_tables)
            stage->job.groups.first = (vw_u32)first;
        VW_TRY(self->gpu->driver->launch(self->queue, &call, err));
    }
    return VW_OK;
}

/* Leaves `holder` NULL if all the tensors are empty. */
static vw_status find_holder(const vw_tensor *tensors, int count, const vw_batch_run *run,
                             vw_gpu **holder, vw_error *err)
{
    for (const vw_tensor *tensor = tensors; tensor < tensors + count; tensor++) {
        if (!tensor->type || !vw_tensor_count(tensor))
            continue;
        const vw_buffer buffer = {run->memory, tensor->data, tensor->offset, .queue = run->queue};
        const vw_view view = vw_view_of_tensor(tensor);
        vw_gpu *gpu;
        VW_TRY(vw_gpu_of_buffer(&buffer, &view, &gpu, err));
        if (*holder && *holder != gpu)
            return vw_fail(err, VW_EINVAL, "the tensors are on different devices or contexts");
        *holder = gpu;
    }
    return VW_OK;
}

static vw_status list_with_own_scratch(vw_list_stages_fn list, const void *plan,
                                       vw_batch_builder *b, const launcher *self)
{
    const vw_driver *driver = self->gpu->driver;
    bool is_capturing;
    VW_TRY(driver->is_capturing(self->queue, &is_capturing, b->err));
    if (is_capturing)
        return vw_fail(b->err, VW_EINVAL,
                       "in a CUDA graph, this job needs scratch memory from its caller");
    vw_workspace *workspace;
    VW_TRY(vw_workspace_take(self->gpu, &workspace, b->err));
    if (workspace->last_use)
        b->status = driver->wait_event(self->queue, workspace->last_use, b->err);
    if (b->status == VW_OK)
        b->status = vw_workspace_reserve(workspace, b->peak, 0, b->err);
    b->scratch = workspace->scratch;
    list(b, plan);
    vw_workspace_give_back(workspace, self->queue);
    return b->status;
}

vw_status vw_list_on_gpu(vw_list_stages_fn list, const void *plan, vw_batch_builder *b,
                         const vw_tensor *tensors, int count, const vw_batch_run *run)
{
    launcher self = {.queue = run->queue};
    VW_TRY(find_holder(tensors, count, run, &self.gpu, b->err));
    if (!self.gpu)
        return VW_OK;
    if (b->scratch) {
        const vw_tensor scratch =
            vw_tensor_packed(b->scratch, VW_UINT8, (int64_t[]){b->peak, 1, 1, 1, 1});
        VW_TRY(find_holder(&scratch, 1, run, &self.gpu, b->err));
    }
    VW_TRY(self.gpu->driver->enter(&self.gpu->context, b->err));
    b->run = launch_stage;
    b->context = &self;
    if (b->peak && !b->scratch)
        b->status = list_with_own_scratch(list, plan, b, &self);
    else
        list(b, plan);
    self.gpu->driver->leave();
    return b->status;
}
