/* What the points' coordinates mean: world points under transforms, indices, or positions on the
 * axes of a rectilinear grid. */
#ifndef CLI_POINTS_SPACE_H
#define CLI_POINTS_SPACE_H

#include "arguments.h"

#include <voxwarp/io.h>

/* What the options point to. Starts zeroed. Release it with space_free, after a failure too. */
typedef struct point_space {
    vw_image points; /* to sample at: the given ones, `in_ras` or `warped` */
    vw_image in_ras, warped;
    vw_transform *transform;
    vw_image axes[3];
} point_space;

/* Refuses flags that contradict each other, before any file is read. */
vw_status check_space_flags(const arguments *args, vw_error *err);

/* Adds to `options` what takes `points` into the input. */
vw_status space_from_flags(const arguments *args, const vw_reader *input, const vw_points *points,
                           point_space *space, vw_resample_options *options, vw_error *err);

void space_free(point_space *space);

#endif
