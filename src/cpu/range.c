/* The range scan that finds the range of a view's values. */
#include "cpu/cpu.h"

#include "core/error.h"
#include "cpu/isa.h"

#include <stdatomic.h>

typedef struct scan {
    const vw_stage *stage;
    const vw_cpu_kernels *kernels;
    _Atomic double negated_least, greatest;
} scan;

static void raise_to(_Atomic double *shared, double value)
{
    double known = *shared;
    while (known < value && !atomic_compare_exchange_weak(shared, &known, value))
        ;
}

static void scan_plane(void *context, int64_t index, int worker)
{
    (void)worker;
    scan *job = context;
    vw_box box = vw_stage_box(job->stage);
    box.start[VW_Z] = index % box.size[VW_Z];
    box.start[VW_FRAME] = index / box.size[VW_Z];
    box.size[VW_Z] = box.size[VW_FRAME] = 1;
    const vw_stage plane = vw_stage_crop(job->stage, &box);
    const vw_limits found = job->kernels->range_of_plane(&plane);
    raise_to(&job->negated_least, -found.least);
    raise_to(&job->greatest, found.greatest);
}

vw_status vw_cpu_find_range(const vw_stage *stage, int threads, vw_limits *range, vw_error *err)
{
    const vw_isa *isa;
    VW_TRY(vw_isa_choose(&isa, err));
    const vw_view *view = &stage->source.view;
    scan job = {stage, stage->real == VW_FLOAT64 ? isa->in_double : isa->in_single, -INFINITY,
                -INFINITY};
    vw_parallel_for(&(vw_team){.threads = threads}, view->size[VW_Z] * view->size[VW_FRAME],
                    scan_plane, &job);
    *range = (vw_limits){-job.negated_least, job.greatest};
    return VW_OK;
}
