/* Where the values of a view or a tensor lie in their buffer, counted in values. */
#ifndef VW_MATH_STRIDES_H
#define VW_MATH_STRIDES_H

#include "math/dialect.h"

typedef struct vw_strides {
    vw_i64 offset;
    vw_i64 stride[5];
} vw_strides;

VW_FN vw_i64 vw_layer_offset(const vw_strides *layout, vw_index frame, vw_index component)
{
    return layout->offset + frame * layout->stride[VW_FRAME] +
           component * layout->stride[VW_COMPONENT];
}

VW_FN vw_index vw_voxel_offset(const vw_strides *layout, const vw_index voxel[3])
{
    return voxel[VW_X] * (vw_index)layout->stride[VW_X] +
           voxel[VW_Y] * (vw_index)layout->stride[VW_Y] +
           voxel[VW_Z] * (vw_index)layout->stride[VW_Z];
}

#endif
