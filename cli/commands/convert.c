/* voxwarp convert: the same voxels in another format or type. */
#include "commands/command.h"
#include "files.h"
#include "job.h"
#include "messages.h"
#include "standard_streams.h"

static vw_status plan_copy(const arguments *args, const vw_image_info *info, vw_plan **plan,
                           vw_error *err)
{
    /* Nearest on the same grid is an exact copy. */
    const vw_resample_options options = {
        .struct_size = sizeof options,
        .interp = {VW_NEAREST},
        .rounding = arg_int(args, OPT_ROUNDING),
    };
    return blame(output_path(args),
                 vw_plan_resample(info, &info->grid, arg_int(args, OPT_TYPE), &options, plan, err),
                 err);
}

static vw_status convert_video(const arguments *args, vw_plan **plan, vw_error *err)
{
    vw_image_info frame;
    TRY(video_frame_from_flags(args, &frame, err));
    TRY(plan_copy(args, &frame, plan, err));
    return run_video_job(args, *plan, &frame, err);
}

static vw_status copy_file(const arguments *args, vw_reader **input, input_turning *turning,
                           vw_plan **plan, vw_error *err)
{
    TRY(group_frames(args, *input, turning, err));
    const vw_image_info *info = vw_reader_info(*input);
    vw_resample_options unmoved = {.struct_size = sizeof unmoved};
    TRY(choose_turning(args, *input, info, &info->grid, &unmoved, turning, err));
    TRY(plan_copy(args, info, plan, err));
    input_values values;
    TRY(find_kind(args, *input, makes_pyramid(args, *input), &values, err));
    tell_of_labels(args, values, "--labels");
    return run_file_job(args, &(file_job){*plan, input, .values = values, .turning = *turning},
                        err);
}

static vw_status convert_file(const arguments *args, vw_plan **plan, vw_error *err)
{
    vw_reader *input;
    TRY(open_input(args, &input, err));
    input_turning turning = {0};
    const vw_status status = copy_file(args, &input, &turning, plan, err);
    vw_turning_free(turning.chosen);
    vw_reader_close(input);
    return status;
}

static vw_status run(const arguments *args, vw_error *err)
{
    vw_plan *plan = NULL;
    const vw_status status =
        is_video_job(args) ? convert_video(args, &plan, err) : convert_file(args, &plan, err);
    vw_plan_free(plan);
    return status;
}

static const example examples[] = {
    {"Change the format", "convert ct.nii.gz ct.nrrd --compress"},
    {"Make a NumPy array of floats", "convert ct.nii.gz ct.npy --type float32"},
    {"Give raw data a header", "convert head.raw head.mha --raw-size 64,64,32 --raw-type uint8"},
    {"Convert several images", "convert head.nrrd labels.nrrd --out-dir nifti --format nii.gz"},
    {0},
};

const command convert_command = {
    .name = "convert",
    .operands = {"IN", "OUT"},
    .groups = GROUP_VALUES | GROUP_TURNING | GROUP_OUTPUT | GROUP_ZARR | GROUP_FILES | GROUP_COHORT,
    .leaves_out = {[OPT_TIES] = true, [OPT_VECTORS] = true, [OPT_VECTOR_AXES] = true},
    .summary = "Change an image's file format or voxel type",
    .description = "Writes the voxels and geometry of IN to OUT, in the format that its extension "
                   "names. A new integer type rounds and saturates; values are never rescaled.",
    .examples = examples,
    .effect = COPIES_VALUES,
    .run = run,
};
