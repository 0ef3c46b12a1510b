#include "geometry.h"

#include "commands/command.h"
#include "defaults.h"
#include "files.h"
#include "interrupt.h"
#include "memory_budget.h"
#include "messages.h"

#include <inttypes.h>

static void copy_numbers(const setting *given, double numbers[MAX_LIST_LENGTH])
{
    for (int i = 0; i < given->count; i++)
        numbers[i] = given->values[i].number;
}

/* ---- Transforms ------------------------------------------------------------------------------ */

static vw_status check_file_ndim(const arguments *args, int file_ndim, int ndim, vw_error *err)
{
    if (file_ndim == ndim)
        return VW_OK;
    if (speaks_ants(args->command))
        return fail(err, VW_EFORMAT, "this transform is %dD, but -d is %d; give -d %d", file_ndim,
                    ndim, file_ndim);
    return fail(err, VW_EFORMAT, "this transform is %dD, but the %s is %dD; give a %dD one",
                file_ndim, args->command->takes_chain_alone ? "chain" : "image", ndim, ndim);
}

static vw_status append_scaling(vw_transform *transform, double factor, vw_error *err)
{
    const int ndim = vw_transform_ndim(transform);
    double rows[3 * 4] = {0};
    for (int a = 0; a < ndim; a++)
        rows[a * (ndim + 1) + a] = factor;
    return vw_transform_append_matrix(transform, rows, err);
}

static vw_status append_in_unit(const arguments *args, const char *path, const vw_transform *member,
                                double points_unit_mm, vw_transform *transform, vw_error *err)
{
    double field_unit_mm = 0;
    if (points_unit_mm != 0 && !vw_transform_matrix(member, NULL))
        TRY(read_field_unit(args, path, &field_unit_mm, err));
    if (field_unit_mm == 0 || field_unit_mm == points_unit_mm)
        return vw_transform_append(transform, member, err);
    TRY(append_scaling(transform, points_unit_mm / field_unit_mm, err));
    TRY(vw_transform_append(transform, member, err));
    return append_scaling(transform, field_unit_mm / points_unit_mm, err);
}

vw_image_header header_of(const vw_reader *reader)
{
    if (!reader)
        return (vw_image_header){0};
    return (vw_image_header){.grid = &vw_reader_info(reader)->grid,
                             .metadata = vw_reader_metadata(reader)};
}

static vw_status append_file(const arguments *args, const vw_transform_file *file,
                             const chain_ends *ends, double points_unit_mm, vw_transform *transform,
                             vw_error *err)
{
    vw_transform *read = NULL;
    if (!ends->first)
        TRY(read_transform(args, file, &read, ends->own_grid, err));
    const vw_transform *member = read ? read : ends->first;
    vw_status status =
        check_file_ndim(args, vw_transform_ndim(member), vw_transform_ndim(transform), err);
    if (status == VW_OK)
        status = append_in_unit(args, file->path, member, points_unit_mm, transform, err);
    vw_transform_free(read);
    /* What the library calls a wrong argument is here the file's content, not wrong usage. */
    return blame(file->path, status == VW_EINVAL ? VW_EFORMAT : status, err);
}

static vw_status parse_file(const char *text, bool inverse, const chain_ends *ends,
                            vw_transform_file **file, vw_error *err)
{
    TRY(vw_transform_file_parse(text, file, err));
    (*file)->inverse = inverse;
    (*file)->input = ends->input;
    (*file)->output = ends->like;
    return VW_OK;
}

vw_status append_transform_file(const arguments *args, const char *text, bool inverse,
                                const chain_ends *ends, double points_unit_mm,
                                vw_transform *transform, vw_error *err)
{
    vw_transform_file *file;
    TRY(parse_file(text, inverse, ends, &file, err));
    const vw_status status = append_file(args, file, ends, points_unit_mm, transform, err);
    vw_transform_file_free(file);
    return status;
}

vw_status read_first_file(const arguments *args, const chain_ends *ends, vw_transform **first,
                          vw_error *err)
{
    const setting *given = arg_of_group(args, GROUP_TRANSFORM);
    *first = NULL;
    if (!given || (given->id != OPT_TRANSFORM && given->id != OPT_INVERSE))
        return VW_OK;
    vw_transform_file *file;
    TRY(parse_file(given->text, given->id == OPT_INVERSE, ends, &file, err));
    const vw_status status = read_transform(args, file, first, ends->own_grid, err);
    vw_transform_file_free(file);
    return status;
}

