/* Finds where voxels are missing or not finite, as a box for each cell of the image that has any.
 */
#include "cpu/cpu.h"

#include "core/error.h"
#include "cpu/isa.h"

#include <stdatomic.h>

enum { CELL = VW_GAP_CELL, CELLS_IN_ROW = VW_GAP_CELLS_IN_ROW };

typedef struct scan {
    const vw_stage *stage;
    const vw_cpu_kernels *kernels;
    int64_t bars[3]; /* each is one row of cells */
    vw_gaps *gaps;
    int most;
    atomic_int count;
} scan;

static void scan_bar(void *context, int64_t index, int worker_number)
{
    (void)worker_number;
    scan *job = context;
    if (job->count > job->most)
        return;
    vw_box bar = vw_stage_box(job->stage), found[CELLS_IN_ROW] = {0};
    for (int a = 0; a < 3; index /= job->bars[a++]) {
        const int64_t side = a == VW_X ? CELL * CELLS_IN_ROW : CELL;
        bar.start[a] = index % job->bars[a] * side;
        bar.size[a] = vw_min(side, bar.size[a] - bar.start[a]);
    }
    job->kernels->find_gaps(job->stage, &bar, found);
    for (int cell = 0; cell < CELLS_IN_ROW; cell++) {
        const int place = vw_box_count(&found[cell]) ? job->count++ : job->most;
        if (place < job->most)
            job->gaps->box[place] = found[cell];
    }
}

vw_status vw_cpu_find_gaps(const vw_stage *stage, int threads, vw_gaps *gaps, vw_error *err)
{
    const vw_isa *isa;
    VW_TRY(vw_isa_choose(&isa, err));
    const int64_t *size = stage->source.view.size;
    scan job = {stage,
                stage->real == VW_FLOAT64 ? isa->in_double : isa->in_single,
                {vw_ceil_div(size[VW_X], CELL * CELLS_IN_ROW), vw_ceil_div(size[VW_Y], CELL),
                 vw_ceil_div(size[VW_Z], CELL)},
                .gaps = gaps};
    const int64_t cells = vw_ceil_div(size[VW_X], CELL) * job.bars[VW_Y] * job.bars[VW_Z];
    job.most = vw_few_gaps(cells);
    vw_parallel_for(&(vw_team){.threads = threads},
                    job.bars[VW_X] * job.bars[VW_Y] * job.bars[VW_Z], scan_bar, &job);
    gaps->are_few = job.count <= job.most;
    gaps->count = gaps->are_few ? job.count : 0;
    return VW_OK;
}
