/* Runs a tile's stages on the thread pool, a cache-sized piece at a time. */
#include "cpu/cpu.h"

#include "core/error.h"
#include "core/system.h"
#include "cpu/isa.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct cpu_backend {
    vw_backend base;
    const vw_isa *isa;
    vw_reusable between_stages, for_workers;
} cpu_backend;

typedef struct stage_run {
    const vw_stage *stage;
    vw_cpu_kernel kernel;
    int64_t pieces[3], piece_count;
    int workers;
    char *scratch;
    atomic_bool met_non_finite;

    const vw_team *caller; /* who hears of progress, with this stage as `number` of `count` */
    int number, count;
} stage_run;

static void cut_stage(const cpu_backend *cpu, const vw_stage *stage, stage_run *run)
{
    const vw_cpu_kernels *kernels =
        stage->real == VW_FLOAT64 ? cpu->isa->in_double : cpu->isa->in_single;
    run->stage = stage;
    run->kernel = kernels->choose(stage);
    run->kernel.scratch_bytes = vw_round_up(run->kernel.scratch_bytes, 64);
    run->piece_count = stage->target.view.size[VW_FRAME];
    for (int a = 0; a < 3; a++) {
        run->pieces[a] = vw_ceil_div(stage->target.view.size[a], run->kernel.size[a]);
        run->piece_count *= run->pieces[a];
    }
    run->workers = (int)vw_min(cpu->base.team.threads, run->piece_count);
}

static void run_piece(void *context, int64_t index, int worker)
{
    stage_run *run = context;
    vw_stage piece = *run->stage;
    vw_volume *source = &piece.source, *target = &piece.target;
    for (int a = 0; a < 3; a++) {
        const int64_t first = index % run->pieces[a] * run->kernel.size[a];
        index /= run->pieces[a];
        target->window[a].start += first;
        target->window[a].size = vw_min(run->kernel.size[a], target->view.size[a] - first);
        vw_view_narrow(&target->view, a, first, target->window[a].size);
        vw_view_narrow(&piece.points, a, first, target->window[a].size);
    }
    vw_view_narrow(&source->view, VW_FRAME, index, 1);
    vw_view_narrow(&target->view, VW_FRAME, index, 1);
    /* One thread does all of a voxel's components, which often share a cache line. */
    char *scratch = run->scratch ? run->scratch + worker * run->kernel.scratch_bytes : NULL;
    for (int64_t c = 0; c < run->stage->target.view.size[VW_COMPONENT]; c++) {
        if (!run->kernel.run(&piece, scratch))
            run->met_non_finite = true;
        source->view.offset += source->view.stride[VW_COMPONENT];
        target->view.offset += target->view.stride[VW_COMPONENT];
    }
}

static bool report_progress(void *context, double done)
{
    const stage_run *run = context;
    return run->caller->progress(run->caller->progress_context, (run->number + done) / run->count);
}

/* Input that comes in several blocks is first collected at the start of the scratch memory. Returns
 * whether it must be. */
static bool plan_stages(const vw_tile *tile, void *scratch, vw_block *collected, vw_stages *stages)
{
    const vw_block *input = vw_tile_single_block(tile);
    const bool collects = !input && !tile->need.nothing;
    *collected = vw_block_packed(scratch, &tile->need.voxels, &tile->plan->input);
    const vw_scratch rest = {scratch, collects ? vw_view_bytes(&collected->view) : 0, true};
    vw_stages_plan(tile, collects ? collected : input, rest, stages);
    return collects;
}

static vw_footprint footprint(const vw_backend *backend, const vw_tile *tile)
{
    vw_block collected;
    vw_stages stages;
    plan_stages(tile, NULL, &collected, &stages);
    int64_t for_workers = 0;
    for (int s = 0; s < stages.count; s++) {
        stage_run run;
        cut_stage((const cpu_backend *)backend, &stages.stage[s], &run);
        for_workers = vw_max(for_workers, run.workers * run.kernel.scratch_bytes);
    }
    return (vw_footprint){.host_bytes = stages.scratch_bytes + for_workers};
}

static vw_status run_tile(vw_backend *backend, const vw_tile *tile, bool *needs_mask, vw_error *err)
{
    cpu_backend *cpu = (cpu_backend *)backend;
    vw_block collected;
    vw_stages stages;
    plan_stages(tile, NULL, &collected, &stages);
    VW_TRY(vw_reserve(&cpu->between_stages, stages.scratch_bytes, err));
    if (plan_stages(tile, cpu->between_stages.data, &collected, &stages))
        vw_tile_collect(tile, &collected, backend->team.threads);

    for (int s = 0; s < stages.count && !*needs_mask; s++) {
        stage_run run = {.caller = &backend->team, .number = s, .count = stages.count};
        cut_stage(cpu, &stages.stage[s], &run);
        VW_TRY(vw_reserve(&cpu->for_workers, run.workers * run.kernel.scratch_bytes, err));
        run.scratch = cpu->for_workers.data;
        const vw_team team = {run.workers, backend->team.progress ? report_progress : NULL, &run};
        if (!vw_parallel_for(&team, run.piece_count, run_piece, &run))
            return vw_fail(err, VW_ECANCELLED, "cancelled");
        *needs_mask = run.met_non_finite && vw_tile_may_need_mask(tile);
    }
    return VW_OK;
}

static void close_cpu(vw_backend *backend)
{
    cpu_backend *cpu = (cpu_backend *)backend;
    free(cpu->between_stages.data);
    free(cpu->for_workers.data);
    free(cpu);
}

vw_status vw_cpu_open(int threads, vw_backend **backend, vw_error *err)
{
    static const vw_backend_methods methods = {footprint, run_tile, NULL, close_cpu};
    const vw_isa *isa;
    VW_TRY(vw_isa_choose(&isa, err));
    cpu_backend *cpu = malloc(sizeof *cpu);
    if (!cpu)
        return vw_fail(err, VW_ENOMEM, "there is no memory for a run");
    *cpu = (cpu_backend){.base = {.methods = &methods, .id = "cpu"}, .isa = isa};
    snprintf(cpu->base.name, sizeof cpu->base.name, "%s, %d thread%s", isa->name, threads,
             threads == 1 ? "" : "s");
    *backend = &cpu->base;
    return VW_OK;
}
