/* Running a plan from a file to a file. The labels of an OME-Zarr input follow it into a store. */

#include "interrupt.h"
#include "job.h"
#include "memory_budget.h"
#include "messages.h"
#include "read_ahead.h"

#include <inttypes.h>

typedef struct planned_file {
    const vw_plan *plan;
    vw_reader *input;
} planned_file;

static vw_status stream_file(job *work, const vw_sink *sink, void *context, vw_error *err)
{
    const planned_file *file = context;
    vw_source source = {.struct_size = sizeof source};
    vw_reader_source(file->input, &source);
    const bool is_limited = arg_find(work->args, OPT_MAX_MEMORY) || thread_count(work->args) == 1;
    read_ahead *ahead = is_limited ? NULL : read_ahead_start(file->input, &source);
    const vw_status status = job_stream(work, file->plan, &source, sink, err);
    read_ahead_end(ahead);
    TRY(status);
    TRY(vw_reader_verify(file->input, err));
    warn_of_saturated(work->args, work->report.saturated, count_values(vw_plan_output(file->plan)));
    return VW_OK;
}

/* ---- Labels ---------------------------------------------------------------------------------- */

typedef struct labels_job {
    store_job base;
    const arguments *args;
    const file_job *image;
    vw_image_info input; /* of the image */
} labels_job;

/* Labels may have a grid of their own, and often a coarser one. */
static vw_status plan_vote(const labels_job *work, const vw_image_info *labels, vw_plan **plan,
                           vw_error *err)
{
    const vw_resample_options image =
        work->image->resampling ? *work->image->resampling : (vw_resample_options){0};
    const vw_grid *output = &vw_plan_output(work->image->plan)->grid;
    if (labels->grid.ndim != output->ndim)
        return fail(err, VW_EFORMAT, "they are %dD, but the image is %dD; give --drop-labels",
                    labels->grid.ndim, output->ndim);
    if (image.frame_matrices && labels->frames != work->input.frames)
        return fail(err, VW_EFORMAT,
                    "they do not have the %" PRId64 " frames that --frame-transforms moves; give "
                    "--drop-labels",
                    work->input.frames);
    const vw_resample_options options = {
        .struct_size = sizeof options,
        .values = VW_VALUES_LABELS,
        .label_rule = arg_int(work->args, OPT_TIES),
        .boundary = {image.boundary[0], image.boundary[1], image.boundary[2]},
        .extrapolate = image.extrapolate,
        .transform = image.transform,
        .frame_matrices = image.frame_matrices,
        .frame_matrix_count = image.frame_matrices ? labels->frames : 0,
    };
    return vw_plan_resample(labels, output, labels->type, &options, plan, err);
}

static vw_status plan_modes(const vw_filter_options *image, const vw_image_info *labels,
                            vw_plan **plan, vw_error *err)
{
    const vw_filter_options options = {
        .struct_size = sizeof options,
        .kind = VW_FILTER_SHRINK,
        .window = {image->window[0], image->window[1], image->window[2]},
        .reduce = VW_REDUCE_MODE,
        .keep_remainder = image->keep_remainder,
        .label_rule = image->label_rule,
        .values = VW_VALUES_LABELS,
    };
    return vw_plan_filter(labels, labels->type, &options, plan, err);
}

static vw_status plan_labels(const labels_job *work, const vw_image_info *labels, vw_plan **plan,
                             vw_error *err)
{
    const vw_filter_options *shrinking = work->image->shrinking;
    if (shrinking && vw_grids_match(&work->input.grid, &labels->grid))
        return plan_modes(shrinking, labels, plan, err);
    if (shrinking || work->image->resampling)
        return plan_vote(work, labels, plan, err);
    const vw_resample_options copy = {.struct_size = sizeof copy, .interp = {VW_NEAREST}};
    return vw_plan_resample(labels, &labels->grid, labels->type, &copy, plan, err);
}

static vw_status stream_labels(const arguments *args, planned_file *labels, void *store,
                               vw_error *err)
{
    const write_request request = {
        .path = output_path(args),
        .store = store,
        .options = {.struct_size = sizeof(vw_write_options),
                    .format = "zarr",
                    .progress = is_uninterrupted,
                    .like = vw_reader_metadata(labels->input),
                    .source = vw_reader_metadata(labels->input),
                    .change = VW_CHANGE_VALUES,
                    .keep_dicom_tags = arg_find(args, OPT_KEEP_DICOM_TAGS) != NULL},
    };
    vw_writer *output;
    TRY(args->external->create(args, &request, vw_plan_output(labels->plan), &output, err));
    job work = job_start(args);
    const vw_status status = fill_file(&work, output, stream_file, labels, err);
    vw_writer_close(output);
    return status;
}

static vw_status write_labels(const store_job *base, const char *name, void *store, vw_error *err)
{
    const labels_job *work = (const labels_job *)base;
    const arguments *args = work->args;
    vw_reader_close(*work->image->input);
    *work->image->input = NULL;
    const read_request request = {input_path(args), ROLE_OTHER, "Zarr", .labels = name};
    vw_reader *input;
    vw_plan *plan = NULL;
    vw_status status = args->external->open(args, &request, &input, err);
    if (status == VW_OK)
        status = plan_labels(work, vw_reader_info(input), &plan, err);
    if (status == VW_OK) {
        print_image("labels", name, vw_plan_output(plan));
        status = stream_labels(args, &(planned_file){plan, input}, store, err);
    }
    vw_plan_free(plan);
    vw_reader_close(input);
    char culprit[sizeof err->message] = "";
    append(culprit, sizeof culprit, "the input's labels/%s", name);
    return blame(culprit, status, err);
}

/* ---- The job --------------------------------------------------------------------------------- */

vw_status run_file_job(const arguments *args, const file_job *file, vw_error *err)
{
    vw_reader *input = *file->input;
    print_image("input", input_path(args), vw_reader_info(input));
    const labels_job labels = {
        {file->values.kind, write_labels}, args, file, *vw_reader_info(input)};
    const provenance from = {
        input,        file->like ? file->like : input,         kind_of_output(args, file->values),
        &labels.base, vw_turning_header(file->turning.chosen), file->turning.groups_frames};
    return write_image(args, vw_plan_output(file->plan), from, stream_file,
                       &(planned_file){file->plan, input}, err);
}
