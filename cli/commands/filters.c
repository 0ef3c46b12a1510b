/* voxwarp gradient, smooth and shrink. */
#include "commands/command.h"
#include "files.h"
#include "job.h"
#include "messages.h"
#include "resample_options.h"
#include "standard_streams.h"

/* ---- What the three share -------------------------------------------------------------------- */

/* Adds the kind of filter, and what one command's own flags say. */
typedef vw_status (*filter_flags_fn)(const arguments *args, const vw_grid *input,
                                     vw_filter_options *options, vw_error *err);

/* What a filter's job owns. It starts zeroed. */
typedef struct filtering {
    vw_reader *input; /* none is open for video */
    vw_image_info info;
    held_image mask;
    input_values values;
    vw_filter_options options;
    vw_plan *plan;
} filtering;

static vw_status window_from_flag(const setting *given, int ndim, vw_filter_options *options,
                                  vw_error *err)
{
    value window[3];
    TRY(setting_by_axis(given, ndim, window, err));
    for (int a = 0; a < ndim; a++)
        options->window[a] = window[a].whole;
    return VW_OK;
}

static vw_status make_plan(const arguments *args, filter_flags_fn read_own_flags, filtering *state,
                           vw_error *err)
{
    const vw_image_info *input = &state->info;
    value boundary[3];
    vw_resample_options shared = {.struct_size = sizeof shared};
    TRY(setting_by_axis(arg_find(args, OPT_FILTER_BOUNDARY), input->grid.ndim, boundary, err));
    TRY(missing_data_from_flags(args, input, state->input, &state->mask, &shared, err));
    const bool chooses_reduction = args->command == &shrink_command && !arg_find(args, OPT_REDUCE);
    TRY(describe_values(args, state->input, input, OPT_FILTER_FILL, chooses_reduction, &shared,
                        &state->values, err));
    vw_filter_options *options = &state->options;
    *options = (vw_filter_options){
        .struct_size = sizeof *options,
        .fill = shared.fill,
        .precision = arg_int(args, OPT_FILTER_PRECISION),
        .rounding = arg_int(args, OPT_ROUNDING),
        .has_nodata = shared.has_nodata,
        .nodata = shared.nodata,
        .nodata_is_stated = shared.nodata_is_stated,
        .has_min_weight = shared.has_min_weight,
        .min_weight = shared.min_weight,
        .mask = shared.mask,
        .label_rule = shared.label_rule,
        .values = shared.values,
        .has_fill = shared.has_fill,
        .is_color = shared.is_color,
        .has_alpha = shared.has_alpha,
    };
    for (int a = 0; a < input->grid.ndim; a++)
        options->boundary[a] = (vw_boundary)boundary[a].whole;
    TRY(read_own_flags(args, &input->grid, options, err));
    TRY(blame(input_path(args),
              vw_plan_filter(input, arg_int(args, OPT_TYPE), options, &state->plan, err), err));
    if (chooses_reduction || (makes_pyramid(args, state->input) && !blends_values(args)))
        tell_of_labels(args, state->values, chooses_reduction ? "--reduce mode" : "--labels");
    tell_of_air(args, state->values, &shared, state->plan);
    return VW_OK;
}

static vw_status filter(const arguments *args, filter_flags_fn read_own_flags, filtering *state,
                        vw_error *err)
{
    if (is_video_job(args)) {
        TRY(video_frame_from_flags(args, &state->info, err));
        TRY(make_plan(args, read_own_flags, state, err));
        return run_video_job(args, state->plan, &state->info, err);
    }
    TRY(open_input(args, &state->input, err));
    state->info = *vw_reader_info(state->input);
    TRY(make_plan(args, read_own_flags, state, err));
    const file_job file = {state->plan, &state->input, state->values,
                           .shrinking =
                               state->options.kind == VW_FILTER_SHRINK ? &state->options : NULL};
    return run_file_job(args, &file, err);
}

static vw_status run_filter(const arguments *args, filter_flags_fn read_own_flags, vw_error *err)
{
    filtering state = {0};
    const vw_status status = filter(args, read_own_flags, &state, err);
    vw_plan_free(state.plan);
    held_image_release(&state.mask);
    vw_reader_close(state.input);
    return status;
}

/* ---- gradient -------------------------------------------------------------------------------- */

static vw_status read_gradient_flags(const arguments *args, const vw_grid *input,
                                     vw_filter_options *options, vw_error *err)
{
    (void)input;
    (void)err;
    options->kind = VW_FILTER_GRADIENT;
    options->stencil = arg_int(args, OPT_OPERATOR);
    options->output = arg_int(args, OPT_GRADIENT_OUTPUT);
    options->physical = arg_find(args, OPT_PHYSICAL) != NULL;
    return VW_OK;
}

static vw_status run_gradient(const arguments *args, vw_error *err)
{
    return run_filter(args, read_gradient_flags, err);
}

