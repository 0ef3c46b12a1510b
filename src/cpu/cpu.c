/* Runs a tile's stages, a cache-sized piece at a time, and range scans on the thread pool. */
#include "cpu/cpu.h"

#include "core/error.h"
#include "core/system.h"
#include "cpu/isa.h"
#include "cpu/passes.h"
#include "plan/warps.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct cpu_backend {
    vw_backend base;
    const vw_isa *isa;
    vw_reusable between_stages, for_workers;
} cpu_backend;

/* A stage, cut into the pieces that its kernel wants. */
typedef struct cut {
    const vw_isa *isa;
    const vw_stage *stage;
    vw_cpu_kernel kernel; /* for a warped stage, gives only the pieces' size and scratch memory */
    int64_t own_bytes;    /* scratch before the kernel's: displacements, or planar colours */
    bool in_planes;
    int64_t pieces[VW_BOX_AXES], piece_count;
} cut;

typedef struct stage_run {
    cut cut;
    char *scratch;
    int64_t pieces_per_task;
    bool may_need_mask; /* the rest of the stage is then in vain once it does */
    atomic_bool needs_mask;

    const vw_team *caller; /* is told of progress; the stage is this share of the tile */
    double done_before, share;
} stage_run;

/* A warped stage is cut as it will be once it has its displacements. Each piece makes its own,
 * which stay in the cache. */
static void choose_warped_pieces(cut *made)
{
    vw_stage displaced = *made->stage;
    displaced.points.type = VW_FLOAT64;
    displaced.points.size[VW_COMPONENT] = displaced.warped->plan->input.grid.ndim;
    made->kernel = vw_isa_kernel(made->isa, &displaced);
    made->own_bytes =
        vw_round_up(vw_warped_bytes(displaced.warped, made->kernel.size), VW_CACHE_LINE);
    /* A smaller piece, or another frame's map, may choose a kernel that needs more scratch. */
    made->kernel.scratch_bytes += made->own_bytes + VW_SPLINE_SCRATCH_BYTES;
}

static vw_view planes_of(const vw_view *colours, const int64_t size[3], void *memory)
{
    const vw_box box = {.size = {size[VW_X], size[VW_Y], size[VW_Z], 1}};
    return vw_scratch_take(&(vw_scratch){.base = memory}, &box, colours->type,
                           colours->size[VW_COMPONENT])
        .view;
}

/* Each channel of RGB or RGBA is computed as a plane, and then all are interleaved in vectors. */
static void cut_colours(cut *made)
{
    enum { PIECE_VOXELS = 1 << 17 };
    const vw_view *target = &made->stage->target.view;
    made->in_planes = vw_stage_interpolates(made->stage) && !made->kernel.all_layers &&
                      !made->kernel.all_components && vw_has_colours(target) &&
                      vw_type_size(target->type) <= 4;
    if (!made->in_planes)
        return;
    int64_t *piece = made->kernel.size;
    for (int a = 0; a < 3; a++)
        piece[a] = vw_min(piece[a], target->size[a]);
    piece[VW_Z] = vw_clamp(PIECE_VOXELS / (piece[VW_X] * piece[VW_Y]), 1, piece[VW_Z]);
    made->own_bytes = vw_round_up(planes_of(target, piece, NULL).stride[VW_FRAME], VW_CACHE_LINE);
    made->kernel.scratch_bytes += made->own_bytes;
}

static int64_t count_pieces(cut *made)
{
    const int64_t *size = made->stage->target.view.size;
    made->piece_count = made->pieces[VW_FRAME] = made->kernel.all_layers ? 1 : size[VW_FRAME];
    for (int a = 0; a < 3; a++) {
        made->pieces[a] = vw_ceil_div(size[a], made->kernel.size[a]);
        made->piece_count *= made->pieces[a];
    }
    return made->piece_count;
}

/* Halves the pieces along the axis that has the most grains. Returns false if none has two. */
static bool halve_piece(vw_cpu_kernel *kernel)
{
    int axis = -1;
    int64_t most = 1;
    for (int a = VW_Z; a >= VW_X; a--) {
        if (kernel->grain[a] && kernel->size[a] / kernel->grain[a] > most) {
            axis = a;
            most = kernel->size[a] / kernel->grain[a];
        }
    }
    if (axis >= 0)
        kernel->size[axis] = vw_round_up(vw_ceil_div(kernel->size[axis], 2), kernel->grain[axis]);
    return axis >= 0;
}

