#include "ants/input.h"

#include "ants/tensors.h"
#include "destination.h"
#include "messages.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <strings.h>

/* ---- Grids ----------------------------------------------------------------------------------- */

vw_status ants_ndim(const arguments *args, int *ndim, vw_error *err)
{
    *ndim = arg_find(args, OPT_ANTS_DIMENSIONS) ? arg_int(args, OPT_ANTS_DIMENSIONS) : 3;
    if (*ndim != 2 && *ndim != 3)
        return fail(err, VW_EINVAL,
                    "-d %d is not supported: space has 2 or 3 axes here; for a time series, give "
                    "-d 3 -e 3",
                    *ndim);
    return VW_OK;
}

/* Drops the last axes, or adds ones of a single voxel. */
static vw_grid grid_with_ndim(const vw_grid *grid, int ndim)
{
    vw_grid changed = vw_grid_of_size(ndim, (int64_t[]){1, 1, 1});
    const int shared = ndim < grid->ndim ? ndim : grid->ndim;
    changed.unit_mm = grid->unit_mm;
    for (int a = 0; a < shared; a++) {
        changed.size[a] = grid->size[a];
        changed.spacing[a] = grid->spacing[a];
        changed.origin[a] = grid->origin[a];
        memcpy(changed.direction[a], grid->direction[a], (size_t)shared * sizeof(double));
    }
    return changed;
}

static vw_status view_grid(const char *path, const vw_grid *stored, int ndim, vw_grid *grid,
                           vw_error *err)
{
    *grid = grid_with_ndim(stored, ndim);
    if (vw_grid_validate(grid, NULL) != VW_OK)
        return fail(err, VW_EINVAL,
                    "%s: its slices stand upright on the x-y plane, so they have no 2D grid; give "
                    "-d 3",
                    path);
    return VW_OK;
}

vw_status ants_reference_grid(const arguments *args, int ndim, vw_grid *grid, vw_error *err)
{
    vw_reader *reference;
    TRY(open_flag_file(args, OPT_ANTS_REFERENCE, &reference, err));
    if (!reference)
        return fail(err, VW_EINVAL, "-r is missing; name the image whose grid the output takes");
    const vw_status status = view_grid(arg_text(args, OPT_ANTS_REFERENCE),
                                       &vw_reader_info(reference)->grid, ndim, grid, err);
    vw_reader_close(reference);
    return status;
}

/* ---- Kinds of image -------------------------------------------------------------------------- */

/* -e takes one of these names, or its index. */
static const char *const kind_names[] = {"scalar",         "vector",       "tensor",
                                         "time-series",    "multichannel", "five-dimensional",
                                         "physical-vector"};

static vw_status read_kind(const arguments *args, ants_kind *kind, vw_error *err)
{
    const char *given = arg_text(args, OPT_ANTS_IMAGE_KIND), *text = given ? given : "scalar";
    int index = 0;
    for (; index < COUNT(kind_names); index++)
        if (strcasecmp(text, kind_names[index]) == 0 || (text[0] == '0' + index && !text[1]))
            break;
    if (index == COUNT(kind_names))
        return fail(err, VW_EINVAL, "-e %s is unknown; choose %s", text,
                    option_table[OPT_ANTS_IMAGE_KIND].help);
    *kind = (ants_kind)index;
    if (*kind == ANTS_FIVE_DIMENSIONAL)
        return fail(err, VW_EINVAL,
                    "-e %s: five-dimensional images are not supported; use ANTs itself, or -e 4",
                    text);
    return VW_OK;
}

static vw_status check_directions(const vw_image_info *info, ants_kind kind, vw_error *err)
{
    const int ndim = info->grid.ndim, needed = kind == ANTS_TENSOR ? TENSOR_COMPONENTS : ndim;
    if (kind == ANTS_TENSOR && ndim != 3)
        return fail(err, VW_EINVAL, "-e tensor takes only 3D images, as in ANTs");
    if (info->components != needed || info->frames > 1)
        return fail(err, VW_EINVAL,
                    "-e %s needs one frame of %d components, and this has %" PRId64 " of %" PRId64
                    "; 'voxwarp resample' takes other forms",
                    kind_names[kind], needed, info->frames, info->components);
    if (kind == ANTS_TENSOR && info->type != VW_FLOAT32 && info->type != VW_FLOAT64)
        return fail(
            err, VW_EINVAL,
            "-e tensor needs floats, and these are %s; use 'voxwarp convert --type float32'",
            vw_type_name(info->type));
    return VW_OK;
}

static vw_status check_kind(const vw_image_info *info, int ndim, ants_kind kind, vw_error *err)
{
    if (info->grid.ndim != ndim)
        return fail(err, VW_EINVAL, "the image is %dD, but -d is %d; give -d %d", info->grid.ndim,
                    ndim, info->grid.ndim);
    if (ants_kind_turns(kind))
        return check_directions(info, kind, err);
    if (info->frames > 1 && kind != ANTS_TIME_SERIES)
        return fail(err, VW_EINVAL, "this is a series of %" PRId64 " frames; give -e 3",
                    info->frames);
    if (info->components > 1 && kind != ANTS_MULTICHANNEL)
        return fail(
            err, VW_EINVAL,
            "a voxel has %" PRId64
            " components; give -e 4 to resample each on its own, or the -e of vectors or tensors",
            info->components);
    return VW_OK;
}

