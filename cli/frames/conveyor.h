/* Frames from standard input to standard output. While one is computed, a thread reads the next
 * and another writes the last. */
#ifndef CLI_FRAMES_CONVEYOR_H
#define CLI_FRAMES_CONVEYOR_H

#include "arguments.h"

/* One frame for each of the three stages to work on. */
enum { MOST_FRAMES_IN_FLIGHT = 3 };

typedef struct conveyor_job {
    const arguments *args;
    vw_image_info input, output; /* of one frame */
    int frames_in_flight;
    /* Called in order, on the calling thread. */
    vw_status (*compute)(void *context, const vw_buffer *input, const vw_buffer *output,
                         vw_error *err);
    void *context;
} conveyor_job;

/* Runs until the input ends or a stage fails. All frames before the failure are written. */
vw_status convey_frames(const conveyor_job *work, vw_error *err);

#endif
