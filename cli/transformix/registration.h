/* What a run of transformix reads: the parameter file, and an image as elastix sees it. */
#ifndef CLI_TRANSFORMIX_REGISTRATION_H
#define CLI_TRANSFORMIX_REGISTRATION_H

#include "files.h"

typedef struct registration {
    const char *path; /* of the parameter file */
    vw_elastix *elastix;
    vw_elastix_result result;
    vw_transform *transform; /* of the first frame */
    vw_reader *input;        /* NULL without -in */
    vw_image_info input_info;
} registration;

/* Reads -tp, and opens the first operand if there is one. Close it after a failure too. */
vw_status registration_open(const arguments *args, registration *opened, vw_error *err);
void registration_close(registration *opened);

/* Passes on the status of a plan, whose wrong arguments are the parameter file's fault. */
vw_status registration_blame(const registration *work, vw_status status, vw_error *err);

typedef vw_status (*frame_fn)(void *context, int64_t frame, const vw_transform *transform,
                              vw_error *err);

/* Goes through the result's frames, of which each has a transform of its own. */
vw_status registration_each_frame(const registration *work, frame_fn step, void *context,
                                  vw_error *err);

#endif
