/* voxwarp sample: an image's values at a list of points. */
#include "commands/command.h"
#include "defaults.h"
#include "destination.h"
#include "interrupt.h"
#include "job.h"
#include "messages.h"
#include "points/space.h"
#include "points/table.h"
#include "resample_options.h"
#include "standard_streams.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

/* What the job owns. It starts zeroed. */
typedef struct sampling {
    held_image input, mask;
    vw_points *points;
    vw_image table;
    point_space space;
    vw_resample_options options;
    vw_type type; /* of the values */
} sampling;

static const char *points_path(const arguments *args)
{
    return args->operands[1];
}

static const char *source_name(const char *path)
{
    return is_standard_stream(path) ? "standard input" : path;
}

/* Labels and floats keep their type. Other integers become floats, with NaN outside. */
static vw_status choose_values(const arguments *args, sampling *state, vw_error *err)
{
    const vw_image_info *info = vw_reader_info(state->input.reader);
    vw_resample_options *options = &state->options;
    input_values values;
    TRY(describe_values(args, state->input.reader, info, OPT_FILL, !blends_values(args), options,
                        &values, err));
    const bool keeps_labels = vw_interp_traits(options->interp[0]) & VW_INTERP_VOTES ||
                              (values.kind == VW_VALUES_LABELS && !blends_values(args));
    const bool is_single =
        options->precision ? options->precision != VW_DOUBLE : vw_type_size(info->type) <= 2;
    state->type = arg_find(args, OPT_TYPE)                   ? (vw_type)arg_int(args, OPT_TYPE)
                  : keeps_labels || info->type >= VW_FLOAT16 ? info->type
                  : is_single                                ? VW_FLOAT32
                                                             : VW_FLOAT64;
    if (!options->has_fill && state->type >= VW_FLOAT16)
        options->fill = NAN;
    if (keeps_labels && !options->interp[0])
        tell_of_labels(args, values, "--interp label");
    return VW_OK;
}

/* The voxels are read last, so that a mistake in a smaller file is reported at once. */
static vw_status read_inputs(const arguments *args, sampling *state, vw_error *err)
{
    TRY(open_input(args, &state->input.reader, err));
    const vw_image_info *info = vw_reader_info(state->input.reader);
    TRY(interpolation_from_flags(args, info->grid.ndim, &state->options, err));
    state->options.gradient = arg_find(args, OPT_GRADIENT) != NULL;
    TRY(read_points(points_path(args), info->grid.ndim, &state->points, err));
    const vw_image *points = vw_points_coordinates(state->points);
    TRY(space_from_flags(args, state->input.reader, state->points, &state->space, &state->options,
                         err));
    TRY(missing_data_from_flags(args, info, state->input.reader, &state->mask, &state->options,
                                err));
    TRY(choose_values(args, state, err));
    print_image("input", input_path(args), info);
    print_detail("points  %s: %" PRId64, points_path(args), points->info.grid.size[VW_X]);
    return hold_image(args, &state->input, err);
}

/* Samples an image that is 1 all over, a batch at a time. As a rule the first batch settles it. */
static vw_status find_point_inside(const sampling *state, bool *found, vw_error *err)
{
    enum { BATCH = 1 << 14 };
    uint8_t one = 1, inside[BATCH];
    const vw_image ones = {{.grid = state->input.image.info.grid, .type = VW_UINT8},
                           {.data = &one, .stride[VW_COMPONENT] = 1}};
    vw_resample_options options = {.struct_size = sizeof options,
                                   .interp = {VW_NEAREST},
                                   .world = state->options.world,
                                   .transform = state->options.transform};
    memcpy(options.boundary, state->options.boundary, sizeof options.boundary);
    memcpy(options.axes, state->options.axes, sizeof options.axes);
    const vw_run_options run = {.struct_size = sizeof run, .device = "cpu", .threads = 1};
    vw_image batch = state->space.points;
    *found = false;
    for (int64_t left = batch.info.grid.size[VW_X]; left > 0 && !*found; left -= BATCH) {
        const int64_t count = batch.info.grid.size[VW_X] = left < BATCH ? left : BATCH;
        const vw_image_info flags = {.grid = batch.info.grid, .type = VW_UINT8};
        TRY(vw_sample(&ones, &batch, &(vw_image){flags, vw_buffer_packed(inside, &flags)}, &options,
                      &run, err));
        *found = memchr(inside, 1, (size_t)count) != NULL;
        batch.buffer.offset += count * batch.buffer.stride[VW_X];
    }
    return VW_OK;
}

