#include "files.h"

#include "commands/command.h"
#include "defaults.h"
#include "destination.h"
#include "interrupt.h"
#include "memory_budget.h"
#include "messages.h"
#include "standard_streams.h"

#include <math.h>
#include <string.h>
#include <sys/stat.h>

static void relay_warning(void *context, const char *message)
{
    (void)context;
    print_warning("%s", message);
}

static vw_read_options read_options_from_flags(const arguments *args)
{
    return (vw_read_options){
        .struct_size = sizeof(vw_read_options),
        .layout = arg_text(args, OPT_LAYOUT),
        .nifti_form = arg_int(args, OPT_NIFTI_FORM),
        .warn = relay_warning,
        .allow_outside_data = arg_find(args, OPT_ALLOW_OUTSIDE_DATA) != NULL,
        .threads = arg_int(args, OPT_THREADS),
        .tiff_as_itk = (args->command->groups & (GROUP_ANTS | GROUP_ELASTIX)) != 0,
    };
}

static vw_status open_any_format(const arguments *args, const char *path, file_role role,
                                 const vw_read_options *options, vw_reader **reader, vw_error *err)
{
    const char *format = options->raw ? NULL : vw_external_format(path);
    if (role == ROLE_INPUT && arg_find(args, OPT_LEVEL) && (!format || strcmp(format, "Zarr") != 0))
        return fail(err, VW_EINVAL, "%s: this is no OME-Zarr; leave --level out", path);
    if (role == ROLE_INPUT && arg_find(args, OPT_DICOM_SERIES) &&
        (!format || strcmp(format, "DICOM") != 0))
        return fail(err, VW_EINVAL, "%s: this is no DICOM; leave --dicom-series out", path);
    if (!args->external || !(format || arg_find(args, OPT_SCHEDULER)))
        return vw_reader_open(path, options, reader, err);
    const read_request request = {path, role, format, .options = *options};
    return args->external->open(args, &request, reader, err);
}

static vw_status open_reader(const arguments *args, const char *path, const vw_image_info *raw,
                             vw_reader **reader, vw_error *err)
{
    vw_read_options options = read_options_from_flags(args);
    options.raw = raw;
    options.apply_palette = needs_colours(args);
    options.tiff_series = arg_text(args, OPT_TIFF_SERIES);
    return open_any_format(args, path, ROLE_INPUT, &options, reader, err);
}

vw_status raw_frame_from_flags(const arguments *args, vw_image_info *frame, vw_error *err)
{
    const setting *size = arg_find(args, OPT_RAW_SIZE);
    if (!size || !arg_find(args, OPT_RAW_TYPE))
        return fail(err, VW_EINVAL, "%s needs both --raw-size and --raw-type",
                    is_standard_stream(input_path(args)) ? "a stream of raw frames"
                                                         : "an input without a header");
    int64_t sizes[3] = {0};
    for (int a = 0; a < size->count; a++)
        sizes[a] = size->values[a].whole;
    *frame = (vw_image_info){
        .grid = vw_grid_of_size(size->count, sizes),
        .type = arg_int(args, OPT_RAW_TYPE),
        .components = arg_find(args, OPT_RAW_COMPONENTS) ? arg_whole(args, OPT_RAW_COMPONENTS) : 1,
        .frames = 1,
    };
    return VW_OK;
}

/* A file's header needs the number of frames, which only the end of the input tells. */
static vw_status count_piped_frames(vw_image_info *raw, vw_error *err)
{
    int64_t frame_bytes;
    TRY(vw_image_bytes(raw, &frame_bytes, err));
    TRY(spool_standard_input(err));
    const int64_t bytes = standard_input_bytes();
    if (bytes == 0)
        return fail(err, VW_EFORMAT, "standard input ended before the first frame");
    raw->frames = bytes / frame_bytes;
    return check_whole_frames(bytes, frame_bytes, err);
}

