/* "- -": one plan for every raw frame on standard input. */
#ifndef CLI_FRAMES_VIDEO_H
#define CLI_FRAMES_VIDEO_H

#include "arguments.h"

/* Whether both operands are "-", without --format. Never so for `sample` or `ants`. */
bool is_video_job(const arguments *args);

/* One frame, as the raw flags describe it. */
vw_status video_frame_from_flags(const arguments *args, vw_image_info *frame, vw_error *err);

/* Runs until the input ends. An interrupt kills the process at once: there is nothing to tidy. */
vw_status run_video_job(const arguments *args, const vw_plan *plan, const vw_image_info *frame,
                        vw_error *err);

#endif