static int64_t threads_worth_waking(const vw_stage *stage)
{
    enum { VALUES_FOR_A_THREAD = 1 << 15 };
    return vw_max(vw_view_count(&stage->source.view), vw_view_count(&stage->target.view)) /
           VALUES_FOR_A_THREAD;
}

static cut cut_stage(const vw_isa *isa, const vw_stage *stage, int threads)
{
    cut made = {.isa = isa, .stage = stage};
    if (stage->warped) {
        choose_warped_pieces(&made);
    } else {
        made.kernel = vw_isa_kernel(isa, stage);
        cut_colours(&made);
    }
    made.kernel.scratch_bytes = vw_round_up(made.kernel.scratch_bytes, VW_CACHE_LINE);
    const int64_t wanted = vw_min(threads, threads_worth_waking(stage));
    while (count_pieces(&made) < wanted && halve_piece(&made.kernel))
        ;
    return made;
}

static vw_stage piece_of(const cut *from, int64_t index)
{
    vw_box box = vw_stage_box(from->stage);
    for (int a = 0; a < VW_BOX_AXES; a++) {
        const int64_t size = a < 3 ? from->kernel.size[a] : box.size[a] / from->pieces[a];
        const int64_t first = index % from->pieces[a] * size;
        index /= from->pieces[a];
        box.start[a] += first;
        box.size[a] = vw_min(size, box.size[a] - first);
    }
    return vw_stage_crop(from->stage, &box);
}

/* Returns false if the tile must be run again with a mask. */
static bool run_plain_piece(const cut *from, int64_t index, char *scratch)
{
    vw_stage piece = piece_of(from, index);
    if (vw_isa_may_skip(from->isa, &piece))
        return true;
    vw_view *source = &piece.source.view, *target = &piece.target.view;
    const vw_view colours = *target;
    if (from->in_planes)
        *target = planes_of(&colours, colours.size, scratch);
    const vw_view planes = *target;
    /* One thread does all of a voxel's components, which often share a cache line. */
    const bool takes_all = from->kernel.all_layers || from->kernel.all_components;
    bool done = true;
    for (int64_t c = 0; c < (takes_all ? 1 : target->size[VW_COMPONENT]); c++) {
        done &= from->kernel.run(&piece, scratch + from->own_bytes);
        source->offset += source->stride[VW_COMPONENT];
        target->offset += target->stride[VW_COMPONENT];
    }
    if (from->in_planes)
        from->isa->in_single->interleave(&colours, &planes);
    return done;
}

typedef struct worker {
    const vw_isa *isa;
    char *scratch;
} worker;

static vw_status run_alone(void *context, const vw_stage *stage, vw_error *err)
{
    (void)err;
    const worker *self = context;
    const cut made = cut_stage(self->isa, stage, 1);
    for (int64_t i = 0; i < made.piece_count; i++)
        run_plain_piece(&made, i, self->scratch);
    return VW_OK;
}

static void run_piece(void *context, int64_t index, int worker_number)
{
    stage_run *run = context;
    const cut *from = &run->cut;
    char *scratch = run->scratch + worker_number * from->kernel.scratch_bytes;
    if (from->stage->warped) {
        const vw_stage piece = piece_of(from, index);
        worker self = {from->isa, scratch + from->own_bytes};
        vw_warped_expand(&piece, (vw_scratch){.base = scratch}, run_alone, &self, NULL);
    } else if (!run->needs_mask && !run_plain_piece(from, index, scratch) && run->may_need_mask) {
        run->needs_mask = true;
    }
}

/* A task takes neighbouring pieces, which share source voxels and prefetch for each other. Threads
 * that are rows apart also do not wait for each other's page faults. */
static int64_t pieces_per_task(const cut *made, int threads)
{
    enum { ENOUGH_PIECES = 8, ENOUGH_VOXELS = 1 << 18, TASKS_PER_THREAD = 16 };
    const int64_t *size = made->kernel.size;
    const int64_t most =
        vw_max(ENOUGH_PIECES, ENOUGH_VOXELS / size[VW_X] / size[VW_Y] / size[VW_Z]);
    const int64_t for_balance = made->piece_count / ((int64_t)threads * TASKS_PER_THREAD);
    return vw_clamp(vw_min(made->pieces[VW_X], for_balance), 1, most);
}

static void run_task(void *context, int64_t task, int worker_number)
{
    const stage_run *run = context;
    const int64_t end = vw_min((task + 1) * run->pieces_per_task, run->cut.piece_count);
    for (int64_t index = task * run->pieces_per_task; index < end; index++)
        run_piece(context, index, worker_number);
}