static vw_status sample(const arguments *args, sampling *state, vw_error *err)
{
    const progress_bar clock = progress_start(args->command->name);
    TRY(read_inputs(args, state, err));
    const vw_image_info *info = &state->input.image.info;
    vw_image values;
    TRY(table_create(args, info, state->type, state->space.points.info.grid.size[VW_X],
                     &state->table, &values, err));
    count_against_cap(args, &state->table);
    job work = job_start(args); /* only now, so that Ctrl-C kills a wait for a pipe */
    work.bar = clock;
    const double read_seconds = job_lap(&work);

    const vw_run_options run = job_run_options(&work);
    TRY(job_end_run(
        &work,
        vw_sample(&state->input.image, &state->space.points, &values, &state->options, &run, err),
        err));
    warn_of_saturated(args, work.report.saturated, count_values(&values.info));
    bool meets_input;
    TRY(find_point_inside(state, &meets_input, err));
    const bool may_be_otherwise = state->options.world && !vw_points_space(state->points);
    if (!meets_input)
        print_warning("every point of %s lies outside %s; check the units and the columns%s",
                      source_name(points_path(args)), source_name(input_path(args)),
                      may_be_otherwise ? ", and that they are LPS world points (or give --index)"
                                       : "");
    /* The table is written in one call, which an interrupt must not have to wait for. */
    resume_interrupts();
    TRY(check_interrupt(err));
    TRY(table_write(args, info, state->points, &state->table, err));
    work.report.read_seconds += read_seconds;
    work.report.write_seconds = job_lap(&work);
    job_report(&work);
    return VW_OK;
}

static vw_status run(const arguments *args, vw_error *err)
{
    TRY(check_table_path(output_path(args), err));
    TRY(check_space_flags(args, err));
    if (is_standard_stream(input_path(args)) && is_standard_stream(points_path(args)))
        return fail(err, VW_EINVAL, "IN and POINTS cannot both be standard input; name a file");
    TRY(check_is_spared(args, input_path(args), "the points' values are", err));
    TRY(check_output_is_writable(args, err));
    sampling state = {0};
    const vw_status status = sample(args, &state, err);
    space_free(&state.space);
    vw_image_free(&state.table);
    held_image_release(&state.mask);
    held_image_release(&state.input);
    vw_points_free(state.points);
    return status;
}

static const example examples[] = {
    {"Read a scan's values at landmarks", "sample ct.nii.gz landmarks.csv values.csv"},
    {"Print them, with their gradients",
     "sample ct.nii.gz landmarks.csv - --interp cubic --gradient"},
    {"Sample a model on uneven axes, and leave out the land",
     "sample salinity.npy floats.csv out.npy --axes x.txt,y.txt,z.txt \\\n    --nodata nan"},
    {0},
};

const command sample_command = {
    .name = "sample",
    .operands = {"IN", "POINTS", "OUT"},
    .groups = GROUP_POINTS | GROUP_TRANSFORM | GROUP_INTERPOLATION | GROUP_VALUES | GROUP_MISSING |
              GROUP_OUTPUT | GROUP_FILES,
    .leaves_out = {[OPT_RAS] = true,
                   [OPT_POINTS_LIKE] = true,
                   [OPT_FRAME_TRANSFORMS] = true,
                   [OPT_ANTIALIAS] = true,
                   [OPT_ARGMAX] = true,
                   [OPT_COMPRESS] = true,
                   [OPT_FORMAT] = true},
    .summary = "Interpolate an image at a list of points",
    .description = "Samples IN at POINTS: a table in text with columns x, y and z, or a .npy array "
                   "of a row for each point. OUT is a .npy array of the values, or a .csv file (- "
                   "for standard output) of the points' columns and then the values. They are "
                   "floats, and nan outside IN, but for labels, which keep their type.",
    .examples = examples,
    .takes_uneven = true,
    .run = run,
};
