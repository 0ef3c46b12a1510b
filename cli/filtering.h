/* What the commands that filter have in common. */
#ifndef CLI_FILTERING_H
#define CLI_FILTERING_H

#include "arguments.h"

/* Adds the kind of filter, and what a command's own flags say. */
typedef vw_status (*filter_flags_fn)(const arguments *args, const vw_grid *input,
                                     vw_filter_options *options, vw_error *err);

/* Filters the first operand into the last. */
vw_status run_filter(const arguments *args, filter_flags_fn read_own_flags, vw_error *err);

/* Sets the window, or the factors, from a flag. */
vw_status window_from_flag(const setting *given, int ndim, vw_filter_options *options,
                           vw_error *err);

#endif
