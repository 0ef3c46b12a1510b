/* Opening images as the file flags ask. */
#ifndef CLI_FILES_H
#define CLI_FILES_H

#include "arguments.h"

#include <voxwarp/io.h>

/* Opens the command's first operand. */
vw_status open_input(const arguments *args, vw_reader **reader, vw_error *err);

/* Opens the file that a flag names. `*reader` is NULL if the flag was not given. */
vw_status open_flag_file(const arguments *args, option_id id, vw_reader **reader, vw_error *err);

/* Reads a transform file or a displacement field. */
vw_status read_transform(const arguments *args, const char *path, vw_transform **transform,
                         vw_error *err);

/* Starts a file for an image on the grid of `grid_source`, whose space codes it takes. With NULL
 * they are the format's defaults. */
vw_status open_output(const arguments *args, const char *path, const vw_image_info *info,
                      const vw_reader *grid_source, vw_writer **writer, vw_error *err);

#endif
