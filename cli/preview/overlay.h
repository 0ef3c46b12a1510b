/* The image of --overlay, drawn over a picture. */
#ifndef CLI_PREVIEW_OVERLAY_H
#define CLI_PREVIEW_OVERLAY_H

#include "job.h"
#include "preview/picture.h"

/* `subject` is the file of the image that is in the picture. */
vw_status draw_overlay(job *work, const vw_reader *subject, picture *sheet, vw_error *err);

#endif
