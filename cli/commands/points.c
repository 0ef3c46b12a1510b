/* voxwarp points: a list of points, taken through a chain of transforms. */
#include "chain.h"
#include "commands/command.h"
#include "destination.h"
#include "interrupt.h"
#include "job.h"
#include "messages.h"

#include <inttypes.h>
#include <math.h>

/* What the job owns. It starts zeroed. */
typedef struct moving {
    chain flags;
    vw_points *points;
    vw_image places; /* in the chain's unit, until they are written */
} moving;

/* Gives the chain the points' unit if it has none, and finds the factor from theirs to its own. */
static vw_status agree_on_unit(const arguments *args, moving *state, double *factor, vw_error *err)
{
    const double unit_mm = vw_points_coordinates(state->points)->info.grid.unit_mm;
    const char *unit = vw_points_unit(state->points, VW_X);
    vw_grid *grid = &state->flags.grid;
    if (*unit && unit_mm == 0)
        return fail(err, VW_EINVAL,
                    "%s: the unit '%s' is no known length; for indices, name the columns index_x, "
                    "index_y and index_z",
                    input_path(args), unit);
    if (*unit && vw_points_space(state->points) == VW_SPACE_INDEX)
        return fail(err, VW_EFORMAT, "%s: indices have no unit; remove '%s' from the header",
                    input_path(args), unit);
    if (grid->unit_mm == 0)
        grid->unit_mm = unit_mm;
    *factor = unit_mm != 0 ? unit_mm / grid->unit_mm : 1;
    return VW_OK;
}

static vw_status find_world_points(moving *state, double factor, vw_error *err)
{
    const vw_image *given = vw_points_coordinates(state->points);
    const bool are_indices = vw_points_space(state->points) == VW_SPACE_INDEX;
    if (are_indices)
        TRY(chain_need_grid(&state->flags, "a list of indices", err));
    TRY(vw_image_alloc(&given->info, &state->places, err));
    const double *from = given->buffer.data;
    double *to = state->places.buffer.data;
    for (int64_t i = 0; i < given->info.grid.size[VW_X]; i++) {
        double numbers[3] = {0}, indexed[3];
        for (int a = 0; a < given->info.components; a++)
            numbers[a] = *from++ * factor;
        vw_grid_point(&state->flags.grid, numbers, indexed);
        for (int a = 0; a < given->info.components; a++)
            *to++ = are_indices ? indexed[a] : numbers[a];
    }
    return VW_OK;
}

static int64_t count_finite(const vw_image *points)
{
    const double *next = points->buffer.data;
    int64_t count = 0;
    for (int64_t i = 0; i < points->info.grid.size[VW_X]; i++) {
        bool is_finite = true;
        for (int a = 0; a < points->info.components; a++)
            is_finite &= isfinite(*next++) != 0;
        count += is_finite;
    }
    return count;
}

static vw_status map_points(const arguments *args, moving *state, vw_error *err)
{
    const int64_t count = state->places.info.grid.size[VW_X], finite = count_finite(&state->places);
    double *places = state->places.buffer.data;
    job work = job_start(args);
    const vw_run_options run = job_run_options(&work);
    TRY(job_end_run(
        &work, vw_transform_points(state->flags.transform, places, places, count, &run, err), err));
    resume_interrupts(); /* the file is written in one call, which an interrupt must not wait for */
    if (*work.report.device) /* matrices need none */
        print_device(&work.report);
    const int64_t lost = finite - count_finite(&state->places);
    if (lost > 0)
        print_warning("%" PRId64 " of the %" PRId64 " points lead to where a field is undefined, "
                      "and have no place in %s",
                      lost, count, output_path(args));
    return check_interrupt(err);
}

static vw_status move_points(const arguments *args, moving *state, vw_error *err)
{
    double factor;
    TRY(chain_open(args, OPT_POINTS_LIKE, &state->flags, err));
    TRY(read_points(input_path(args), state->flags.grid.ndim, &state->points, err));
    if (arg_find(args, OPT_RAS))
        TRY(blame(input_path(args), vw_points_assume_ras(state->points, err), err));
    TRY(agree_on_unit(args, state, &factor, err));
    TRY(find_world_points(state, factor, err));
    TRY(chain_build(args, &state->flags, err));
    TRY(map_points(args, state, err));
    double *places = state->places.buffer.data;
    for (int64_t i = 0; i < state->places.info.grid.size[VW_X] * state->places.info.components; i++)
        places[i] /= factor;
    return write_moved_points(args, state->points, places, err);
}

static vw_status run(const arguments *args, vw_error *err)
{
    TRY(check_is_spared(args, arg_text(args, OPT_POINTS_LIKE), "the grid is", err));
    TRY(check_transforms_are_spared(args, "the points' places are", err));
    moving state = {0};
    const vw_status status = move_points(args, &state, err);
    vw_image_free(&state.places);
    vw_points_free(state.points);
    chain_free(&state.flags);
    return status;
}

static const example examples[] = {
    {"Find in a scan the landmarks of the template that it was put on",
     "points landmarks.csv in_t1.csv -t 1Warp.nii.gz -t 0Affine.mat"},
    {"Take a scan's landmarks along with its content, for 3D Slicer",
     "points landmarks.csv in_mni.mrk.json \\\n    --inverse 0Affine.mat --inverse 1Warp.nii.gz"},
    {0},
};

const command points_command = {
    .name = "points",
    .operands = {"IN", "OUT"},
    .groups = GROUP_POINTS | GROUP_TRANSFORM | GROUP_FILES,
    .leaves_out = {[OPT_INDEX] = true,
                   [OPT_AXES] = true,
                   [OPT_GRADIENT] = true,
                   [OPT_FRAME_TRANSFORMS] = true,
                   [OPT_DICOM_SERIES] = true,
                   [OPT_TIFF_SERIES] = true,
                   [OPT_LEVEL] = true,
                   [OPT_RAW_SIZE] = true,
                   [OPT_RAW_TYPE] = true,
                   [OPT_RAW_COMPONENTS] = true},
    .summary = "Take a list of points through a chain of transforms",
    .description =
        "Takes output points to input points, which is the other way than 'voxwarp "
        "resample' moves an image's content. IN and OUT are tables (.csv, .txt, or - for "
        "a standard stream), arrays (.npy), elastix's lists (.txt) or 3D Slicer's "
        "markups (.mrk.json, .fcsv). A file of the same kind keeps all else.",
    .examples = examples,
    .takes_chain_alone = true,
    .run = run,
};
