#include "run/run.h"

#include "core/error.h"
#include "core/system.h"
#include "cpu/cpu.h"
#include "plan/aux_inputs.h"
#include "run/displacement_bounds.h"
#include "run/memory_budget.h"

#include <voxwarp/threads.h>

#include <stdio.h>
#include <string.h>

/* Whether the host has nothing to do but to launch kernels. */
static bool stays_on_gpu(const vw_request *request)
{
    const vw_resident *resident = &request->resident;
    bool stays = resident->output && (resident->input || request->lacks_input) &&
                 (resident->points || !vw_plan_has_points(request->plan));
    for (int i = 0; stays && i < VW_AUX_COUNT; i++)
        stays = !vw_plan_aux(request->plan, i);
    return stays;
}

static vw_status read_options(vw_run_options *options, const vw_run_options *given,
                              const vw_request *request, vw_error *err)
{
    VW_TRY(vw_options_read(options, sizeof *options, given, "vw_run_options", err));
    if (memchr(options->reserved, true, sizeof options->reserved))
        return vw_fail_newer_option(err, "vw_run_options");
    if (options->threads < 0 || options->threads > VW_MAX_THREADS)
        return vw_fail(err, VW_EINVAL, "%d threads were asked for; the range is 1 to %d",
                       options->threads, VW_MAX_THREADS);
    if (options->max_memory < 0 || options->max_device_memory < 0 || options->reserved_memory < 0)
        return vw_fail(err, VW_EINVAL, "a cap on memory cannot be negative");
    if (!options->threads && stays_on_gpu(request)) /* counting the cores takes a system call */
        options->threads = 1;
    if (!options->threads)
        VW_TRY(vw_get_num_threads(&options->threads, err));
    if (!options->max_memory)
        options->max_memory = vw_memory_within_reach() / 2;
    return VW_OK;
}

/* `share` is the finished fraction of the current tile. Returns false to cancel. */
static bool report_progress(void *run, double share)
{
    const vw_run *self = run;
    const double in_phase =
        ((double)self->voxels_done + share * (double)self->in_hand) / (double)self->voxels;
    const double done = (self->shares_done + self->shares_in_phase * in_phase) / self->shares;
    return !self->options.progress || self->options.progress(self->options.progress_context, done);
}

void vw_run_expect_phases(vw_run *run, int shares)
{
    run->shares = shares;
    run->shares_in_phase = 0;
}

void vw_run_begin_phase(vw_run *run, int shares, int64_t voxels)
{
    run->shares_done += run->shares_in_phase;
    run->shares_in_phase = shares;
    run->voxels = voxels;
    run->voxels_done = 0;
}

vw_status vw_run_advance(vw_run *run, int64_t voxels, vw_error *err)
{
    run->voxels_done += voxels;
    return report_progress(run, 0) ? VW_OK : vw_fail(err, VW_ECANCELLED, "cancelled");
}

static void configure_backend(vw_run *run)
{
    vw_backend *backend = run->choice.backend;
    backend->team =
        (vw_team){run->options.threads, run->options.progress ? report_progress : NULL, run};
    if (run->options.max_device_memory)
        backend->device_limit = vw_min(backend->device_limit, run->options.max_device_memory);
}

static vw_status find_aux_inputs(vw_run *run, vw_request *request, vw_error *err)
{
    const vw_plan *plan = run->plan;
    for (int i = 0; i < VW_AUX_COUNT; i++) {
        const vw_image *aux = vw_plan_aux(plan, i);
        if (!aux)
            continue;
        const vw_part part = vw_whole_part(aux);
        if (request->reads_sources && vw_aux_is_streamed(plan, i)) {
            run->aux_inputs[i] = vw_block_packed(NULL, &part.box, &aux->info);
            continue;
        }
        VW_TRY(vw_check_part(&part, &aux->info, vw_aux_name(i), &run->aux_inputs[i], err));
        VW_TRY(vw_find_holder(request, &aux->buffer, &run->aux_inputs[i],
                              &request->resident.aux_inputs[i], err));
    }
    if (vw_plan_aux(plan, VW_AUX_MASK) && !request->lacks_input &&
        run->input_on_gpu != (request->resident.aux_inputs[VW_AUX_MASK] != NULL))
        return vw_fail(
            err, VW_EINVAL,
            "the mask must lie where the input does: both on the host, or both on the GPU");
    return VW_OK;
}