static int workers_for(const vw_backend *backend, const cut *made)
{
    return (int)vw_min(backend->team.threads, made->piece_count);
}

static bool report_progress(void *context, double done)
{
    const stage_run *run = context;
    return run->caller->progress(run->caller->progress_context,
                                 run->done_before + done * run->share);
}

/* Input that comes in several blocks is first collected at the start of the scratch memory. Returns
 * whether it must be. */
static bool plan_stages(const vw_tile *tile, void *scratch, vw_block *collected, vw_stages *stages)
{
    const vw_block *input = vw_tile_single_block(tile);
    const bool collects = !input && vw_tile_reads_input(tile);
    *collected = vw_block_packed(scratch, &tile->need.voxels, &tile->plan->input);
    const vw_scratch rest = {scratch, collects ? vw_view_bytes(&collected->view) : 0,
                             .prefilters_in_place = true};
    vw_stages_plan(tile, collects ? collected : input, rest, stages);
    return collects;
}

/* Fresh memory is slow to touch, so terms are computed and normalised a slab at a time. A slab
 * holds whole pieces, and enough for many threads. */
static int64_t slab_depth(const vw_stages *stages)
{
    enum { SLAB_VOXELS = 1 << 21, DEEPEST_PIECE = 32 };
    const int64_t *size = stages->stage[stages->first_with_terms].target.view.size;
    return vw_round_up(vw_ceil_div(SLAB_VOXELS, size[VW_X] * size[VW_Y]), DEEPEST_PIECE);
}

static int step_count(const vw_stages *stages)
{
    if (!stages->count_with_terms)
        return stages->count;
    const int64_t depth = stages->stage[stages->first_with_terms].target.view.size[VW_Z];
    const int slabs = (int)vw_ceil_div(depth, slab_depth(stages));
    return stages->count + (slabs - 1) * stages->count_with_terms;
}

/* The steps are the stages, with those that have terms repeated for each slab. */
static vw_stage step_of(const vw_stages *stages, int step)
{
    const int repeats = step_count(stages) - stages->count, each = stages->count_with_terms;
    const int among_slabs = step - stages->first_with_terms;
    if (!repeats || among_slabs < 0)
        return stages->stage[step];
    if (among_slabs >= each + repeats)
        return stages->stage[step - repeats];
    const int64_t depth = slab_depth(stages);
    return vw_stage_slab(&stages->stage[stages->first_with_terms + among_slabs % each],
                         among_slabs / each * depth, depth);
}

static vw_footprint footprint(vw_backend *backend, const vw_tile *tile)
{
    vw_block collected;
    vw_stages stages;
    plan_stages(tile, NULL, &collected, &stages);
    const int64_t sampler_bytes = vw_tile_makes_output(tile) ? 0 : stages.sampler_bytes;
    int64_t for_workers = VW_CACHE_LINE, stage_bytes = stages.scratch_bytes;
    for (int s = 0, steps = step_count(&stages); s < steps; s++) {
        const vw_stage step = step_of(&stages, s);
        vw_scratch between_passes = {.offset = stages.scratch_bytes};
        vw_passes passes;
        vw_plan_passes(&step, &between_passes, &passes);
        stage_bytes = vw_max(stage_bytes, between_passes.offset);
        for (int p = 0; p < passes.count; p++) {
            const cut made = cut_stage(((const cpu_backend *)backend)->isa, &passes.stage[p],
                                       backend->team.threads);
            for_workers =
                vw_max(for_workers, workers_for(backend, &made) * made.kernel.scratch_bytes);
        }
    }
    return (vw_footprint){.host_bytes = stage_bytes + for_workers + sampler_bytes,
                          .sampler_bytes = sampler_bytes,
                          .stage_bytes = stage_bytes};
}

/* Returns false if it was cancelled. */
static bool run_stage(const cpu_backend *cpu, const vw_stage *stage, double done_before,
                      double share, bool may_need_mask, vw_outcome *outcome)
{
    const vw_backend *backend = &cpu->base;
    stage_run run = {cut_stage(cpu->isa, stage, backend->team.threads),
                     cpu->for_workers.data,
                     .may_need_mask = may_need_mask,
                     .caller = &backend->team,
                     .done_before = done_before,
                     .share = share};
    const vw_team team = {workers_for(backend, &run.cut),
                          backend->team.progress ? report_progress : NULL, &run};
    run.pieces_per_task = pieces_per_task(&run.cut, team.threads);
    const bool is_done = vw_parallel_for(
        &team, vw_ceil_div(run.cut.piece_count, run.pieces_per_task), run_task, &run);
    *outcome = run.needs_mask ? VW_NEEDS_MASK : VW_COMPLETE;
    return is_done;
}

