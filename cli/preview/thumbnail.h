/* The part of a file that a preview is drawn from. */
#ifndef CLI_PREVIEW_THUMBNAIL_H
#define CLI_PREVIEW_THUMBNAIL_H

#include "job.h"

/* Reads the first frame, leaving out voxels until it fits in memory. Release `thumbnail` with
 * vw_image_free, after a failure too. */
vw_status read_thumbnail(job *work, vw_reader *input, vw_image *thumbnail, vw_error *err);

/* Makes a packed float64 image on `grid`. It is streamed, so the transform's fields may be in their
 * files. Release `samples` with vw_image_free, after a failure too. */
vw_status resample_thumbnail(job *work, const vw_image *thumbnail, const vw_grid *grid,
                             const vw_resample_options *options, vw_image *samples, vw_error *err);

#endif