static vw_status append_matrix(vw_transform *transform, const setting *given, int ndim,
                               vw_error *err)
{
    const int row_length = ndim + 1, needed = ndim * row_length;
    if (given->count != needed && given->count != needed + row_length)
        return fail(err, VW_EINVAL,
                    "a %dD image needs the %d numbers of [M | t], row by row, or the %d of a "
                    "homogeneous matrix, not %d",
                    ndim, needed, needed + row_length, given->count);
    double rows[MAX_LIST_LENGTH] = {0};
    copy_numbers(given, rows);
    for (int i = needed; i < given->count; i++)
        if (rows[i] != (i == given->count - 1 ? 1 : 0))
            return fail(
                err, VW_EINVAL,
                "the last row must be %.*s1; give the matrix row by row, without perspective",
                2 * ndim, "0,0,0,");
    return vw_transform_append_matrix(transform, rows, err);
}

static vw_status append_rotation(vw_transform *transform, const setting *given,
                                 const vw_grid *input, vw_error *err)
{
    double degrees[MAX_LIST_LENGTH];
    copy_numbers(given, degrees);
    return vw_transform_append_grid_rotation(transform, input, degrees, given->count, err);
}

static vw_status append_member(const arguments *args, vw_transform *transform, const setting *given,
                               const vw_grid *input, const chain_ends *ends, vw_error *err)
{
    const char *flag = setting_name(given);
    double shift[3];
    switch (given->id) {
    case OPT_TRANSFORM:
    case OPT_INVERSE:
        return append_transform_file(args, given->text, given->id == OPT_INVERSE, ends,
                                     args->command->groups & GROUP_POINTS ? input->unit_mm : 0,
                                     transform, err);
    case OPT_MATRIX: return blame(flag, append_matrix(transform, given, input->ndim, err), err);
    case OPT_ROTATE: return blame(flag, append_rotation(transform, given, input, err), err);
    case OPT_TRANSLATE:
        TRY(setting_lengths(given, input->ndim, input->unit_mm, shift, err));
        return blame(flag, vw_transform_append_translation(transform, shift, err), err);
    default: return VW_OK;
    }
}

static int count_members(const setting *first, const setting *end)
{
    int count = 0;
    for (const setting *given = first; given < end; given++)
        count +=
            option_table[given->id].group == GROUP_TRANSFORM && given->id != OPT_FRAME_TRANSFORMS;
    return count;
}

vw_status append_transform_flags(const arguments *args, const vw_grid *input,
                                 const chain_ends *ends, vw_transform *transform, vw_error *err)
{
    const setting *first = args->settings, *end = first + args->setting_count;
    for (const setting *given = first; given < end; given++) {
        chain_ends its = count_members(first, given) == 0 ? *ends : (chain_ends){0};
        its.input = count_members(given + 1, end) == 0 ? ends->input : (vw_image_header){0};
        TRY(append_member(args, transform, given, input, &its, err));
    }
    return VW_OK;
}

bool is_uneven(const vw_reader *input)
{
    const vw_metadata *header = vw_reader_metadata(input);
    return vw_metadata_nodes(header, VW_X) || vw_metadata_nodes(header, VW_Y) ||
           vw_metadata_nodes(header, VW_Z);
}

vw_status append_unevenness(const arguments *args, const vw_reader *input, vw_transform *transform,
                            vw_error *err)
{
    static const option_id barred[] = {OPT_FRAME_TRANSFORMS, OPT_GRADIENT, OPT_ARGMAX};
    if (!is_uneven(input))
        return VW_OK;
    for (int i = 0; i < COUNT(barred); i++)
        if (arg_find(args, barred[i]))
            return fail(err, VW_EINVAL,
                        "%s: its voxels lie unevenly, and %s needs an even grid; put it on one "
                        "with 'voxwarp resample' first",
                        input_path(args), option_table[barred[i]].name);
    const double *nodes[3];
    for (int a = 0; a < 3; a++)
        nodes[a] = vw_metadata_nodes(vw_reader_metadata(input), a);
    return vw_transform_append_rectilinear(transform, &vw_reader_info(input)->grid, nodes, err);
}

vw_status frame_matrices_from_flags(const arguments *args, const vw_image_info *input,
                                    const chain_ends *ends, double **rows, vw_error *err)
{
    const char *path = arg_text(args, OPT_FRAME_TRANSFORMS);
    *rows = NULL;
    if (!path)
        return VW_OK;
    int ndim;
    int64_t count;
    vw_transform_file *file;
    TRY(vw_transform_file_parse(path, &file, err));
    file->input = ends->input;
    if (count_members(args->settings, args->settings + args->setting_count) == 0)
        file->output = ends->like;
    const vw_status status = read_frame_matrices(args, file, &ndim, &count, rows, err);
    vw_transform_file_free(file);
    TRY(status);
    TRY(blame(path, check_file_ndim(args, ndim, input->grid.ndim, err), err));
    if (count != input->frames)
        return fail(err, VW_EFORMAT,
                    "%s: give one transform for each frame of %s (transforms: %" PRId64
                    ", frames: %" PRId64 ")",
                    path, input_path(args), count, input->frames);
    return VW_OK;
}

