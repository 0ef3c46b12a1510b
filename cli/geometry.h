/* The transform flags as a chain, and the grid flags as a grid. */
#ifndef CLI_GEOMETRY_H
#define CLI_GEOMETRY_H

#include "arguments.h"

/* Release `*transform` with vw_transform_free, after a failure too. */
vw_status transform_from_flags(const arguments *args, const vw_grid *input,
                               vw_transform **transform, vw_error *err);

/* `like` is the grid of --like's file, or NULL. */
vw_status grid_from_flags(const arguments *args, const vw_grid *input, const vw_grid *like,
                          const vw_transform *transform, vw_grid *output, vw_error *err);

#endif