static vw_status pick_frame(const arguments *args, ants_kind kind, ants_input *input, vw_error *err)
{
    if (!arg_find(args, OPT_ANTS_TIME_INDEX))
        return VW_OK;
    if (kind != ANTS_TIME_SERIES) {
        print_warning("--time-index is ignored without -e 3, as it is in ANTs");
        return VW_OK;
    }
    input->first_frame = arg_whole(args, OPT_ANTS_TIME_INDEX);
    if (input->first_frame >= input->info.frames)
        return fail(err, VW_EINVAL,
                    "there is no frame %" PRId64 "; give --time-index 0 to %" PRId64,
                    input->first_frame, input->info.frames - 1);
    input->info.frames = 1;
    input->info.time_step = input->info.time_origin = 0;
    return VW_OK;
}

vw_status ants_input_open(const arguments *args, int ndim, ants_input *input, vw_error *err)
{
    const char *path = input_path(args);
    *input = (ants_input){0};
    TRY(read_kind(args, &input->kind, err));
    const ants_kind kind = input->kind;
    TRY(open_input(args, &input->reader, err));
    const vw_image_info *stored = vw_reader_info(input->reader);
    input->info = *stored;
    input->slices_are_frames =
        kind == ANTS_TIME_SERIES && ndim == 2 && stored->grid.ndim == 3 && stored->frames == 1;
    if (input->slices_are_frames) {
        TRY(view_grid(path, &stored->grid, ndim, &input->info.grid, err));
        input->info.frames = stored->grid.size[VW_Z];
    }
    TRY(blame(path, check_kind(&input->info, ndim, kind, err), err));
    const int64_t frames = input->info.frames;
    TRY(blame(path, pick_frame(args, kind, input, err), err));
    return input->info.frames < frames ? check_is_spared(args, path, "one frame is", err) : VW_OK;
}

/* ---- Voxels ---------------------------------------------------------------------------------- */

vw_image_info ants_stored_info(const ants_input *input, const vw_image_info *result)
{
    if (!input->slices_are_frames || result->frames == 1)
        return *result;
    const vw_grid *series = &vw_reader_info(input->reader)->grid;
    vw_image_info stored = {.grid = grid_with_ndim(&result->grid, 3), .type = result->type};
    stored.grid.size[VW_Z] = result->frames;
    stored.grid.spacing[VW_Z] = series->spacing[VW_Z];
    stored.grid.origin[VW_Z] = series->origin[VW_Z];
    return stored;
}

vw_part ants_stored_part(const ants_input *input, const vw_part *part)
{
    vw_part stored = *part;
    if (input->slices_are_frames) {
        stored.box.start[VW_Z] = part->box.start[VW_FRAME];
        stored.box.size[VW_Z] = part->box.size[VW_FRAME];
        stored.buffer.stride[VW_Z] = part->buffer.stride[VW_FRAME];
        stored.box.start[VW_FRAME] = 0;
        stored.box.size[VW_FRAME] = 1;
    }
    return stored;
}

static void zero_nonfinite_in_row(char *row, int64_t count, int64_t stride, vw_type type)
{
    for (int64_t x = 0; x < count; x++) {
        void *voxel = row + x * stride;
        if (type == VW_FLOAT32 ? !isfinite(*(float *)voxel) : !isfinite(*(double *)voxel))
            memset(voxel, 0, vw_type_size(type));
    }
}

static void zero_nonfinite(const vw_part *part, const vw_image_info *info)
{
    const int64_t *size = part->box.size, *stride = part->buffer.stride;
    char *first = (char *)part->buffer.data + part->buffer.offset;
    for (int64_t t = 0; t < size[VW_FRAME]; t++)
        for (int64_t z = 0; z < size[VW_Z]; z++)
            for (int64_t y = 0; y < size[VW_Y]; y++) {
                char *row = first + t * stride[VW_FRAME] + z * stride[VW_Z] + y * stride[VW_Y];
                for (int64_t c = 0; c < info->components; c++)
                    zero_nonfinite_in_row(row + c * stride[VW_COMPONENT], size[VW_X], stride[VW_X],
                                          info->type);
            }
}

static vw_status read_part(void *context, const vw_part *part, vw_error *err)
{
    const ants_input *input = context;
    vw_part wanted = *part;
    wanted.box.start[VW_FRAME] += input->first_frame;
    wanted = ants_stored_part(input, &wanted);
    TRY(vw_reader_read(input->reader, &wanted, err));
    /* ITK reads NaN and Inf in NIfTI as 0, and pipelines rely on it for statistical maps. */
    const bool is_float = input->info.type == VW_FLOAT32 || input->info.type == VW_FLOAT64;
    if (is_float && strstr(vw_reader_format(input->reader), "NIfTI"))
        zero_nonfinite(part, &input->info);
    return VW_OK;
}

vw_source ants_input_source(ants_input *input)
{
    vw_source source = {.struct_size = sizeof source};
    vw_reader_source(input->reader, &source);
    source.read = read_part;
    source.context = input;
    return source;
}
