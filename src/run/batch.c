#include "run/batch.h"

#include "core/error.h"
#include "core/system.h"
#include "cpu/isa.h"
#include "gpu/batch.h"
#include "reference/reference.h"

#include <voxwarp/threads.h>

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

vw_status vw_read_batch_run(vw_batch_run *run, const vw_batch_run *given, vw_error *err)
{
    VW_TRY(vw_options_read(run, sizeof *run, given, "vw_batch_run", err));
    if (memchr(run->reserved, true, sizeof run->reserved))
        return vw_fail_newer_option(err, "vw_batch_run");
    if ((unsigned)run->memory > VW_MEMORY_OPENCL)
        return vw_fail(err, VW_EINVAL, "tensors lie on the host, or in CUDA's or OpenCL's memory");
    if (run->threads < 0 || run->threads > VW_MAX_THREADS)
        return vw_fail(err, VW_EINVAL, "%d threads were asked for; the range is 1 to %d",
                       run->threads, VW_MAX_THREADS);
    if (run->reference && run->memory != VW_MEMORY_HOST)
        return vw_fail(err, VW_EINVAL, "the reference takes tensors on the host");
    return VW_OK;
}

typedef struct host {
    const vw_isa *isa; /* NULL for the reference */
    int threads;
} host;

static vw_status run_on_host(void *context, vw_batch_stage *stage, vw_error *err)
{
    const host *self = context;
    if (!self->isa) {
        vw_reference_batch(stage, self->threads);
        return VW_OK;
    }
    const vw_cpu_kernels *kernels =
        stage->real == VW_FLOAT64 ? self->isa->in_double : self->isa->in_single;
    return kernels->run_batch(stage, self->threads)
               ? VW_OK
               : vw_fail(err, VW_ENOMEM, "there is no memory for the threads' buffers");
}

static vw_status list_on_host(vw_list_stages_fn list, const void *plan, vw_batch_builder *b,
                              const vw_batch_run *run)
{
    host self = {.threads = run->threads};
    if (!self.threads)
        VW_TRY(vw_get_num_threads(&self.threads, b->err));
    if (!run->reference)
        VW_TRY(vw_isa_choose(&self.isa, b->err));
    vw_reusable own = {0};
    if (b->peak && !b->scratch) {
        VW_TRY(vw_reserve(&own, b->peak, b->err));
        b->scratch = own.data;
    }
    b->run = run_on_host;
    b->context = &self;
    list(b, plan);
    free(own.data);
    return b->status;
}

vw_status vw_run_batch(vw_list_stages_fn list, const void *plan, vw_type real,
                       const vw_tensor *tensors, int count, const vw_batch_run *run, vw_error *err)
{
    const bool on_gpu = run->memory != VW_MEMORY_HOST;
    vw_batch_builder b = {on_gpu, on_gpu && run->deterministic, real, .err = err,
                          .on_reference = run->reference};
    list(&b, plan);
    b.used = 0;
    if (b.peak && run->get_scratch) {
        b.scratch = run->get_scratch(run->scratch_context, b.peak);
        if (!b.scratch)
            return vw_fail(err, VW_ENOMEM,
                           "the job did not get %" PRId64 " bytes of scratch memory", b.peak);
        if (run->memory != VW_MEMORY_OPENCL && (intptr_t)b.scratch % 16)
            return vw_fail(err, VW_EINVAL, "the scratch memory must be aligned to 16 bytes");
    }
    return on_gpu ? vw_list_on_gpu(list, plan, &b, tensors, count, run)
                  : list_on_host(list, plan, &b, run);
}