vw_status open_input(const arguments *args, vw_reader **reader, vw_error *err)
{
    const bool is_piped = is_standard_stream(input_path(args));
    const char *path = readable_path(input_path(args));
    if (is_piped)
        TRY(prepare_standard_input(err));
    if (!arg_find(args, OPT_RAW_SIZE) && !arg_find(args, OPT_RAW_TYPE) &&
        !arg_find(args, OPT_RAW_COMPONENTS))
        return open_reader(args, path, NULL, reader, err);
    vw_image_info raw;
    TRY(raw_frame_from_flags(args, &raw, err));
    if (is_piped)
        TRY(count_piped_frames(&raw, err));
    return open_reader(args, path, &raw, reader, err);
}

vw_status open_flag_file(const arguments *args, option_id id, vw_reader **reader, vw_error *err)
{
    const setting *given = arg_find(args, id);
    *reader = NULL;
    if (!given)
        return VW_OK;
    const vw_read_options options = read_options_from_flags(args);
    return blame(setting_name(given),
                 open_any_format(args, given->text, ROLE_OTHER, &options, reader, err), err);
}

vw_status open_overlay(const arguments *args, bool applies_palette, vw_reader **reader,
                       vw_error *err)
{
    const setting *given = arg_find(args, OPT_OVERLAY);
    vw_read_options options = read_options_from_flags(args);
    options.apply_palette = applies_palette;
    *reader = NULL;
    return blame(setting_name(given),
                 open_any_format(args, given->text, ROLE_OTHER, &options, reader, err), err);
}

enum { LAYOUT_BYTES = 8 };

static void copy_layout_without(const char *layout, const char *left_out, char copy[LAYOUT_BYTES])
{
    copy[0] = '\0';
    for (const char *axis = layout; *axis; axis++)
        if (!strchr(left_out, *axis))
            append(copy, LAYOUT_BYTES, "%c", *axis);
}

vw_status open_mask(const arguments *args, option_id id, vw_reader **reader, vw_error *err)
{
    const setting *given = arg_find(args, id);
    *reader = NULL;
    if (!given)
        return VW_OK;
    const file_role role = id == OPT_MASK ? ROLE_MASK : ROLE_OTHER;
    /* A mask in a .npy file has the image's axes, but may lack its components and frames. */
    static const char *const left_out[] = {"", "c", "t", "ct"};
    vw_read_options options = read_options_from_flags(args);
    const char *image_layout = options.layout;
    vw_status status = VW_EINVAL;
    for (int i = 0; i < (image_layout ? COUNT(left_out) : 1) && status == VW_EINVAL; i++) {
        char layout[LAYOUT_BYTES];
        if (image_layout) {
            copy_layout_without(image_layout, left_out[i], layout);
            options.layout = layout;
        }
        status = open_any_format(args, given->text, role, &options, reader, err);
    }
    return blame(setting_name(given), status, err);
}

vw_status read_points(const char *path, int ndim, vw_points **points, vw_error *err)
{
    return vw_points_read(readable_path(path), ndim, NULL, points, err);
}

vw_status write_moved_points(const arguments *args, const vw_points *points, const double *places,
                             vw_error *err)
{
    const char *path = output_path(args);
    return vw_points_write_moved(is_standard_stream(path) ? NULL : path, points, places,
                                 relay_warning, NULL, err);
}

vw_status read_transform(const arguments *args, const vw_transform_file *file,
                         vw_transform **transform, vw_grid *output_grid, vw_error *err)
{
    const char *path = file->path;
    const char *external = vw_external_format(path);
    if (external)
        return fail(err, VW_EFORMAT, "%s: a transform is not read from %s; convert it to .nrrd",
                    path, external);
    vw_read_options options = read_options_from_flags(args);
    /* A field in a .npy file has the image's axes, but always components and never frames. */
    char layout[LAYOUT_BYTES];
    if (options.layout) {
        copy_layout_without(options.layout, "t", layout);
        append(layout, sizeof layout, "%s", strchr(layout, 'c') ? "" : "c");
        options.layout = layout;
    }
    options.max_field_bytes = most_bytes_to_hold(args);
    return vw_transform_file_read(file, &options, transform, output_grid, NULL, err);
}

vw_status read_elastix(const arguments *args, const char *path, vw_elastix **elastix, vw_error *err)
{
    vw_read_options options = read_options_from_flags(args);
    options.max_field_bytes = most_bytes_to_hold(args);
    return vw_elastix_read(path, &options, elastix, err);
}