static const example gradient_examples[] = {
    {"Make a vector image of Sobel derivatives", "gradient head.nrrd grad.nrrd"},
    {"Find edges, in intensity per millimetre",
     "gradient ct.nii.gz edges.nii.gz --output magnitude --physical"},
    {0},
};

const command gradient_command = {
    .name = "gradient",
    .operands = {"IN", "OUT"},
    .groups = GROUP_GRADIENT | GROUP_FILTER | GROUP_VALUES | GROUP_OUTPUT | GROUP_ZARR |
              GROUP_FILES | GROUP_COHORT,
    .leaves_out =
        {[OPT_FILTER_FILL] = true, [OPT_TIES] = true, [OPT_ALPHA] = true, [OPT_NO_ALPHA] = true},
    .summary = "Find the derivatives along each axis, or their magnitude",
    .description = "Writes the gradient of IN to OUT, as float32, or as float64 for float64. Each "
                   "component of IN gives its own, in turn. The Sobel operators are not normalised "
                   "unless --physical is given.",
    .examples = gradient_examples,
    .effect = DERIVES_VALUES,
    .run = run_gradient,
};

/* ---- smooth ---------------------------------------------------------------------------------- */

static vw_status read_smooth_flags(const arguments *args, const vw_grid *input,
                                   vw_filter_options *options, vw_error *err)
{
    const setting *window = arg_find(args, OPT_MEAN);
    options->kind = window ? VW_FILTER_MEAN : VW_FILTER_GAUSSIAN;
    return window ? window_from_flag(window, input->ndim, options, err)
                  : setting_lengths(arg_find(args, OPT_GAUSSIAN), input->ndim, input->unit_mm,
                                    options->sigma, err);
}

static vw_status run_smooth(const arguments *args, vw_error *err)
{
    if (!arg_find(args, OPT_MEAN) == !arg_find(args, OPT_GAUSSIAN))
        return fail(err, VW_EINVAL, "smooth takes either --mean WINDOW or --gaussian SIGMA");
    return run_filter(args, read_smooth_flags, err);
}

static const example smooth_examples[] = {
    {"Blur by a sigma of 2 mm", "smooth ct.nii.gz soft.nii.gz --gaussian 2mm"},
    {"Average within each slice", "smooth ct.nii.gz mean.nii.gz --mean 5,5,1"},
    {"Average only the water", "smooth sea.nrrd calm.nrrd --mean 15 --nodata nan"},
    {0},
};

const command smooth_command = {
    .name = "smooth",
    .operands = {"IN", "OUT"},
    .groups = GROUP_SMOOTH | GROUP_FILTER | GROUP_VALUES | GROUP_MISSING | GROUP_OUTPUT |
              GROUP_ZARR | GROUP_FILES | GROUP_COHORT,
    .leaves_out = {[OPT_TIES] = true},
    .summary = "Average a window, or blur with a Gaussian",
    .description =
        "Writes a smoothed IN to OUT. Lists are comma-separated, in the order x, y, z, "
        "and one number stands for every axis. A sigma is in the image's own unit unless "
        "it names one. A mean takes as long with any window, and is exact for integers.",
    .examples = smooth_examples,
    .run = run_smooth,
};

/* ---- shrink ---------------------------------------------------------------------------------- */

static vw_status read_shrink_flags(const arguments *args, const vw_grid *input,
                                   vw_filter_options *options, vw_error *err)
{
    options->kind = VW_FILTER_SHRINK;
    options->reduce = arg_find(args, OPT_REDUCE)            ? arg_int(args, OPT_REDUCE)
                      : options->values == VW_VALUES_LABELS ? VW_REDUCE_MODE
                                                            : VW_REDUCE_MEAN;
    options->keep_remainder = arg_int(args, OPT_REMAINDER);
    return window_from_flag(arg_find(args, OPT_FACTOR), input->ndim, options, err);
}

static vw_status run_shrink(const arguments *args, vw_error *err)
{
    if (!arg_find(args, OPT_FACTOR))
        return fail(err, VW_EINVAL, "shrink needs --factor, such as --factor 2 or --factor 4,4,1");
    return run_filter(args, read_shrink_flags, err);
}

static const example shrink_examples[] = {
    {"Average blocks of 4 x 4 x 4 voxels", "shrink big.nrrd small.nrrd --factor 4"},
    {"Halve labels within each slice", "shrink labels.nrrd half.nrrd --factor 2,2,1"},
    {0},
};

const command shrink_command = {
    .name = "shrink",
    .operands = {"IN", "OUT"},
    .groups = GROUP_SHRINK | GROUP_FILTER | GROUP_VALUES | GROUP_MISSING | GROUP_OUTPUT |
              GROUP_ZARR | GROUP_FILES | GROUP_COHORT,
    .leaves_out = {[OPT_FILTER_BOUNDARY] = true},
    .summary = "Reduce each block of voxels to its mean, min, max or mode",
    .description =
        "Writes to OUT one voxel for each block of IN, at that block's centre. Factors "
        "are comma-separated, in the order x, y, z, and one number stands for every axis.",
    .examples = shrink_examples,
    .run = run_shrink,
};
