/* The transform flags as a chain, and the grid flags as a grid. */
#ifndef CLI_GEOMETRY_H
#define CLI_GEOMETRY_H

#include "arguments.h"

#include <voxwarp/io.h>

/* The images at the two ends of a chain, whose grids some programs' transforms need. */
typedef struct chain_ends {
    vw_image_header input, like; /* either may be left zeroed */
    vw_grid *own_grid; /* unless NULL, it gets the output grid of the first file, if it has one */
    const vw_transform *first; /* what the first file holds, if it has been read already */
} chain_ends;

/* It is valid as long as the reader is open. NULL gives none. */
vw_image_header header_of(const vw_reader *reader);

/* Appends them in the order typed. */
vw_status append_transform_flags(const arguments *args, const vw_grid *input,
                                 const chain_ends *ends, vw_transform *transform, vw_error *err);

/* Appends what a transform file holds, or its inverse, given the text of -t and those `ends` that
 * it lies at. For a chain that will map points, which take a field in its own unit,
 * `points_unit_mm` is theirs; else it is 0. */
vw_status append_transform_file(const arguments *args, const char *text, bool inverse,
                                const chain_ends *ends, double points_unit_mm,
                                vw_transform *transform, vw_error *err);

/* Reads the file of the chain's first flag, for `ends->first`. `*first` is NULL if that flag names
 * no file. */
vw_status read_first_file(const arguments *args, const chain_ends *ends, vw_transform **first,
                          vw_error *err);

bool is_uneven(const vw_reader *input);

/* Ends the chain with the step to the input's even grid, if its voxels lie unevenly. */
vw_status append_unevenness(const arguments *args, const vw_reader *input, vw_transform *transform,
                            vw_error *err);

/* The matrices of --frame-transforms, one for each frame, or NULL without that flag. Release them
 * with vw_frame_matrices_free, after a failure too. */
vw_status frame_matrices_from_flags(const arguments *args, const vw_image_info *input,
                                    const chain_ends *ends, double **rows, vw_error *err);

/* `like` is the grid of --like's file, or else the chain's own, or NULL. */
vw_status grid_from_flags(const arguments *args, const vw_grid *input, const vw_grid *like,
                          const vw_transform *transform, vw_grid *output, vw_error *err);

#endif
