/* voxwarp compose and jacobian: a chain of transforms as one file. */
#include "chain.h"
#include "commands/command.h"
#include "destination.h"
#include "field_job.h"
#include "geometry.h"
#include "messages.h"

#include <string.h>
#include <strings.h>

/* The flags of their groups that need an image's content. */
#define FLAGS_FOR_CONTENT                                                               \
    {                                                                                   \
        [OPT_CROP_TO] = true, [OPT_MARGIN] = true, [OPT_FIT] = true,                    \
        [OPT_FRAME_TRANSFORMS] = true, [OPT_ROUNDING] = true, [OPT_DROP_LABELS] = true, \
        [OPT_SCHEDULER] = true, [OPT_DICOM_SERIES] = true, [OPT_TIFF_SERIES] = true,    \
        [OPT_LEVEL] = true, [OPT_RAW_SIZE] = true, [OPT_RAW_TYPE] = true,               \
        [OPT_RAW_COMPONENTS] = true                                                     \
    }

/* The last four are not written, but the error for them is to list the matrices' formats. */
static bool names_matrix(const arguments *args)
{
    static const char *const extensions[] = {".mat", ".tfm", ".txt", ".h5", ".lta", ".xfm", ".1D"};
    const char *dot = arg_find(args, OPT_FORMAT) ? NULL : strrchr(output_path(args), '.');
    for (int i = 0; dot && i < COUNT(extensions); i++)
        if (strcasecmp(dot, extensions[i]) == 0)
            return true;
    return false;
}

static vw_status write_matrix(const arguments *args, chain *flags, vw_error *err)
{
    for (const setting *given = args->settings; given < args->settings + args->setting_count;
         given++)
        if (option_table[given->id].group & (GROUP_GRID | GROUP_OUTPUT) && given->id != OPT_LIKE)
            return fail(err, VW_EINVAL, "%s is for a field, and %s is a matrix",
                        setting_name(given), output_path(args));
    TRY(chain_build(args, flags, err));
    if (!vw_transform_matrix(flags->transform, NULL))
        return fail(err, VW_EFORMAT,
                    "%s: the transforms hold a warp, so they are no matrix; name an image, such as "
                    "field.nii.gz, and give --like",
                    output_path(args));
    return vw_transform_write(output_path(args), flags->transform, err);
}

static vw_status write_field(const arguments *args, chain *flags, vw_field_quantity quantity,
                             vw_error *err)
{
    vw_grid grid;
    TRY(chain_need_grid(flags, output_path(args), err));
    TRY(grid_from_flags(args, &flags->grid, NULL, NULL, &grid, err));
    TRY(chain_build(args, flags, err));
    return write_transform_field(args, flags->transform, quantity, &grid, arg_int(args, OPT_TYPE),
                                 flags->like, err);
}

static vw_status write_chain(const arguments *args, vw_field_quantity quantity, vw_error *err)
{
    if (!arg_of_group(args, GROUP_TRANSFORM))
        return fail(err, VW_EINVAL, "no transform is given; name one with -t");
    chain flags = {0};
    vw_status status = chain_open(args, OPT_LIKE, &flags, err);
    if (status == VW_OK)
        status = quantity == VW_DISPLACEMENT && names_matrix(args)
                     ? write_matrix(args, &flags, err)
                     : write_field(args, &flags, quantity, err);
    chain_free(&flags);
    return status;
}

static vw_status run_compose(const arguments *args, vw_error *err)
{
    return write_chain(args, VW_DISPLACEMENT, err);
}

static vw_status run_jacobian(const arguments *args, vw_error *err)
{
    TRY(check_transforms_are_spared(args, "the Jacobian is", err));
    return write_chain(args, arg_find(args, OPT_LOG) ? VW_LOG_JACOBIAN : VW_JACOBIAN_DETERMINANT,
                       err);
}

static const example compose_examples[] = {
    {"Make one field of a registration",
     "compose field.nii.gz --like mni.nii -t 1Warp.nii.gz -t 0Affine.mat"},
    {"Make the field that undoes it", "compose back.nii.gz --like t1.nii \\\n"
                                      "    --inverse 0Affine.mat --inverse 1Warp.nii.gz"},
    {"Make one matrix of two", "compose both.mat -t 0Affine.mat --inverse rigid.txt"},
    {0},
};

const command compose_command = {
    .name = "compose",
    .operands = {"OUT"},
    .groups = GROUP_GRID | GROUP_TRANSFORM | GROUP_OUTPUT | GROUP_ZARR | GROUP_FILES,
    .leaves_out = FLAGS_FOR_CONTENT,
    .summary = "Write a chain of transforms as one matrix or one field",
    .description = "Writes the transforms as one that ITK, ANTs and 3D Slicer read. If OUT ends in "
                   ".mat, .tfm or .txt, that is a matrix. If it names an image, it is a "
                   "displacement field on the grid of --like, or else on the one that the first "
                   "transform's file states.",
    .examples = compose_examples,
    .takes_chain_alone = true,
    .run = run_compose,
};

static const example jacobian_examples[] = {
    {"See where a warp stretches and squeezes",
     "jacobian growth.nii.gz --like mni.nii -t 1Warp.nii.gz --log"},
    {0},
};

const command jacobian_command = {
    .name = "jacobian",
    .operands = {"OUT"},
    .groups =
        GROUP_GRID | GROUP_JACOBIAN | GROUP_TRANSFORM | GROUP_OUTPUT | GROUP_ZARR | GROUP_FILES,
    .leaves_out = FLAGS_FOR_CONTENT,
    .summary = "Write the determinant of a chain's derivative",
    .description =
        "Writes, at each voxel, the volume in the input that a unit of volume there comes "
        "from. It is 0 or less where a warp folds. The grid is that of --like, or else "
        "the one that the first transform's file states.",
    .examples = jacobian_examples,
    .takes_chain_alone = true,
    .run = run_jacobian,
};
