/* Taking the labels of an OME-Zarr input along into the store that is made of it. */
#ifndef CLI_PYTHON_LABELS_H
#define CLI_PYTHON_LABELS_H

#include "job.h"
#include "python/assistant.h"

/* What is done to their image. */
typedef struct labels_job {
    const arguments *args;
    vw_reader **image;
    vw_image_info input;
    vw_grid output;
    const movement *moved; /* NULL but for a resampling */
} labels_job;

/* Does the same to the labels of this name, and sends them to `store`, the assistant that writes
 * the output; a cluster's worker has none yet. It first closes the image and sets it to NULL, so
 * that no more Python processes run at once than did for that. */
vw_status make_labels(const labels_job *work, const char *name, assistant *store, vw_error *err);

#endif