vw_status read_frame_matrices(const arguments *args, const vw_transform_file *file, int *ndim,
                              int64_t *count, double **rows, vw_error *err)
{
    const vw_read_options options = read_options_from_flags(args);
    return vw_transform_file_read_frames(file, &options, ndim, count, rows, err);
}

vw_status read_field_unit(const arguments *args, const char *path, double *unit_mm, vw_error *err)
{
    *unit_mm = 0;
    struct stat file;
    if (stat(path, &file) != 0 || !S_ISREG(file.st_mode)) /* a pipe has been read already */
        return VW_OK;
    vw_read_options options = read_options_from_flags(args);
    options.warn = NULL;
    vw_reader *reader;
    const vw_status status = vw_reader_open(path, &options, &reader, err);
    if (status == VW_OK)
        *unit_mm = vw_reader_info(reader)->grid.unit_mm;
    vw_reader_close(reader);
    return status == VW_ENOMEM ? status : VW_OK;
}

static vw_change change_from_flags(const arguments *args)
{
    if (args->command->effect == DERIVES_VALUES || arg_find(args, OPT_ARGMAX))
        return VW_CHANGE_MEANING;
    for (int i = 0; i < args->setting_count; i++) {
        const option_id id = args->settings[i].id;
        if (option_table[id].group == GROUP_TRANSFORM || id == OPT_ANTS_TRANSFORM ||
            id == OPT_ELASTIX_PARAMETERS)
            return VW_CHANGE_PLACE;
    }
    const bool copies = args->command->effect == COPIES_VALUES && !arg_find(args, OPT_TYPE);
    return copies ? VW_CHANGE_NONE : VW_CHANGE_VALUES;
}

/* A result marks what is missing as --nodata does, and no longer as the input's header did. */
static const double *nodata_of_output(const arguments *args, const vw_metadata *header,
                                      vw_type type)
{
    static const double none = NAN;
    const setting *given = arg_find(args, OPT_NODATA);
    if (!given || !vw_metadata_nodata(header, NULL))
        return NULL;
    return given->values->whole || type >= VW_FLOAT16 ? &none : &given->values->number;
}

vw_status open_output(const arguments *args, const char *path, const vw_image_info *info,
                      provenance from, vw_writer **writer, vw_error *err)
{
    const vw_write_options options = {
        .struct_size = sizeof options,
        .compress = arg_find(args, OPT_COMPRESS) != NULL,
        .threads = compressing_threads(args),
        .layout = arg_text(args, OPT_LAYOUT),
        .like = vw_reader_metadata(from.grid),
        .warn = relay_warning,
        .format = arg_text(args, OPT_FORMAT),
        .progress = is_uninterrupted,
        .source = from.header ? from.header : vw_reader_metadata(from.values),
        .components_as_frames = from.components_as_frames,
        .change = change_from_flags(args),
        .keep_dicom_tags = arg_find(args, OPT_KEEP_DICOM_TAGS) != NULL,
        .values = from.kind,
        .nodata = nodata_of_output(args, vw_reader_metadata(from.values), info->type),
        .alpha = arg_find(args, OPT_ALPHA)      ? VW_ALPHA_STRAIGHT
                 : arg_find(args, OPT_NO_ALPHA) ? VW_ALPHA_NONE
                                                : VW_ALPHA_UNKNOWN,
    };
    TRY(check_flag_files_are_spared(args, err));
    if (is_standard_stream(path))
        TRY(prepare_standard_output(err));
    const write_request request = {is_standard_stream(path) ? "/dev/stdout" : path, from.job,
                                   .options = options};
    return args->external && vw_external_output_format(request.path, options.format)
               ? args->external->create(args, &request, info, writer, err)
               : vw_writer_open(request.path, info, &options, writer, err);
}

vw_status write_text(const char *path, const char *text, size_t length, vw_error *err)
{
    const vw_image_info info = {vw_grid_of_size(1, (int64_t[]){(int64_t)length}), .type = VW_UINT8};
    const vw_write_options options = {.struct_size = sizeof options, .format = "raw"};
    return vw_write(path, &(vw_image){info, vw_buffer_packed((void *)text, &info)}, &options, err);
}
