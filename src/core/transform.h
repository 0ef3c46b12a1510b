/* What the planner needs of a transform. */
#ifndef VW_CORE_TRANSFORM_H
#define VW_CORE_TRANSFORM_H

#include "core/affine.h"

#include <voxwarp/voxwarp.h>

/* The whole chain (NULL: the identity) as one map. Fails unless it has `ndim` dimensions. */
vw_status vw_transform_fold(const vw_transform *transform, int ndim, vw_affine *input_from_output,
                            vw_error *err);

#endif
