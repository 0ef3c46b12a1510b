/* Loads the points or displacements of a run, as what they add to its positions. */
#ifndef VW_CPU_KERNELS_POSITIONS_POINTS_H
#define VW_CPU_KERNELS_POSITIONS_POINTS_H

#include "cpu/kernels/positions/walk.h"
#include "math/point.h"

#include <stdlib.h>

typedef double vw_run_points[3][VW_RUN];

/* Where the coordinates lie. Of the `wanted` axes, those beyond `axes` are 0. */
typedef struct vw_point_layout {
    int64_t step, across;
    int axes, wanted, count;
    vw_type type;
} vw_point_layout;

VW_FN void vw_load_coordinates(vw_run_points to, const char *from, vw_point_layout at)
{
    for (int i = 0; i < VW_RUN; i++) {
        VW_UNROLL
        for (int a = 0; a < at.wanted; a++) {
            const char *value = from + vw_min(i, at.count - 1) * at.step + a * at.across;
            const uint64_t bits = a < at.axes ? vw_get_bits(value, vw_size_of(at.type)) : 0;
            to[a][i] = at.type == VW_FLOAT64 ? vw_double_from_bits(bits)
                                             : vw_float_from_bits((vw_u32)bits);
        }
    }
}

/* The usual layouts have constant strides here, so that their loads become vectors. Returns false
 * for any other. */
VW_FN bool vw_load_usual_points(vw_run_points to, const char *from, vw_point_layout at, int axes)
{
    const int64_t size = vw_size_of(at.type);
    if (at.count < VW_RUN || at.axes != axes)
        return false;
    vw_point_layout usual = {axes * size, size, axes, at.wanted, INT32_MAX, at.type};
    if (at.step == size) {
        usual.step = size;
        usual.across = at.across;
        vw_load_coordinates(to, from, usual);
    } else if (at.step == usual.step && at.across == size) {
        vw_load_coordinates(to, from, usual);
    } else if (at.step == usual.step && at.across == -size) {
        usual.across = -size;
        vw_load_coordinates(to, from, usual);
    } else {
        return false;
    }
    return true;
}

VW_FN void vw_load_points_of(vw_run_points to, const char *from, const vw_view *points, int count,
                             int wanted, vw_type type)
{
    const vw_point_layout at = {points->stride[VW_X],
                                points->stride[VW_COMPONENT],
                                (int)points->size[VW_COMPONENT],
                                wanted,
                                count,
                                type};
    if (!vw_load_usual_points(to, from, at, 2) &&
        !(wanted == 3 && vw_load_usual_points(to, from, at, 3)))
        vw_load_coordinates(to, from, at);
}

/* Sets the first `wanted` axes, which must include all that the points have. A run of fewer than
 * VW_RUN repeats its last point. */
VW_FN void vw_load_points(vw_run_points to, const vw_stage *piece, const char *from, int count,
                          int wanted)
{
    if (piece->points.type == VW_FLOAT64)
        vw_load_points_of(to, from, &piece->points, count, wanted, VW_FLOAT64);
    else
        vw_load_points_of(to, from, &piece->points, count, wanted, VW_FLOAT32);
    const vw_affine map = piece->linear;
    for (int i = 0; piece->displacements && i < VW_RUN; i++) {
        const double x = to[0][i], y = to[1][i], z = wanted == 3 ? to[2][i] : 0;
        VW_UNROLL
        for (int a = 0; a < wanted; a++)
            to[a][i] = vw_dot(map.matrix[a], x, y, z);
    }
}

#endif
