/* voxwarp ants: the command lines of antsApplyTransforms, with its defaults and results. */
#include "ants/input.h"
#include "ants/outputs.h"
#include "ants/syntax.h"
#include "commands/command.h"
#include "field_job.h"
#include "geometry.h"
#include "messages.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* ---- Transforms ------------------------------------------------------------------------------ */

static vw_status append_term(const arguments *args, const setting *given, vw_transform *transform,
                             vw_error *err)
{
    ants_term term;
    TRY(ants_term_parse(given, &term, err));
    const bool bracketed = !*term.name;
    const char *path = bracketed ? term.parameters[0] : given->text;
    bool inverse = false;
    if (bracketed)
        TRY(ants_term_switch(given, &term, &inverse, err));
    if (strcmp(path, "identity") == 0 || strcmp(path, "Identity") == 0)
        return VW_OK;
    return append_transform_file(args, path, inverse, &(chain_ends){0}, 0, transform, err);
}

/* Release `*transform`, after a failure too. */
static vw_status read_chain(const arguments *args, vw_transform **transform, vw_error *err)
{
    int ndim;
    TRY(ants_ndim(args, &ndim, err));
    TRY(vw_transform_create(ndim, transform, err));
    for (int i = 0; i < args->setting_count; i++)
        if (args->settings[i].id == OPT_ANTS_TRANSFORM)
            TRY(append_term(args, &args->settings[i], *transform, err));
    return VW_OK;
}

/* ---- Outputs --------------------------------------------------------------------------------- */

typedef vw_status (*output_writer)(const arguments *args, const vw_transform *transform,
                                   vw_error *err);

static vw_status check_linear(const arguments *args, const vw_transform *transform, vw_error *err)
{
    if (!vw_transform_matrix(transform, NULL))
        return fail(err, VW_EFORMAT,
                    "%s: the transforms hold a warp, so they are no matrix; write them with -o "
                    "DisplacementField[FILE]",
                    output_path(args));
    return VW_OK;
}

static vw_status write_matrix(const arguments *args, const vw_transform *transform, vw_error *err)
{
    TRY(check_linear(args, transform, err));
    return vw_transform_write(output_path(args), transform, err);
}

static vw_status write_inverse(const arguments *args, const vw_transform *transform, vw_error *err)
{
    vw_transform *inverse;
    TRY(check_linear(args, transform, err));
    TRY(vw_transform_create(vw_transform_ndim(transform), &inverse, err));
    vw_status status = vw_transform_append_inverse(inverse, transform, err);
    if (blame(output_path(args), status, err) == VW_OK)
        status = vw_transform_write(output_path(args), inverse, err);
    vw_transform_free(inverse);
    return status;
}

static vw_status write_field(const arguments *args, const vw_transform *transform, vw_error *err)
{
    vw_grid grid;
    TRY(ants_reference_grid(args, vw_transform_ndim(transform), &grid, err));
    return write_transform_field(args, transform, VW_DISPLACEMENT, &grid, ants_real_type(args),
                                 NULL, err);
}

/* `*path` may point into `term`. */
static vw_status read_output(const setting *given, ants_term *term, output_writer *write,
                             const char **path, vw_error *err)
{
    bool on;
    TRY(ants_term_parse(given, term, err));
    TRY(ants_term_switch(given, term, &on, err));
    *path = term->parameters[0] ? term->parameters[0] : term->name;
    if (!term->parameters[0] || !*term->name)
        *write = on ? write_field : ants_write_image;
    else if (strcasecmp(term->name, "DisplacementField") == 0)
        *write = write_field;
    else if (strcasecmp(term->name, "Linear") == 0)
        *write = on ? write_inverse : write_matrix;
    else
        return fail(err, VW_EINVAL,
                    "-o %s[...] is not supported; DisplacementField[FILE] and Linear[FILE] write "
                    "the transforms as one",
                    term->name);
    return VW_OK;
}

/* ---- The command ----------------------------------------------------------------------------- */

/* Cluster scripts keep ANTs to its share of a node with this variable. */
static vw_status inherit_itk_threads(arguments *args, vw_error *err)
{
    static const char variable[] = "ITK_GLOBAL_DEFAULT_NUMBER_OF_THREADS";
    const char *text = getenv(variable);
    if (!text || !*text || arg_find(args, OPT_THREADS))
        return VW_OK;
    /* ITK takes 0 for one thread, where voxwarp would use every core. */
    const setting threads = {.id = OPT_THREADS, .text = strcmp(text, "0") == 0 ? "1" : text};
    return blame(variable, arguments_add(args, threads, err), err);
}

static vw_status run(const arguments *typed, vw_error *err)
{
    const setting *output = arg_find(typed, OPT_ANTS_OUTPUT);
    if (!output)
        return fail(err, VW_EINVAL, "-o is missing; see 'voxwarp ants --help'");
    /* The code that all commands share finds its files in the operands. */
    arguments args = *typed;
    args.operand_count = 2;
    const char *operands[2] = {arg_text(typed, OPT_ANTS_INPUT)};
    args.operands = operands;
    ants_term term;
    output_writer write;
    TRY(read_output(output, &term, &write, &args.operands[1], err));
    if (write == ants_write_image && !input_path(&args))
        return fail(err, VW_EINVAL, "-i is missing; name the image to resample");
    TRY(inherit_itk_threads(&args, err));

    vw_transform *transform = NULL;
    vw_status status = read_chain(&args, &transform, err);
    if (status == VW_OK)
        status = write(&args, transform, err);
    vw_transform_free(transform);
    return status;
}

static const example examples[] = {
    {"Apply a registration", "ants -i t1.nii -r mni.nii -o out.nii -t 1Warp.nii.gz -t 0Affine.mat"},
    {"Take labels the other way",
     "ants -i atlas.nii -r t1.nii -o out.nii -n GenericLabel -u short \\\n"
     "    -t [0Affine.mat,1] -t 1InverseWarp.nii.gz"},
    {"Resample a time series",
     "ants -e 3 -i bold.nii -r mni.nii -o out.nii -t 0Affine.mat --float"},
    {"Write the transforms as one field",
     "ants -r mni.nii -o [field.nii,1] -t 1Warp.nii.gz -t 0Affine.mat"},
    {0},
};

const command ants_command = {
    .name = "ants",
    .groups = GROUP_ANTS,
    .summary = "Run a command line of antsApplyTransforms",
    .description = "Takes the flags of antsApplyTransforms, and gives its results. A symbolic link "
                   "of that name to voxwarp runs this command. A switch may be followed by 0 or 1.",
    .examples = examples,
    .run = run,
};