static vw_status bound_warps_if(const vw_run *run, bool pays, vw_error *err)
{
    return pays ? vw_bound_warps(run->plan, run->options.threads, err) : VW_OK;
}

vw_status vw_run_begin(vw_run *run, vw_request request, const vw_run_options *options,
                       vw_error *err)
{
    *run = (vw_run){.plan = request.plan,
                    .input_on_gpu = request.resident.input != NULL,
                    .output_on_gpu = request.resident.output != NULL,
                    .shares = 1,
                    .shares_in_phase = 1,
                    .voxels = vw_box_count(&request.box),
                    .range = request.plan->input_range,
                    .has_range =
                        request.plan->input_range.least <= request.plan->input_range.greatest};
    VW_TRY(read_options(&run->options, options, &request, err));
    VW_TRY(find_aux_inputs(run, &request, err));
    const vw_bounding gain = vw_gain_of_bounding(run->plan);
    VW_TRY(bound_warps_if(
        run, gain == VW_PAYS || (gain == VW_PAYS_IF_COPIED && request.reads_sources), err));
    request.device = run->options.device;
    request.threads = run->options.threads;
    request.repeats = vw_max(run->options.repeats, 1);
    request.resident.wait = run->options.wait;
    request.spares_gpus = !vw_has_room_for_gpu(&run->options);
    const double start = vw_seconds();
    VW_TRY(vw_device_choose(&request, &run->choice, err));
    run->held_bytes = vw_bytes_beside_run(&run->options, run->choice.backend);
    run->report.start_seconds = vw_seconds() - start;
    configure_backend(run);
    const vw_status status =
        bound_warps_if(run, gain == VW_PAYS_IF_COPIED && run->choice.backend->has_driver, err);
    if (status != VW_OK)
        run->choice.backend->methods->close(run->choice.backend);
    return status;
}

static void close_backend(vw_run *run)
{
    vw_backend *backend = run->choice.backend;
    run->report.start_seconds += backend->start_seconds;
    run->report.work_seconds -= backend->start_seconds;
    memcpy(run->report.device, backend->id, sizeof backend->id);
    memcpy(run->report.device_name, backend->name, sizeof backend->name);
    backend->methods->close(backend);
}

vw_status vw_run_fall_back(vw_run *run, const vw_error *cause, vw_error *err)
{
    vw_backend *cpu;
    VW_TRY(vw_cpu_open(run->options.threads, &cpu, err));
    close_backend(run);
    run->choice = (vw_choice){.backend = cpu};
    run->report.fell_back = true;
    snprintf(run->choice.note, sizeof run->choice.note, "fell back from %s to the cpu: %.190s",
             run->report.device, cause->message);
    configure_backend(run);
    return VW_OK;
}

void vw_run_end(vw_run *run)
{
    close_backend(run);
    if (!run->options.report)
        return;
    const vw_box everything = vw_box_of_image(&run->plan->output);
    run->report.misses_input = vw_plan_warp_count(run->plan) && vw_plan_has_input(run->plan)
                                   ? vw_plan_need(run->plan, &everything).nothing
                                   : run->plan->misses_input;
    vw_plan_describe(run->plan, run->report.path, sizeof run->report.path);
    memcpy(run->report.note, run->choice.note, sizeof run->report.note);
    vw_options_write(run->options.report, &run->report, sizeof run->report);
}

bool vw_run_lacks_range(const vw_run *run)
{
    return run->plan->clips && !run->has_range;
}

vw_status vw_run_find_range(vw_run *run, vw_input input, vw_limits *range, vw_error *err)
{
    const vw_plan *plan = run->plan;
    const vw_type real = plan->input.type == VW_FLOAT64 ? VW_FLOAT64 : plan->real;
    vw_backend *backend = run->choice.backend;
    const double start = vw_seconds();
    for (int b = 0; b < input.count; b++) {
        const vw_view mask = vw_mask_of_box(plan, run->aux_inputs, &input.blocks[b].box);
        const vw_stage scan =
            vw_stage_of_range_scan(&input.blocks[b].view, real, &plan->missing, &mask);
        vw_limits found;
        VW_TRY(run->input_on_gpu ? backend->methods->scan(backend, &scan, &found, NULL, err)
                                 : vw_cpu_find_range(&scan, run->options.threads, &found, err));
        *range = vw_limits_joined(*range, found);
    }
    run->report.work_seconds += vw_seconds() - start;
    return VW_OK;
}
