/* voxwarp resample: an image on a new grid, under a chain of transforms. */
#include "commands/command.h"
#include "geometry.h"
#include "interpolation.h"
#include "job.h"
#include "messages.h"

static vw_status plan_on_grid(const arguments *args, const vw_image_info *input,
                              const vw_grid *like, const vw_transform *transform, vw_plan **plan,
                              vw_error *err)
{
    vw_grid grid;
    vw_resample_options options;
    TRY(grid_from_flags(args, &input->grid, like, transform, &grid, err));
    TRY(interpolation_from_flags(args, grid.ndim, &options, err));

    double *frame_matrices;
    vw_status status = frame_matrices_from_flags(args, input, &frame_matrices, err);
    options.transform = transform;
    options.frame_matrices = frame_matrices;
    options.frame_matrix_count = frame_matrices ? input->frames : 0;
    if (status == VW_OK)
        status = plan_job(args, input, &grid, arg_int(args, OPT_TYPE), &options, plan, err);
    vw_frame_matrices_free(frame_matrices);
    return status;
}

static vw_status resample(const arguments *args, vw_reader *input, const vw_reader *like,
                          vw_error *err)
{
    const vw_image_info *info = vw_reader_info(input);
    const vw_grid *like_grid = like ? &vw_reader_info(like)->grid : NULL;
    vw_transform *transform = NULL;
    vw_plan *plan = NULL;
    vw_status status = transform_from_flags(args, &info->grid, &transform, err);
    if (status == VW_OK)
        status = plan_on_grid(args, info, like_grid, transform, &plan, err);
    if (status == VW_OK)
        status = run_file_job(args, plan, input, like ? like : input, err);
    vw_plan_free(plan);
    vw_transform_free(transform);
    return status;
}

static vw_status run(const arguments *args, vw_error *err)
{
    vw_reader *input = NULL, *like = NULL;
    vw_status status = open_input(args, &input, err);
    if (status == VW_OK)
        status = open_flag_file(args, OPT_LIKE, &like, err);
    if (status == VW_OK)
        status = resample(args, input, like, err);
    vw_reader_close(like);
    vw_reader_close(input);
    return status;
}

static const example examples[] = {
    {"Make the voxels 1 mm cubes", "resample ct.nii.gz iso.nii.gz --spacing 1 --interp cubic"},
    {"Put labels on another image's grid",
     "resample labels.nrrd out.nrrd --like ct.nii.gz --interp label"},
    {"Turn a scan about z, keep its corners, and pad it with air",
     "resample ct.nii.gz turned.nii.gz --rotate 0,0,30 --fit --fill -1000"},
    {"Shrink without aliasing", "resample ct.nii.gz small.nii.gz --scale 0.25 --antialias"},
    {"Apply a registration by ANTs",
     "resample t1.nii out.nii --like mni.nii -t 1Warp.nii.gz -t 0Affine.mat"},
    {"Take labels the other way", "resample atlas.nii out.nii --like t1.nii --interp label \\\n"
                                  "    --inverse 0Affine.mat -t 1InverseWarp.nii.gz"},
    {"Correct motion and normalise a series, in one interpolation",
     "resample bold.nii out.nii --like mni.nii --interp lanczos \\\n"
     "    -t 1Warp.nii.gz -t 0Affine.mat --frame-transforms motion.tfm"},
    {"Reorder the axes", "resample ct.nii.gz ras.nii.gz --orient RAS"},
    {0},
};

const command resample_command = {
    .name = "resample",
    .operands = {"IN", "OUT"},
    .groups = GROUP_GRID | GROUP_TRANSFORM | GROUP_INTERPOLATION | GROUP_OUTPUT | GROUP_FILES,
    .summary = "Put an image on a new grid, or move its content",
    .description = "Samples IN on a new grid and writes OUT, in the format that its extension "
                   "names. Lists are comma-separated, in the order x, y, z, and one number stands "
                   "for every axis. A length is in the image's own unit unless it names one.",
    .examples = examples,
    .run = run,
};
