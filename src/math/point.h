/* From a point's coordinate, or a displacement of a voxel, to what that adds to a position. */
#ifndef VW_MATH_POINT_H
#define VW_MATH_POINT_H

#include "math/boundary.h"
#include "math/position.h"

/* A float holds the same number as a double, so a GPU can keep to the type of plain points. A
 * displacement goes through a matrix, and in a float would be off by 1e-5 after a hundred voxels,
 * so a kernel without doubles does that in pairs of floats. */
#if defined(VW_ON_HOST) || \
    (VW_HAS_DOUBLE && (VW_POINTS_TYPE == VW_FLOAT64 || VW_DISPLACEMENTS || VW_LOCATES))
typedef double vw_coordinate;
#else
typedef float vw_coordinate;
#endif

VW_FN vw_coordinate vw_dot(const vw_coordinate row[3], vw_coordinate x, vw_coordinate y,
                           vw_coordinate z)
{
#ifdef VW_HAS_FMA
    return fma(row[2], z, fma(row[1], y, row[0] * x));
#else
    return row[0] * x + row[1] * y + row[2] * z;
#endif
}

VW_FN bool vw_is_near(const vw_window *window, vw_coordinate x)
{
    return fabs(x) <= (vw_coordinate)window->far;
}

/* A coordinate that is finite and near enough for fixed point, and gives the same value. */
VW_FN vw_coordinate vw_brought_near(const vw_window *window, vw_coordinate x)
{
    if (vw_is_near(window, x))
        return x;
    if (!isfinite(x))
        return 0;
    const vw_index length = (vw_index)window->length;
    const int boundary = (int)window->boundary;
    if (vw_window_ends(window))
        return (vw_coordinate)(x < 0 ? -window->far : window->far);
    const vw_coordinate period =
        (vw_coordinate)(window->period        ? length - 1
                        : boundary == VW_WRAP ? length
                                              : vw_fold_period(length, boundary));
    return fmod(x, period) + (x < 0 ? -period : period);
}

VW_FN vw_i64 vw_fixed_point(vw_coordinate near, int bits)
{
    return (vw_i64)(near * (vw_coordinate)((vw_i64)1 << bits));
}

#endif
