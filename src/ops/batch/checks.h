/* What the operations on batches share: validating their tensors and options. */
#ifndef VW_OPS_BATCH_CHECKS_H
#define VW_OPS_BATCH_CHECKS_H

#include "ops/ops.h"
#include "plan/batch/stage.h"

/* Fails unless a tensor is present and valid, with at most `ndim` spatial axes. `name` is for the
 * message. */
vw_status vw_check_tensor(const vw_tensor *tensor, const char *name, int ndim, vw_error *err);

/* The same for one that must hold floats. */
vw_status vw_check_float_tensor(const vw_tensor *tensor, const char *name, int ndim, vw_error *err);

/* Reads the caller's options, and fails if they ask for what no operation on batches offers. */
vw_status vw_read_batch_options(vw_resample_options *options, const vw_resample_options *given,
                                vw_error *err);

/* Fails unless the values have the image's items and channels, and the image has voxels for them.
 */
vw_status vw_check_pair(const vw_tensor *image, const vw_tensor *values, int ndim, vw_error *err);

/* One channel of a tensor as an image. An empty axis counts as one voxel. */
vw_image_info vw_info_of_channel(const vw_tensor *tensor, int ndim);

#endif
