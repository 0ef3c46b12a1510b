#include "transformix/registration.h"

#include "messages.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

/* Frame n of the result is made of frame n of the input, so the two must be at the same times. */
static vw_status check_frames(const vw_image_info *input, const vw_elastix_result *result,
                              vw_error *err)
{
    const vw_image_info *wanted = &result->info;
    if (input->frames != wanted->frames)
        return fail(err, VW_EFORMAT,
                    "this has %" PRId64 " frames, but the parameter file is for %" PRId64
                    "; 'voxwarp resample -t' moves all frames alike",
                    input->frames, wanted->frames);
    const double drift = fabs(input->time_step - wanted->time_step) * (double)(input->frames - 1);
    if (input->time_step > 0 && drift > 0.01 * wanted->time_step)
        return fail(err, VW_EFORMAT,
                    "its frames are %g apart, but the parameter file's are %g; voxwarp does not "
                    "interpolate between frames",
                    input->time_step, wanted->time_step);
    return VW_OK;
}

static vw_status fit_input(const vw_elastix_result *result, vw_image_info *input, vw_error *err)
{
    vw_grid *grid = &input->grid;
    /* ITK, and so the registration, drops the direction of a volume that it reads as a plane. */
    const bool is_one_slice = result->ndim == 2 && grid->ndim == 3 && grid->size[VW_Z] == 1;
    if (is_one_slice)
        grid->ndim = 2;
    if (grid->ndim != result->grid.ndim)
        return fail(err, VW_EFORMAT, "the image is %dD, but the parameter file is %dD", grid->ndim,
                    result->ndim);
    if (input->components > 1)
        return fail(err, VW_EFORMAT,
                    "a voxel has %" PRId64 " components, and transformix takes only one; "
                    "'voxwarp resample -t' keeps them all",
                    input->components);
    const vw_grid unturned = vw_grid_of_size(grid->ndim, grid->size);
    if (is_one_slice || !result->uses_directions)
        memcpy(grid->direction, unturned.direction, sizeof grid->direction);
    return check_frames(input, result, err);
}

vw_status registration_open(const arguments *args, registration *opened, vw_error *err)
{
    *opened = (registration){arg_text(args, OPT_ELASTIX_PARAMETERS),
                             .result.struct_size = sizeof opened->result};
    TRY(read_elastix(args, opened->path, &opened->elastix, err));
    TRY(vw_elastix_describe(opened->elastix, &opened->result, err));
    TRY(vw_elastix_transform(opened->elastix, 0, &opened->transform, err));
    if (!input_path(args))
        return VW_OK;
    TRY(open_input(args, &opened->input, err));
    opened->input_info = *vw_reader_info(opened->input);
    return blame(input_path(args), fit_input(&opened->result, &opened->input_info, err), err);
}

void registration_close(registration *opened)
{
    vw_reader_close(opened->input);
    vw_transform_free(opened->transform);
    vw_elastix_free(opened->elastix);
}

vw_status registration_blame(const registration *work, vw_status status, vw_error *err)
{
    return blame(work->path, status == VW_EINVAL ? VW_EFORMAT : status, err);
}

vw_status registration_each_frame(const registration *work, frame_fn step, void *context,
                                  vw_error *err)
{
    TRY(step(context, 0, work->transform, err));
    for (int64_t frame = 1; frame < work->result.info.frames; frame++) {
        vw_transform *transform;
        TRY(vw_elastix_transform(work->elastix, frame, &transform, err));
        const vw_status status = step(context, frame, transform, err);
        vw_transform_free(transform);
        TRY(status);
    }
    return VW_OK;
}
