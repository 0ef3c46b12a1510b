/* voxwarp transformix: the command lines of elastix's transformix, with its files and results. */
#include "commands/command.h"
#include "memory_budget.h"
#include "messages.h"
#include "transformix/outputs.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

/* ---- Flags ----------------------------------------------------------------------------------- */

static const char *points_text(const arguments *args)
{
    const char *text = arg_text(args, OPT_ELASTIX_DEF);
    return text ? text : arg_text(args, OPT_ELASTIX_IPP);
}

static vw_status check_flags(const arguments *args, vw_error *err)
{
    const char *folder = arg_text(args, OPT_ELASTIX_OUT), *points = points_text(args);
    if (!arg_find(args, OPT_ELASTIX_PARAMETERS) || !folder)
        return fail(err, VW_EINVAL, "%s is missing; see 'voxwarp transformix --help'",
                    folder ? "-tp" : "-out");
    if (!points && !arg_find(args, OPT_ELASTIX_IN) && !arg_find(args, OPT_ELASTIX_JAC) &&
        !arg_find(args, OPT_ELASTIX_JACMAT))
        return fail(err, VW_EINVAL, "there is nothing to do; give -in, -def, -jac or -jacmat");
    for (int i = 0; i < args->setting_count; i++) {
        const setting *given = &args->settings[i];
        if (option_table[given->id].group == GROUP_ELASTIX && given != arg_find(args, given->id))
            return fail(err, VW_EINVAL, "%s is given twice; keep one", setting_name(given));
    }
    if (arg_find(args, OPT_ELASTIX_DEF) && arg_find(args, OPT_ELASTIX_IPP))
        return fail(err, VW_EINVAL, "-ipp is the old name of -def; give only one");
    struct stat status;
    if (stat(folder, &status) != 0 || !S_ISDIR(status.st_mode))
        return fail(err, VW_EIO, "%s: there is no such folder; make it first", folder);
    return VW_OK;
}

/* ---- Outputs --------------------------------------------------------------------------------- */

typedef struct transformix_run {
    /* The code that all commands share finds its files in the operands. */
    arguments args;
    const char *operands[2];
    char output[PATH_MAX];
    char log[4 * PATH_MAX];
    registration work;
} transformix_run;

static vw_status name_output(transformix_run *state, const char *name, const char *extension,
                             vw_error *err)
{
    const char *folder = arg_text(&state->args, OPT_ELASTIX_OUT);
    const char *slash = folder[strlen(folder) - 1] == '/' ? "" : "/";
    if (snprintf(state->output, sizeof state->output, "%s%s%s.%s", folder, slash, name,
                 extension) >= (int)sizeof state->output)
        return fail(err, VW_EIO, "%s: the name of %.40s in it would be too long", folder, name);
    return VW_OK;
}

static vw_status log_output(transformix_run *state, vw_status status)
{
    if (status == VW_OK)
        append(state->log, sizeof state->log, "wrote %s\n", state->output);
    return status;
}

static vw_status write_field(transformix_run *state, const char *name, vw_field_quantity quantity,
                             vw_error *err)
{
    TRY(name_output(state, name, state->work.result.format, err));
    return log_output(state, transformix_write_field(&state->args, &state->work, quantity, err));
}

static vw_status write_points(transformix_run *state, const char *path, vw_error *err)
{
    const char *extension = strrchr(path, '.');
    const bool is_mesh = extension && strcasecmp(extension, ".vtk") == 0;
    const vw_run_options run = run_options_from_flags(&state->args);
    TRY(name_output(state, "outputpoints", is_mesh ? "vtk" : "txt", err));
    return log_output(
        state, is_mesh ? vw_mesh_transform(path, state->output, state->work.transform, &run, err)
                       : transformix_write_points(&state->args, &state->work, path, err));
}

