/* Extending an axis without end, and finding its voxels in the part that memory holds. */
#ifndef VW_MATH_BOUNDARY_H
#define VW_MATH_BOUNDARY_H

#include "math/dialect.h"

/* Memory holds indices [start, start + size) of an extended axis. That may be less than the image,
 * or reach beyond it. */
typedef struct vw_window {
    vw_i64 start, size;
    vw_i64 length;   /* of the image */
    vw_i64 boundary; /* a vw_boundary other than VW_FILL */

    /* The positions that are inside. Others take the fill value or, if there is a period, are moved
     * by multiples of it until they are inside. */
    vw_i64 lowest, highest, period;

    vw_i64 far; /* coordinates and displacements can be reduced to this many voxels */
} vw_window;

/* Beyond every position. */
#define VW_ENDLESS ((vw_i64)1 << 62)

VW_FN vw_index vw_clamp(vw_index value, vw_index least, vw_index greatest)
{
    return value < least ? least : value > greatest ? greatest : value;
}

/* The remainder that is never negative. Most callers are within a period, and skip the division. */
VW_FN vw_index vw_modulo(vw_index value, vw_index period)
{
    if (value < -period || value >= period)
        value %= period; /* NOLINT(clang-analyzer-core.DivideZero): no axis is empty */
    return value < 0 ? value + period : value;
}

/* The period of an axis under VW_MIRROR or VW_REFLECT. */
VW_FN vw_index vw_fold_period(vw_index length, int boundary)
{
    return boundary == VW_MIRROR && length > 1 ? 2 * length - 2 : 2 * length;
}

/* The voxel that stands at `index` under VW_MIRROR or VW_REFLECT. */
VW_FN vw_index vw_fold(vw_index index, vw_index length, int boundary)
{
    const vw_index period = vw_fold_period(length, boundary);
    const vw_index phase = vw_modulo(index, period);
    return phase < length ? phase : period - phase - (period == 2 * length ? 1 : 0);
}

/* Whether memory holds the `count` indices from `first` as they stand. */
VW_FN bool vw_window_holds(const vw_window *window, vw_index first, vw_index count)
{
    const vw_index held = first - (vw_index)window->start;
    return held >= 0 && held <= (vw_index)window->size - count;
}

/* Where memory holds the voxel at `index`, counted from the window's start, or -1 if the constant
 * stands there. A voxel that is not held yields one that is, so no index leads out of bounds. */
VW_FN vw_index vw_locate(const vw_window *window, vw_index index)
{
    const vw_index start = (vw_index)window->start, length = (vw_index)window->length;
    vw_index held = index - start;
    if (vw_window_holds(window, index, 1))
        return held;
    if (window->boundary == VW_CONSTANT)
        return -1;
    if (window->boundary == VW_WRAP)
        held = vw_modulo(held, length);
    else if (window->boundary != VW_CLAMP)
        held = vw_fold(index, length, (int)window->boundary) - start;
    return vw_clamp(held, 0, (vw_index)window->size - 1);
}

/* Whether the extended axis is constant far from the image, and does not repeat. */
VW_FN bool vw_window_ends(const vw_window *window)
{
    const int boundary = (int)window->boundary;
    return (boundary == VW_CLAMP || boundary == VW_CONSTANT || window->lowest > -VW_ENDLESS) &&
           !window->period;
}

/* Whether the positions from `least` to `greatest` are all inside as they stand. */
VW_FN bool vw_is_within(const vw_window *window, vw_i64 least, vw_i64 greatest)
{
    return (least >= window->lowest) & (greatest <= window->highest);
}

/* Whether the positions from `least` to `greatest` all take the fill value. */
VW_FN bool vw_is_outside(const vw_window *window, vw_i64 least, vw_i64 greatest)
{
    return ((greatest < window->lowest) | (least > window->highest)) & !window->period;
}

VW_FN vw_i64 vw_repeat(const vw_window *window, vw_i64 position)
{
    if (!window->period || vw_is_within(window, position, position))
        return position;
    return position < window->lowest
               ? window->highest - (window->highest - position) % window->period
               : window->lowest + (position - window->lowest) % window->period;
}

#endif
