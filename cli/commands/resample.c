/* voxwarp resample: an image on a new grid, under a chain of transforms. */
#include "commands/command.h"
#include "geometry.h"
#include "job.h"
#include "messages.h"
#include "resample_options.h"
#include "standard_streams.h"

/* What the job owns. It starts zeroed. */
typedef struct resampling {
    vw_reader *input, *like; /* no input is open for video */
    vw_image_info info;      /* of the input */
    vw_transform *transform;
    double *frame_matrices;
    held_image mask;
    input_values values;
    input_turning turning;
    vw_resample_options options;
    vw_plan *plan;
} resampling;

static vw_status make_plan(const arguments *args, resampling *state, vw_error *err)
{
    const vw_image_info *input = &state->info;
    vw_grid grid, own_grid = {0};
    const chain_ends ends = {header_of(state->input), header_of(state->like),
                             .own_grid = &own_grid};
    vw_resample_options *options = &state->options;
    TRY(vw_transform_create(input->grid.ndim, &state->transform, err));
    TRY(append_transform_flags(args, &input->grid, &ends, state->transform, err));
    const vw_grid *like = state->like     ? &vw_reader_info(state->like)->grid
                          : own_grid.ndim ? &own_grid
                                          : NULL;
    TRY(grid_from_flags(args, &input->grid, like, state->transform, &grid, err));
    TRY(interpolation_from_flags(args, grid.ndim, options, err));
    TRY(missing_data_from_flags(args, input, state->input, &state->mask, options, err));
    TRY(frame_matrices_from_flags(args, input, &ends, &state->frame_matrices, err));
    options->transform = state->transform;
    options->frame_matrices = state->frame_matrices;
    options->frame_matrix_count = state->frame_matrices ? input->frames : 0;
    TRY(choose_turning(args, state->input, input, &grid, options, &state->turning, err));
    TRY(append_unevenness(args, state->input, state->transform, err));
    const bool chooses_interp = !options->interp[0] && !options->argmax;
    TRY(describe_values(args, state->input, input, OPT_FILL, chooses_interp, options,
                        &state->values, err));
    vw_type type = arg_int(args, OPT_TYPE);
    if (!type && options->reorientation)
        type = vw_turning_type(state->turning.chosen);
    TRY(plan_job(args, input, &grid, type, options, &state->plan, err));
    if (chooses_interp || (makes_pyramid(args, state->input) && !blends_values(args)))
        tell_of_labels(args, state->values, chooses_interp ? "--interp label" : "--labels");
    tell_of_air(args, state->values, options, state->plan);
    return VW_OK;
}

static vw_status resample(const arguments *args, resampling *state, vw_error *err)
{
    if (is_video_job(args)) {
        TRY(video_frame_from_flags(args, &state->info, err));
    } else {
        TRY(open_input(args, &state->input, err));
        TRY(group_frames(args, state->input, &state->turning, err));
        state->info = *vw_reader_info(state->input);
    }
    TRY(open_flag_file(args, OPT_LIKE, &state->like, err));
    TRY(make_plan(args, state, err));
    if (is_video_job(args))
        return run_video_job(args, state->plan, &state->info, err);
    const file_job file = {state->plan,
                           &state->input,
                           state->values,
                           state->like,
                           .resampling = &state->options,
                           .turning = state->turning};
    return run_file_job(args, &file, err);
}

static vw_status run(const arguments *args, vw_error *err)
{
    resampling state = {0};
    const vw_status status = resample(args, &state, err);
    vw_plan_free(state.plan);
    vw_turning_free(state.turning.chosen);
    held_image_release(&state.mask);
    vw_frame_matrices_free(state.frame_matrices);
    vw_transform_free(state.transform);
    vw_reader_close(state.like);
    vw_reader_close(state.input);
    return status;
}

static const example examples[] = {
    {"Make the voxels 1 mm cubes", "resample ct.nii.gz iso.nii.gz --spacing 1 --interp cubic"},
    {"Put labels on another image's grid", "resample labels.nrrd out.nrrd --like ct.nii.gz"},
    {"Cut out an organ, without changing a voxel",
     "resample ct.nii.gz liver.nii.gz --crop-to labels.nrrd --margin 10mm"},
    {"Turn a scan about z, and keep its corners",
     "resample ct.nii.gz turned.nii.gz --rotate 0,0,30 --fit"},
    {"Shrink to a quarter, without aliasing", "resample ct.nii.gz small.nii.gz --scale 0.25"},
    {"Apply a registration by ANTs",
     "resample t1.nii out.nii --like mni.nii -t 1Warp.nii.gz -t 0Affine.mat"},
    {"Take labels the other way", "resample atlas.nii out.nii --like t1.nii --interp label \\\n"
                                  "    --inverse 0Affine.mat -t 1InverseWarp.nii.gz"},
    {"Correct motion and normalise a series, in one interpolation",
     "resample bold.nii out.nii --like mni.nii --interp lanczos \\\n"
     "    -t 1Warp.nii.gz -t 0Affine.mat --frame-transforms motion.tfm"},
    {"Take FSL's tensors to a template, and turn each with the tissue",
     "resample dti.nii out.nii --tensors fsl --like mni.nii -t 0Affine.mat"},
    {"Enlarge the scores of classes, and keep only the winners",
     "resample scores.nrrd labels.nrrd --like ct.nii.gz --argmax"},
    {"Resample a cohort within its slices",
     "resample ct.nii.gz t1.nii --out-dir fine --spacing 0.5,0.5,0"},
    {"Reorder the axes", "resample ct.nii.gz ras.nii.gz --reorder RAS"},
    {"Scale raw RGBA video to 4K, between two ffmpeg commands",
     "resample - - --raw-size 1920,1080 --raw-type uint8 \\\n"
     "    --raw-components 4 --size 3840,2160 --interp cubic"},
    {0},
};

const command resample_command = {
    .name = "resample",
    .operands = {"IN", "OUT"},
    .groups = GROUP_GRID | GROUP_TRANSFORM | GROUP_INTERPOLATION | GROUP_VALUES | GROUP_TURNING |
              GROUP_MISSING | GROUP_OUTPUT | GROUP_ZARR | GROUP_FILES | GROUP_COHORT,
    .summary = "Put an image on a new grid, or move its content",
    .description = "Samples IN on a new grid and writes OUT, in the format that its extension "
                   "names. Lists are comma-separated, in the order x, y, z, and one number stands "
                   "for every axis. A length is in the image's own unit unless it names one. With "
                   "- as IN and OUT, raw frames stream from standard input to standard output.",
    .examples = examples,
    .takes_uneven = true,
    .run = run,
};
