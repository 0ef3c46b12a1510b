/* voxwarp resample: an image on a new grid, under a chain of transforms. */
#include "commands/command.h"
#include "geometry.h"
#include "job.h"
#include "messages.h"

static vw_status plan_on_grid(const arguments *args, const vw_image_info *input,
                              const vw_grid *like, const vw_transform *transform, vw_plan **plan,
                              vw_error *err)
{
    vw_grid grid;
    value interp[3], boundary[3];
    TRY(grid_from_flags(args, &input->grid, like, transform, &grid, err));
    TRY(setting_by_axis(arg_find(args, OPT_INTERP), grid.ndim, interp, err));
    TRY(setting_by_axis(arg_find(args, OPT_BOUNDARY), grid.ndim, boundary, err));

    vw_resample_options options = {
        .struct_size = sizeof options,
        .transform = transform,
        .fill = arg_number(args, OPT_FILL),
        .precision = arg_int(args, OPT_PRECISION),
        .rounding = arg_int(args, OPT_ROUNDING),
        .no_prefilter = arg_find(args, OPT_NO_PREFILTER) != NULL,
    };
    for (int a = 0; a < grid.ndim; a++) {
        options.interp[a] = (vw_interp)interp[a].whole;
        options.boundary[a] = (vw_boundary)boundary[a].whole;
    }
    return blame(output_path(args),
                 vw_plan_resample(input, &grid, arg_int(args, OPT_TYPE), &options, plan, err), err);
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
    if (status == VW_OK && vw_plan_misses_input(plan))
        print_warning("the grid of %s misses %s entirely, so every voxel is the fill value; check "
                      "the origin, the units and the transforms",
                      output_path(args), input_path(args));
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
     "resample labels.nrrd out.nrrd --like ct.nii.gz --interp nearest"},
    {"Turn a scan about z, keep its corners, and pad it with air",
     "resample ct.nii.gz turned.nii.gz --rotate 0,0,30 --fit --fill -1000"},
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
