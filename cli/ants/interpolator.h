/* ANTs' -n, as the library's options. */
#ifndef CLI_ANTS_INTERPOLATOR_H
#define CLI_ANTS_INTERPOLATOR_H

#include "arguments.h"

/* Sets the kernel and its boundary in `options`, for an input on this grid. */
vw_status ants_interpolator(const arguments *args, const vw_grid *input,
                            vw_resample_options *options, vw_error *err);

#endif
