/* The survey that finds the range of a view's values. */
#include "cpu/cpu.h"

#include "core/error.h"
#include "cpu/isa.h"

#include <stdatomic.h>

typedef struct survey {
    const vw_view *view;
    const vw_cpu_kernels *kernels;
    _Atomic double negated_least, greatest;
} survey;

static void raise_to(_Atomic double *shared, double value)
{
    double known = *shared;
    while (known < value && !atomic_compare_exchange_weak(shared, &known, value))
        ;
}

static void survey_plane(void *context, int64_t index, int worker)
{
    (void)worker;
    survey *job = context;
    vw_view plane = *job->view;
    vw_view_narrow(&plane, VW_Z, index % job->view->size[VW_Z], 1);
    vw_view_narrow(&plane, VW_FRAME, index / job->view->size[VW_Z], 1);
    const vw_limits found = job->kernels->range_of_plane(&plane);
    raise_to(&job->negated_least, -found.least);
    raise_to(&job->greatest, found.greatest);
}

vw_status vw_cpu_find_range(const vw_view *view, vw_type real, int threads, vw_limits *range,
                            vw_error *err)
{
    const vw_isa *isa;
    VW_TRY(vw_isa_choose(&isa, err));
    survey job = {view, real == VW_FLOAT64 ? isa->in_double : isa->in_single, -INFINITY, -INFINITY};
    vw_parallel_for(&(vw_team){.threads = threads}, view->size[VW_Z] * view->size[VW_FRAME],
                    survey_plane, &job);
    *range = (vw_limits){-job.negated_least, job.greatest};
    return VW_OK;
}
