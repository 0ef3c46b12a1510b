/* The survey of the input that gives VW_ROUND_TRUNCATE its tolerance. */
#include "cpu/cpu.h"

#include "core/error.h"
#include "cpu/isa.h"

#include <stdatomic.h>

typedef struct survey {
    const vw_view *view;
    const vw_cpu_kernels *kernels;
    _Atomic double largest;
} survey;

static void survey_plane(void *context, int64_t index, int worker)
{
    (void)worker;
    survey *job = context;
    const vw_view *view = job->view;
    const char *plane = vw_view_data(view) + index % view->size[VW_Z] * view->stride[VW_Z] +
                        index / view->size[VW_Z] * view->stride[VW_FRAME];
    double largest = 0;
    for (int64_t y = 0; y < view->size[VW_Y]; y++) {
        for (int64_t c = 0; c < view->size[VW_COMPONENT]; c++) {
            const char *row = plane + y * view->stride[VW_Y] + c * view->stride[VW_COMPONENT];
            largest = fmax(largest, job->kernels->largest_in_row(row, view->stride[VW_X],
                                                                 view->type, view->size[VW_X]));
        }
    }
    double known = job->largest;
    while (known < largest && !atomic_compare_exchange_weak(&job->largest, &known, largest))
        ;
}

vw_status vw_cpu_largest(const vw_view *view, int threads, double *largest, vw_error *err)
{
    const vw_isa *isa;
    VW_TRY(vw_isa_choose(&isa, err));
    survey job = {view, view->type == VW_FLOAT64 ? isa->in_double : isa->in_single, 0};
    vw_parallel_for(&(vw_team){.threads = threads}, view->size[VW_Z] * view->size[VW_FRAME],
                    survey_plane, &job);
    *largest = job.largest;
    return VW_OK;
}
