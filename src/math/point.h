/* From a point's coordinate to a position. */
#ifndef VW_MATH_POINT_H
#define VW_MATH_POINT_H

#include "math/boundary.h"
#include "math/position.h"

/* A float holds the same number as a double, so a GPU can keep to the points' own type. */
#if defined(VW_ON_HOST) || VW_POINTS_TYPE == VW_FLOAT64
typedef double vw_coordinate;
#else
typedef float vw_coordinate;
#endif

/* Beyond this index an axis has nothing new to show. */
VW_FN vw_i64 vw_far_index(vw_i64 length)
{
    return 4 * length + 256;
}

/* A coordinate that is finite and near enough for fixed point, and gives the same value. */
VW_FN vw_coordinate vw_brought_near(const vw_window *window, vw_coordinate x)
{
    const vw_coordinate far = (vw_coordinate)vw_far_index(window->length);
    if (fabs(x) <= far)
        return x;
    if (!isfinite(x))
        return 0;
    const vw_index length = (vw_index)window->length;
    const int boundary = (int)window->boundary;
    const bool ends =
        boundary == VW_CLAMP || boundary == VW_CONSTANT || window->lowest > -VW_ENDLESS;
    if (ends && !window->period)
        return x < 0 ? -far : far;
    const vw_coordinate period =
        (vw_coordinate)(window->period        ? length - 1
                        : boundary == VW_WRAP ? length
                                              : vw_fold_period(length, boundary));
    return fmod(x, period) + (x < 0 ? -period : period);
}

VW_FN vw_i64 vw_position_of_coordinate(const vw_position_map *map, int axis, vw_coordinate near)
{
    return map->origin[axis] + (vw_i64)(near * (vw_coordinate)((vw_i64)1 << map->bits));
}

#endif
