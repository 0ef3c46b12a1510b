#include "files.h"

#include "messages.h"

#include <string.h>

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
    };
}

static vw_status open_reader(const arguments *args, const char *path, const vw_image_info *raw,
                             vw_reader **reader, vw_error *err)
{
    vw_read_options options = read_options_from_flags(args);
    options.raw = raw;
    return vw_reader_open(path, &options, reader, err);
}

vw_status open_input(const arguments *args, vw_reader **reader, vw_error *err)
{
    const char *path = input_path(args);
    const setting *size = arg_find(args, OPT_RAW_SIZE), *type = arg_find(args, OPT_RAW_TYPE);
    if (!size && !type && !arg_find(args, OPT_RAW_COMPONENTS))
        return open_reader(args, path, NULL, reader, err);
    if (!size || !type)
        return fail(err, VW_EINVAL,
                    "%s: a file without a header needs both --raw-size and --raw-type", path);

    int64_t sizes[3] = {0};
    for (int a = 0; a < size->count; a++)
        sizes[a] = size->values[a].whole;
    const vw_image_info raw = {
        .grid = vw_grid_of_size(size->count, sizes),
        .type = arg_int(args, OPT_RAW_TYPE),
        .components = arg_whole(args, OPT_RAW_COMPONENTS),
    };
    return open_reader(args, path, &raw, reader, err);
}

vw_status open_flag_file(const arguments *args, option_id id, vw_reader **reader, vw_error *err)
{
    const setting *given = arg_find(args, id);
    *reader = NULL;
    if (!given)
        return VW_OK;
    return blame(setting_name(given), open_reader(args, given->text, NULL, reader, err), err);
}

vw_status read_transform(const arguments *args, const char *path, vw_transform **transform,
                         vw_error *err)
{
    vw_read_options options = read_options_from_flags(args);
    /* A field in a .npy file has the image's axes, but always components and never frames. */
    char layout[8] = "";
    if (options.layout) {
        for (const char *axis = options.layout; *axis; axis++)
            if (*axis != 't')
                append(layout, sizeof layout, "%c", *axis);
        append(layout, sizeof layout, "%s", strchr(layout, 'c') ? "" : "c");
        options.layout = layout;
    }
    return vw_transform_read(path, &options, transform, err);
}

vw_status open_output(const arguments *args, const char *path, const vw_image_info *info,
                      const vw_reader *grid_source, vw_writer **writer, vw_error *err)
{
    const vw_write_options options = {
        .struct_size = sizeof options,
        .compress = arg_find(args, OPT_COMPRESS) != NULL,
        .threads = arg_int(args, OPT_THREADS),
        .layout = arg_text(args, OPT_LAYOUT),
        .like = grid_source ? vw_reader_metadata(grid_source) : NULL,
        .warn = relay_warning,
    };
    return vw_writer_open(path, info, &options, writer, err);
}
