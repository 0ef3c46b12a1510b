#include "filtering.h"

#include "commands/command.h"
#include "file_job.h"
#include "files.h"
#include "frames/video.h"
#include "messages.h"
#include "missing.h"

/* All that a command holds. Starts zeroed. */
typedef struct filtering {
    vw_reader *input; /* none is open for video */
    vw_image_info info;
    held_image mask;
    input_values values;
    vw_filter_options options;
    vw_plan *plan;
} filtering;

vw_status window_from_flag(const setting *given, int ndim, vw_filter_options *options,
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

vw_status run_filter(const arguments *args, filter_flags_fn read_own_flags, vw_error *err)
{
    filtering state = {0};
    const vw_status status = filter(args, read_own_flags, &state, err);
    vw_plan_free(state.plan);
    held_image_release(&state.mask);
    vw_reader_close(state.input);
    return status;
}