/* ---- The output grid ------------------------------------------------------------------------- */

static vw_status read_direction(const setting *given, int ndim, double rows[MAX_LIST_LENGTH],
                                vw_error *err)
{
    if (given->count != ndim * ndim)
        return fail(err, VW_EINVAL, "%s: a %dD image needs %d numbers, row by row, not %d",
                    setting_name(given), ndim, ndim * ndim, given->count);
    copy_numbers(given, rows);
    return VW_OK;
}

static vw_status read_sizes(const arguments *args, int ndim, vw_grid_options *changes,
                            vw_error *err)
{
    value size[3], scale[3], pad[3];
    TRY(setting_by_axis(arg_find(args, OPT_PAD), ndim, pad, err));
    TRY(setting_by_axis(arg_find(args, OPT_SIZE), ndim, size, err));
    TRY(setting_by_axis(arg_find(args, OPT_SCALE), ndim, scale, err));
    for (int a = 0; a < 3; a++) {
        changes->size[a] = size[a].whole;
        changes->pad[a] = pad[a].whole;
        changes->scale[a] = scale[a].number;
    }
    return VW_OK;
}

static bool is_bare_array(const vw_reader *reader)
{
    const vw_grid *grid = &vw_reader_info(reader)->grid;
    const vw_grid bare = vw_grid_of_size(grid->ndim, grid->size);
    return !has_geometry(reader) && grid->unit_mm == 0 && vw_grids_match(grid, &bare);
}

static vw_status derive_cropped(const arguments *args, const vw_grid *input,
                                vw_grid_options changes, vw_reader *mask, vw_grid *output,
                                vw_error *err)
{
    vw_source source = {.struct_size = sizeof source};
    vw_reader_source(mask, &source);
    vw_image image = {*vw_reader_info(mask), {.memory = VW_MEMORY_SOURCE, .data = &source}};
    /* A bare array states no place, so it lies on the grid that is being cropped. */
    if (is_bare_array(mask)) {
        const vw_grid *start = changes.like ? changes.like : input;
        const vw_grid bare = vw_grid_of_size(start->ndim, start->size);
        if (!vw_grids_match(&bare, &image.info.grid))
            return fail(err, VW_EFORMAT,
                        "the mask of --crop-to states no geometry, so it must have the size of the "
                        "grid that it crops");
        image.info.grid = *start;
    }
    vw_run_options run = run_options_from_flags(args);
    run.progress = is_uninterrupted;
    changes.crop_to = &image;
    changes.run = &run;
    TRY(vw_grid_derive(input, &changes, output, err));
    return vw_reader_verify(mask, err);
}

vw_status grid_from_flags(const arguments *args, const vw_grid *input, const vw_grid *like,
                          const vw_transform *transform, vw_grid *output, vw_error *err)
{
    const setting *direction = arg_find(args, OPT_DIRECTION), *origin = arg_find(args, OPT_ORIGIN);
    double rows[MAX_LIST_LENGTH], point[3];
    vw_grid_options changes = {
        .struct_size = sizeof changes,
        .like = like,
        .orient = arg_text(args, OPT_ORIENT),
        .direction = direction ? rows : NULL,
        .align = arg_int(args, OPT_ALIGN),
        .fit = arg_find(args, OPT_FIT) != NULL,
        .transform = transform,
        .origin = origin ? point : NULL,
        .reorder = arg_text(args, OPT_REORDER),
    };
    /* Lengths are in the unit of the grid that is being changed. */
    const int ndim = input->ndim;
    const double unit_mm = like && like->unit_mm != 0 ? like->unit_mm : input->unit_mm;
    TRY(setting_lengths(arg_find(args, OPT_SPACING), ndim, unit_mm, changes.spacing, err));
    TRY(setting_lengths(arg_find(args, OPT_MARGIN), ndim, unit_mm, changes.margin, err));
    TRY(setting_lengths(origin, ndim, unit_mm, point, err));
    TRY(read_sizes(args, ndim, &changes, err));
    if (direction)
        TRY(read_direction(direction, ndim, rows, err));
    vw_reader *mask;
    TRY(open_mask(args, OPT_CROP_TO, &mask, err));
    const vw_status status = mask ? derive_cropped(args, input, changes, mask, output, err)
                                  : vw_grid_derive(input, &changes, output, err);
    vw_reader_close(mask);
    return blame(output_path(args), status, err);
}
