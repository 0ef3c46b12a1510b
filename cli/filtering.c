#include "filtering.h"

#include "frames/video.h"
#include "job.h"
#include "messages.h"
#include "missing.h"

/* All that a command holds. Starts zeroed. */
typedef struct filtering {
    vw_reader *input; /* none is open for video */
    vw_image_info info;
    held_image mask;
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
    vw_resample_options missing = {0};
    TRY(setting_by_axis(arg_find(args, OPT_FILTER_BOUNDARY), input->grid.ndim, boundary, err));
    TRY(missing_data_from_flags(args, input, has_geometry(state->input), &state->mask, &missing,
                                err));
    vw_filter_options options = {
        .struct_size = sizeof options,
        .fill = arg_number(args, OPT_FILTER_FILL),
        .precision = arg_int(args, OPT_FILTER_PRECISION),
        .rounding = arg_int(args, OPT_ROUNDING),
        .has_nodata = missing.has_nodata,
        .nodata = missing.nodata,
        .has_min_weight = missing.has_min_weight,
        .min_weight = missing.min_weight,
        .mask = missing.mask,
    };
    for (int a = 0; a < input->grid.ndim; a++)
        options.boundary[a] = (vw_boundary)boundary[a].whole;
    TRY(read_own_flags(args, &input->grid, &options, err));
    return blame(input_path(args),
                 vw_plan_filter(input, arg_int(args, OPT_TYPE), &options, &state->plan, err), err);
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
    return run_file_job(args, state->plan, state->input, state->input, err);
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
