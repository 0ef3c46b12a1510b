/* Video: one plan for every raw frame from standard input to standard output. While a frame is
 * computed, one thread reads the next and another writes the last. */
#ifndef CLI_FRAME_PIPELINE_H
#define CLI_FRAME_PIPELINE_H

#include "arguments.h"

/* One frame, as the raw flags describe it. */
vw_status video_frame_from_flags(const arguments *args, vw_image_info *frame, vw_error *err);

/* Runs until the input ends. An interrupt kills the process at once: there is nothing to tidy. */
vw_status run_video_job(const arguments *args, const vw_plan *plan, const vw_image_info *frame,
                        vw_error *err);

#endif
