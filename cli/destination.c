#include "destination.h"

#include "commands/command.h"
#include "messages.h"
#include "standard_streams.h"

#include <voxwarp/io.h>

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

static bool is_output(const arguments *args, const char *path)
{
    struct stat input, output;
    return path && !is_standard_stream(output_path(args)) && stat(path, &input) == 0 &&
           stat(output_path(args), &output) == 0 && input.st_dev == output.st_dev &&
           input.st_ino == output.st_ino && (S_ISREG(input.st_mode) || S_ISDIR(input.st_mode));
}

static bool lies_inside_output(const arguments *args, const char *path)
{
    char input[PATH_MAX], output[PATH_MAX];
    return path && realpath(path, input) && realpath(output_path(args), output) &&
           strncmp(input, output, strlen(output)) == 0 && input[strlen(output)] == '/';
}

vw_status check_is_spared(const arguments *args, const char *path, const char *part, vw_error *err)
{
    if (!is_output(args, path) && !lies_inside_output(args, path))
        return VW_OK;
    return fail(err, VW_EINVAL,
                "%s: this is also an input, of which only %s read, so the rest would be lost; "
                "choose another name",
                output_path(args), part);
}

bool names_transform_file(const setting *given)
{
    return given->id == OPT_TRANSFORM || given->id == OPT_INVERSE ||
           given->id == OPT_FRAME_TRANSFORMS;
}

static bool output_is_read_whole(const arguments *args)
{
    for (int i = 0; i < args->setting_count; i++) {
        const setting *given = &args->settings[i];
        const bool names_values =
            given->id == OPT_MASK || given->id == OPT_TRANSFORM || given->id == OPT_ANTS_TRANSFORM;
        if (names_values && is_output(args, given->text))
            return true;
    }
    if (args->command->takes_chain_alone)
        return false;
    /* A store's writer itself refuses an input that is one of its coarser levels. */
    return is_output(args, input_path(args)) || lies_inside_output(args, input_path(args));
}

static vw_status check_named_images_are_spared(const arguments *args, const setting *given,
                                               vw_error *err)
{
    if (!names_transform_file(given))
        return VW_OK;
    vw_transform_file *file;
    TRY(vw_transform_file_parse(given->text, &file, err));
    vw_status status = check_is_spared(args, file->moving.path, "the grid is", err);
    if (status == VW_OK)
        status = check_is_spared(args, file->reference.path, "the grid is", err);
    vw_transform_file_free(file);
    return status;
}

vw_status check_flag_files_are_spared(const arguments *args, vw_error *err)
{
    if (output_is_read_whole(args))
        return VW_OK;
    for (int i = 0; i < args->setting_count; i++)
        TRY(check_named_images_are_spared(args, &args->settings[i], err));
    TRY(check_is_spared(args, arg_text(args, OPT_LIKE), "the grid is", err));
    TRY(check_is_spared(args, arg_text(args, OPT_CROP_TO), "the bounds are", err));
    TRY(check_is_spared(args, arg_text(args, OPT_ANTS_REFERENCE), "the grid is", err));
    return check_is_spared(args, arg_text(args, OPT_MASK), "one level is", err);
}

vw_status check_transforms_are_spared(const arguments *args, const char *part, vw_error *err)
{
    for (int i = 0; i < args->setting_count; i++) {
        const setting *given = &args->settings[i];
        if (given->id != OPT_TRANSFORM && given->id != OPT_INVERSE)
            continue;
        vw_transform_file *file;
        TRY(vw_transform_file_parse(given->text, &file, err));
        const vw_status status = check_is_spared(args, file->path, part, err);
        vw_transform_file_free(file);
        TRY(status);
    }
    return VW_OK;
}

vw_status check_output_is_writable(const arguments *args, vw_error *err)
{
    const char *path = output_path(args);
    struct stat status;
    /* Opening a pipe would wait for its reader, and closing it would end that. */
    if (is_standard_stream(path) || (stat(path, &status) == 0 && S_ISFIFO(status.st_mode)))
        return VW_OK;
    const vw_image_info voxel = {.grid = vw_grid_of_size(1, (int64_t[]){1}), .type = VW_UINT8};
    const vw_write_options options = {.struct_size = sizeof options, .format = "raw"};
    vw_writer *writer;
    TRY(vw_writer_open(path, &voxel, &options, &writer, err));
    vw_writer_close(writer);
    return VW_OK;
}
