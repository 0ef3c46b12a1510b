/* The tensors of a job on batches. */
#ifndef VW_CHECK_BATCH_DATA_H
#define VW_CHECK_BATCH_DATA_H

#include "check/batch/job.h"

typedef struct vw_batch_data {
    vw_guarded input[VW_BATCH_INPUTS]; /* an absent one has no type */
    double index_matrix[12];
} vw_batch_data;

/* Release the data afterwards, even after a failure. */
vw_status vw_batch_data_make(vw_check_batch *job, vw_batch_data *data, vw_error *err);
void vw_batch_data_release(vw_batch_data *data);

/* The index of a value, for vw_guarded_get. One frame serves all items. */
static inline int64_t vw_index_in(const vw_guarded *tensor, int64_t item, int64_t channel,
                                  int64_t voxel)
{
    const int64_t *size = tensor->view.size;
    return (channel * size[VW_FRAME] + item % size[VW_FRAME]) * size[VW_X] * size[VW_Y] *
               size[VW_Z] +
           voxel;
}

/* Where the mapping's tensors list an axis. The column after the last axis stays in its place. */
static inline int vw_listed_axis(const vw_check_batch *job, int a)
{
    return job->mapping.z_first && a < job->ndim ? job->ndim - 1 - a : a;
}

static inline int64_t vw_index_of_entry(const vw_check_batch *job, const vw_guarded *matrix,
                                        int64_t item, int row, int column)
{
    return vw_index_in(matrix, item, 0,
                       vw_listed_axis(job, row) * (job->ndim + 1) + vw_listed_axis(job, column));
}

/* Calls one of the five functions. It writes `result`, or the gradients by the matrix and the
 * field, and reads the inputs that it needs. */
vw_status vw_call_batch(const vw_check_batch *job, vw_batch_function function,
                        const vw_tensor input[VW_BATCH_INPUTS], const vw_tensor result[2],
                        const vw_batch_run *run, vw_error *err);

/* The same on the reference. */
vw_status vw_call_reference(const vw_check_batch *job, vw_batch_function function,
                            const vw_guarded input[VW_BATCH_INPUTS], const vw_guarded result[2],
                            int threads, vw_error *err);

#endif
