/* Refusing an output before the work begins. */
#ifndef CLI_DESTINATION_H
#define CLI_DESTINATION_H

#include "arguments.h"

/* Fails if the output would replace the input at `path`, of which only `part` is read. */
vw_status check_is_spared(const arguments *args, const char *path, const char *part, vw_error *err);

/* Fails if the output would replace an image that only gives the grid, or a store of which the mask
 * is only a part. */
vw_status check_flag_files_are_spared(const arguments *args, vw_error *err);

/* As check_is_spared, for the files of -t and --inverse. */
vw_status check_transforms_are_spared(const arguments *args, const char *part, vw_error *err);

/* For a command that opens its output last: fails now if that file could not be put in place. */
vw_status check_output_is_writable(const arguments *args, vw_error *err);

/* Whether the flag's text is for vw_transform_file_parse. */
bool names_transform_file(const setting *given);

#endif
