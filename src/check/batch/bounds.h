/* How far a device may be from the reference in a job on batches. */
#ifndef VW_CHECK_BATCH_BOUNDS_H
#define VW_CHECK_BATCH_BOUNDS_H

#include "check/batch/data.h"

typedef struct vw_batch_bounds {
    double of_values, of_image; /* for a warp or a resizing, and for its transpose */
    double of_matrix[4];        /* for each column of the gradient by the matrix, with x first */
    vw_guarded of_field;        /* for each value of the gradient by the field */
    /* For each voxel of each item's values, whether rounding could take its position across a step
     * of the result. NULL for a resizing, whose positions are the same on every device. */
    bool *is_doubtful;
} vw_batch_bounds;

/* Also zeroes the job's values at the doubtful voxels, which then add nothing to any sum. Release
 * the bounds afterwards, even after a failure. */
vw_status vw_batch_bounds_find(vw_check_batch *job, const vw_batch_data *data, int threads,
                               vw_batch_bounds *bounds, vw_error *err);
void vw_batch_bounds_release(vw_batch_bounds *bounds);

#endif