static vw_status write_mappings(transformix_run *state, vw_error *err)
{
    const arguments *args = &state->args;
    const char *points = points_text(args);
    const bool maps_all = points && strcmp(points, "all") == 0;
    if (state->work.result.ndim == 4 &&
        ((points && !maps_all) || arg_find(args, OPT_ELASTIX_JACMAT)))
        return fail(err, VW_EFORMAT,
                    "%s: lists of points and -jacmat are not supported in 4D; use elastix's own "
                    "transformix",
                    state->work.path);
    if (maps_all) {
        TRY(write_field(state, "deformationField", VW_DISPLACEMENT, err));
    } else if (points) {
        TRY(write_points(state, points, err));
    }
    if (arg_find(args, OPT_ELASTIX_JAC))
        TRY(write_field(state, "spatialJacobian", VW_JACOBIAN_DETERMINANT, err));
    if (arg_find(args, OPT_ELASTIX_JACMAT))
        TRY(write_field(state, "fullSpatialJacobian", VW_JACOBIAN_MATRIX, err));
    return VW_OK;
}

static vw_status write_result(transformix_run *state, vw_error *err)
{
    const vw_elastix_result *result = &state->work.result;
    TRY(name_output(state, result->name, result->format, err));
    if (result->compress)
        TRY(arguments_add(&state->args, (setting){.id = OPT_COMPRESS}, err));
    return log_output(state, transformix_write_result(&state->args, &state->work, err));
}

static vw_status write_outputs(transformix_run *state, vw_error *err)
{
    TRY(registration_open(&state->args, &state->work, err));
    TRY(write_mappings(state, err));
    return state->work.input ? write_result(state, err) : VW_OK;
}

/* ---- The log --------------------------------------------------------------------------------- */

static void start_log(transformix_run *state)
{
    append(state->log, sizeof state->log, "voxwarp %s, as transformix\n", vw_version());
    for (int i = 0; i < state->args.setting_count; i++) {
        const setting *given = &state->args.settings[i];
        append(state->log, sizeof state->log, "%-9s %s\n", setting_name(given),
               given->text ? given->text : "");
    }
}

/* Passes `status` on. The job's own failure counts for more than that of its log. */
static vw_status write_log(transformix_run *state, vw_status status, vw_error *err)
{
    const setting *level = arg_find(&state->args, OPT_ELASTIX_LOG_LEVEL);
    if (level && strcmp(level->text, "off") == 0)
        return status;
    if (status == VW_OK)
        append(state->log, sizeof state->log, "transformix has finished\n");
    else
        append(state->log, sizeof state->log, "ERROR: %s\nErrors occurred\n", err->message);
    vw_error ignored, *cause = status == VW_OK ? err : &ignored;
    vw_status written = name_output(state, "transformix", "log", cause);
    if (written == VW_OK)
        written = write_text(state->output, state->log, strlen(state->log), cause);
    return status == VW_OK ? written : status;
}

/* ---- The command ----------------------------------------------------------------------------- */

static vw_status run(const arguments *typed, vw_error *err)
{
    TRY(check_flags(typed, err));
    transformix_run state = {*typed, .operands = {arg_text(typed, OPT_ELASTIX_IN), state.output}};
    state.args.operands = state.operands;
    state.args.operand_count = 2;
    start_log(&state);
    const char *threads = arg_text(typed, OPT_ELASTIX_THREADS);
    if (threads)
        TRY(arguments_add(&state.args, (setting){.id = OPT_THREADS, .text = threads}, err));
    const vw_status status = write_outputs(&state, err);
    registration_close(&state.work);
    return write_log(&state, status, err);
}

static const example examples[] = {
    {"Apply a registration", "transformix -in t1.nii -out . -tp TransformParameters.1.txt"},
    {"Write its field and the determinant of its Jacobian",
     "transformix -def all -jac all -out . -tp TransformParameters.1.txt"},
    {0},
};

const command transformix_command = {
    .name = "transformix",
    .groups = GROUP_ELASTIX,
    .summary = "Run a command line of elastix's transformix",
    .description = "Takes the flags of transformix, and writes its files. A symbolic link of that "
                   "name to voxwarp runs this command. The parameter file gives the grid, the "
                   "interpolator, the type and the format.",
    .examples = examples,
    .run = run,
};
