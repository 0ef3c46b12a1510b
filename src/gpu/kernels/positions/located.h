/* From a world point, or coordinates on a rectilinear grid, to an index. It takes doubles. */
#ifndef VW_GPU_KERNELS_POSITIONS_LOCATED_H
#define VW_GPU_KERNELS_POSITIONS_LOCATED_H

#include "gpu/kernels/common/access.h"
#include "math/axis.h"

VW_FN VW_GLOBAL const vw_grid_axis *vw_axes_of(const vw_arguments *job, vw_table_pointer table)
{
    return (VW_GLOBAL const vw_grid_axis *)(table + job->table_offset);
}

VW_FN vw_on_axis vw_located(const vw_arguments *job, vw_table_pointer table,
                            const vw_coordinate point[3], int axis)
{
    if (VW_LOCATES == VW_ON_AXES)
        return vw_find_on_axis(vw_axes_of(job, table), axis, (vw_index)job->window[axis].length,
                               point[axis], job->fraction[axis]);
    vw_coordinate row[3], from_origin[3];
    VW_UNROLL
    for (int c = 0; c < 3; c++) {
        row[c] = vw_double_from_bits(job->linear[axis][c]);
        from_origin[c] = point[c] - vw_double_from_bits(job->linear[3][c]);
    }
    const vw_on_axis found = {vw_dot(row, from_origin[0], from_origin[1], from_origin[2]), 0};
    return found;
}

#endif
