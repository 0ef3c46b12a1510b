/* The image of --overlay, drawn over a picture. */
#ifndef CLI_PREVIEW_OVERLAY_H
#define CLI_PREVIEW_OVERLAY_H

#include "job.h"
#include "preview/picture.h"

/* `reference` is the grid of the image in the picture, as its file has it, and `is_map` says that
 * the panels have been turned north up. */
vw_status draw_overlay(job *work, const vw_grid *reference, bool is_map, picture *sheet,
                       vw_error *err);

#endif
