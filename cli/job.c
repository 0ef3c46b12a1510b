#include "job.h"

#include "commands/command.h"
#include "interrupt.h"
#include "messages.h"
#include "standard_streams.h"

#include <inttypes.h>

vw_status plan_job(const arguments *args, const vw_image_info *input, const vw_grid *grid,
                   vw_type type, const vw_resample_options *options, vw_plan **plan, vw_error *err)
{
    TRY(blame(output_path(args), vw_plan_resample(input, grid, type, options, plan, err), err));
    if (vw_plan_misses_input(*plan))
        print_warning("the grid of %s misses %s entirely, so every voxel is the fill value; check "
                      "the origin, the units and the transforms",
                      output_path(args), input_path(args));
    return VW_OK;
}

job job_start(const arguments *args)
{
    defer_interrupts();
    return (job){.args = args,
                 .bar = progress_start(args->command->name),
                 .report = {.struct_size = sizeof(vw_report)}};
}

double job_lap(job *work)
{
    const double start_seconds = work->lap_start_seconds;
    work->lap_start_seconds = progress_seconds(&work->bar);
    return work->lap_start_seconds - start_seconds;
}

vw_run_options job_run_options(job *work)
{
    vw_run_options run = run_options_from_flags(work->args);
    run.progress = progress_update;
    run.progress_context = &work->bar;
    run.report = &work->report;
    return run;
}

vw_status job_end_run(job *work, vw_status status, vw_error *err)
{
    progress_end();
    job_lap(work);
    TRY(status);
    return check_interrupt(err);
}

vw_status job_stream(job *work, const vw_plan *plan, const vw_source *source, const vw_sink *sink,
                     vw_error *err)
{
    const vw_run_options run = job_run_options(work);
    return job_end_run(work, vw_plan_stream(plan, source, sink, &run, err), err);
}

void print_device(const vw_report *report)
{
    print_detail("device  %s (%s)", report->device, report->device_name);
    print_detail("path    %s, %" PRId64 " tile%s", report->path, report->tiles,
                 report->tiles == 1 ? "" : "s");
    if (report->fell_back)
        print_warning("%s", report->note);
    else if (*report->note)
        print_detail("note    %s", report->note);
}

void warn_of_saturated(const arguments *args, int64_t count, double total)
{
    const vw_type type = arg_int(args, OPT_TYPE);
    if (count > 0)
        print_warning("%" PRId64 " of the %.0f values (%.3g%%) lie beyond the range of %s, and %s",
                      count, total, 100 * (double)count / total, vw_type_name(type),
                      type < VW_FLOAT16 ? "saturate" : "become infinite");
}

double count_values(const vw_image_info *info)
{
    int64_t bytes = 0;
    vw_image_bytes(info, &bytes, NULL);
    return (double)bytes / (double)vw_type_size(info->type);
}

void job_report(const job *work)
{
    const vw_report *report = &work->report;
    print_device(report);
    if (report->scratch_bytes)
        print_detail("scratch %.1f MiB", (double)report->scratch_bytes / (1 << 20));
    print_detail("time    start %.3f s, read %.3f s, compute %.3f s, write %.3f s, total %.3f s",
                 report->start_seconds, report->read_seconds, report->work_seconds,
                 report->write_seconds, progress_seconds(&work->bar));
}

void print_image(const char *role, const char *path, const vw_image_info *info)
{
    char size[80] = "", spacing[80] = "";
    for (int a = 0; a < info->grid.ndim; a++) {
        append(size, sizeof size, "%s%" PRId64, a ? " x " : "", info->grid.size[a]);
        append(spacing, sizeof spacing, "%s%g", a ? " x " : "", info->grid.spacing[a]);
    }
    char components[40] = "";
    if (info->components > 1)
        append(components, sizeof components, ", %" PRId64 " components", info->components);
    print_detail("%-7s %s: %s %s%s, spacing %s", role, path, size, vw_type_name(info->type),
                 components, spacing);
}

vw_status fill_file(job *work, vw_writer *output, image_maker make, void *context, vw_error *err)
{
    if (arg_find(work->args, OPT_SCHEDULER)) {
        TRY(vw_writer_commit(output, err));
        print_detail("time    total %.3f s, on the cluster", progress_seconds(&work->bar));
        return VW_OK;
    }
    vw_sink sink = {.struct_size = sizeof sink};
    vw_writer_sink(output, &sink);
    TRY(make(work, &sink, context, err));
    TRY(vw_writer_commit(output, err));
    work->report.write_seconds += job_lap(work);
    job_report(work);
    return VW_OK;
}

static vw_status fill_standard_output(job *work, const vw_image_info *info, image_maker make,
                                      void *context, vw_error *err)
{
    TRY(prepare_standard_output(err));
    resume_interrupts();
    const vw_sink sink = standard_output_sink(info);
    TRY(make(work, &sink, context, err));
    job_report(work);
    return VW_OK;
}

vw_status write_image(const arguments *args, const vw_image_info *info, provenance from,
                      image_maker make, void *context, vw_error *err)
{
    print_image("output", output_path(args), info);
    job work = job_start(args);
    if (writes_raw_frames(args))
        return fill_standard_output(&work, info, make, context, err);
    vw_writer *output;
    TRY(open_output(args, output_path(args), info, from, &output, err));
    const vw_status status = fill_file(&work, output, make, context, err);
    vw_writer_close(output);
    return status;
}
