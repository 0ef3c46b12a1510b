/* The flags for interpolation and missing data, as the library's options. */
#ifndef CLI_RESAMPLE_OPTIONS_H
#define CLI_RESAMPLE_OPTIONS_H

#include "arguments.h"
#include "memory_budget.h"

/* Adds to `options`, which then may point to `mask`. Release that once they and
 * their plan are done with, after a failure too. `reader` is the input's, or NULL. */
vw_status missing_data_from_flags(const arguments *args, const vw_image_info *input,
                                  const vw_reader *reader, held_image *mask,
                                  vw_resample_options *options, vw_error *err);

/* Sets all of `options`, for an image of `ndim` axes. They hold no transform, missing data or fill
 * value yet. */
vw_status interpolation_from_flags(const arguments *args, int ndim, vw_resample_options *options,
                                   vw_error *err);

#endif
