#include "python/labels.h"

#include "commands/command.h"
#include "filtering.h"
#include "interpolation.h"
#include "interrupt.h"
#include "messages.h"
#include "python/reader.h"
#include "python/writer.h"

#include <inttypes.h>

/* Labels may have a grid of their own, and often a coarser one. */
static vw_status plan_vote(const labels_job *work, const vw_image_info *labels, vw_plan **plan,
                           vw_error *err)
{
    const movement moved = work->moved ? *work->moved : (movement){0};
    if (labels->grid.ndim != work->output.ndim)
        return fail(err, VW_EFORMAT, "they are %dD, but the image is %dD; give --drop-labels",
                    labels->grid.ndim, work->output.ndim);
    if (moved.frame_matrices && labels->frames != work->input.frames)
        return fail(err, VW_EFORMAT,
                    "they do not have the %" PRId64 " frames that --frame-transforms moves; give "
                    "--drop-labels",
                    work->input.frames);
    vw_resample_options image;
    TRY(interpolation_from_flags(work->args, labels->grid.ndim, &image, err));
    const vw_resample_options options = {
        .struct_size = sizeof options,
        .values = VW_VALUES_LABELS,
        .label_rule = arg_int(work->args, OPT_TIES),
        .boundary = {image.boundary[0], image.boundary[1], image.boundary[2]},
        .extrapolate = image.extrapolate,
        .transform = moved.transform,
        .frame_matrices = moved.frame_matrices,
        .frame_matrix_count = moved.frame_matrices ? labels->frames : 0,
    };
    return vw_plan_resample(labels, &work->output, labels->type, &options, plan, err);
}

static vw_status plan_modes(const arguments *args, const vw_image_info *labels, vw_plan **plan,
                            vw_error *err)
{
    vw_filter_options options = {.struct_size = sizeof options,
                                 .kind = VW_FILTER_SHRINK,
                                 .reduce = VW_REDUCE_MODE,
                                 .keep_remainder = arg_int(args, OPT_REMAINDER),
                                 .label_rule = arg_int(args, OPT_TIES),
                                 .values = VW_VALUES_LABELS};
    TRY(window_from_flag(arg_find(args, OPT_FACTOR), labels->grid.ndim, &options, err));
    return vw_plan_filter(labels, labels->type, &options, plan, err);
}

static vw_status plan_labels(const labels_job *work, const vw_image_info *labels, vw_plan **plan,
                             vw_error *err)
{
    const bool shrinks = work->args->command == &shrink_command;
    if (shrinks && vw_grids_match(&work->input.grid, &labels->grid))
        return plan_modes(work->args, labels, plan, err);
    if (shrinks || work->moved)
        return plan_vote(work, labels, plan, err);
    const vw_resample_options copy = {.struct_size = sizeof copy, .interp = {VW_NEAREST}};
    return vw_plan_resample(labels, &labels->grid, labels->type, &copy, plan, err);
}

static vw_status write_labels(const arguments *args, const vw_plan *plan, vw_reader *input,
                              assistant *store, vw_error *err)
{
    const vw_write_options options = {
        .struct_size = sizeof options,
        .format = "zarr",
        .progress = is_uninterrupted,
        .like = vw_reader_metadata(input),
        .source = vw_reader_metadata(input),
        .change = VW_CHANGE_VALUES,
        .keep_dicom_tags = arg_find(args, OPT_KEEP_DICOM_TAGS) != NULL,
    };
    vw_writer *output;
    TRY(create_labels(args, store, vw_plan_output(plan), &options, &output, err));
    const vw_status status = run_into_writer(args, plan, input, output, err);
    vw_writer_close(output);
    return status;
}

vw_status make_labels(const labels_job *work, const char *name, assistant *store, vw_error *err)
{
    vw_reader_close(*work->image);
    *work->image = NULL;
    vw_reader *input;
    vw_plan *plan = NULL;
    vw_status status = open_input_labels(work->args, name, &input, err);
    if (status == VW_OK)
        status = plan_labels(work, vw_reader_info(input), &plan, err);
    if (status == VW_OK) {
        print_image("labels", name, vw_plan_output(plan));
        status = write_labels(work->args, plan, input, store, err);
    }
    vw_plan_free(plan);
    vw_reader_close(input);
    char culprit[sizeof err->message] = "";
    append(culprit, sizeof culprit, "the input's labels/%s", name);
    return blame(culprit, status, err);
}
