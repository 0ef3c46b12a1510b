/* Pieces each of whose axes moves along one axis of the source. */
#ifndef VW_CPU_KERNELS_POSITIONS_ALIGNED_H
#define VW_CPU_KERNELS_POSITIONS_ALIGNED_H

#include "cpu/kernels/common/store.h"

/* The position along one axis of its voxel `i`. */
VW_FN int64_t vw_aligned_position(const vw_stage *piece, int axis, int64_t i)
{
    return vw_repeat(&piece->source.window[axis],
                     piece->map.origin[axis] + vw_advance(piece->map.step[axis][axis],
                                                          piece->target.window[axis].start + i));
}

VW_FN bool vw_aligned_is_outside(const vw_stage *piece, int axis, int64_t i)
{
    const int64_t position = vw_aligned_position(piece, axis, i);
    return vw_is_outside(&piece->source.window[axis], position, position);
}

/* The voxels along one axis that are inside. */
VW_FN vw_span vw_aligned_inside(const vw_stage *piece, int axis)
{
    vw_span inside = {0, piece->target.window[axis].size};
    while (inside.to > 0 && vw_aligned_is_outside(piece, axis, inside.to - 1))
        inside.to--;
    while (inside.from < inside.to && vw_aligned_is_outside(piece, axis, inside.from))
        inside.from++;
    return inside;
}

VW_FN bool vw_span_has(vw_span span, int64_t i)
{
    return (i >= span.from) & (i < span.to);
}

/* Fills what is outside in one plane: all of it, unless it `crosses`. */
VW_FN void vw_aligned_fill_around(const vw_stage *piece, int64_t z, const vw_span inside[3],
                                  bool crosses)
{
    for (int64_t y = 0; y < piece->target.view.size[VW_Y]; y++)
        vw_fill_around(piece, vw_row_of(&piece->target.view, y, z),
                       crosses && vw_span_has(inside[VW_Y], y) ? inside[VW_X] : (vw_span){0, 0});
}

#endif