static vw_status run_tile(vw_backend *backend, const vw_tile *tile, const vw_footprint *needed,
                          vw_outcome *outcome, vw_error *err)
{
    cpu_backend *cpu = (cpu_backend *)backend;
    vw_block collected;
    vw_stages stages;
    const bool is_fresh = needed->stage_bytes > cpu->between_stages.bytes;
    VW_TRY(vw_reserve(&cpu->between_stages, needed->stage_bytes, err));
    /* Stages with terms touch only one slab of their memory, so theirs is not faulted in ahead. */
    if (is_fresh && backend->team.threads > 2 && !tile->plan->missing.applies && !tile->masked &&
        tile->plan->kind != VW_OP_DERIVATIVES) {
        const vw_box all = {.size = {needed->stage_bytes, 1, 1, 1}};
        const vw_view bytes =
            vw_view_packed(cpu->between_stages.data, &all, &(vw_image_info){.type = VW_UINT8});
        vw_view_touch(&bytes, backend->team.threads);
    }
    VW_TRY(vw_reserve(&cpu->for_workers,
                      needed->host_bytes - needed->stage_bytes - needed->sampler_bytes, err));
    if (plan_stages(tile, cpu->between_stages.data, &collected, &stages))
        vw_tile_collect(tile, &collected, backend->team.threads);

    for (int s = 0, steps = step_count(&stages); s < steps && *outcome == VW_COMPLETE; s++) {
        const vw_stage step = step_of(&stages, s);
        vw_passes passes;
        vw_plan_passes(&step,
                       &(vw_scratch){cpu->between_stages.data, .offset = stages.scratch_bytes},
                       &passes);
        const double share = 1.0 / steps / passes.count;
        for (int p = 0; p < passes.count; p++)
            if (!run_stage(cpu, &passes.stage[p], (s * passes.count + p) * share, share,
                           vw_tile_may_need_mask(tile), outcome))
                return vw_fail(err, VW_ECANCELLED, "cancelled");
    }
    return VW_OK;
}

static vw_status reserve_sampler(vw_backend *backend, int64_t bytes,
                                 vw_sampler_state *sampler_state, vw_error *err)
{
    (void)backend;
    sampler_state->memory = vw_alloc(bytes);
    return sampler_state->memory ? VW_OK
                                 : vw_fail(err, VW_ENOMEM, "there is no memory for a sampler of %s",
                                           vw_bytes_text((double)bytes).text);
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
    static const vw_backend_methods methods = {footprint, run_tile, NULL, reserve_sampler,
                                               close_cpu};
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

typedef struct scan {
    const vw_stage *stage;
    const vw_cpu_kernels *kernels;
    int64_t rows; /* of a plane, that a thread takes at once */
    _Atomic double negated_least, greatest;
} scan;

static void raise_to(_Atomic double *shared, double value)
{
    double known = *shared;
    while (known < value && !atomic_compare_exchange_weak(shared, &known, value))
        ;
}

static void scan_band(void *context, int64_t index, int worker_number)
{
    (void)worker_number;
    scan *job = context;
    vw_box box = vw_stage_box(job->stage);
    const int64_t bands = vw_ceil_div(box.size[VW_Y], job->rows), of_plane = index / bands;
    box.start[VW_Y] = index % bands * job->rows;
    box.start[VW_Z] = of_plane % box.size[VW_Z];
    box.start[VW_FRAME] = of_plane / box.size[VW_Z];
    box.size[VW_Y] = vw_min(job->rows, box.size[VW_Y] - box.start[VW_Y]);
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
    enum { BAND_VOXELS = 1 << 17 };
    scan job = {stage, stage->real == VW_FLOAT64 ? isa->in_double : isa->in_single,
                vw_ceil_div(BAND_VOXELS, view->size[VW_X]), -INFINITY, -INFINITY};
    vw_parallel_for(&(vw_team){.threads = threads},
                    vw_ceil_div(view->size[VW_Y], job.rows) * view->size[VW_Z] *
                        view->size[VW_FRAME],
                    scan_band, &job);
    *range = (vw_limits){-job.negated_least, job.greatest};
    return VW_OK;
}
