/* The windows of the filters: `taps` voxels along an axis, with the odd one out before the middle.
 */
#ifndef VW_MATH_WINDOW_H
#define VW_MATH_WINDOW_H

#include "math/boundary.h"

/* The parts of a sum. 64-bit integers are split: VW_SUM_OF_VALUES then has their low halves. */
enum { VW_SUM_OF_VALUES, VW_SUM_OF_VALID, VW_SUM_OF_HIGH_HALVES, VW_MAX_SUM_PARTS };

VW_FN vw_index vw_window_start(vw_index centre, int taps)
{
    return centre - taps / 2;
}

/* The mode's ties go to the value that is met first, going round a block from its middle voxel.
 * This counts the steps to the voxel at (x, y, z). */
VW_FN vw_index vw_steps_from_middle(const int taps[3], vw_index x, vw_index y, vw_index z)
{
    const vw_index steps =
        ((z - taps[2] / 2) * taps[1] + y - taps[1] / 2) * taps[0] + x - taps[0] / 2;
    return steps < 0 ? steps + (vw_index)taps[0] * taps[1] * taps[2] : steps;
}

/* How many of the taps from `first` find a voxel. The others are cropped, or find the constant. */
VW_FN int vw_taps_on_voxels(const vw_window *window, vw_index first, int taps)
{
    const vw_index length = (vw_index)window->length;
    return window->boundary != VW_CONSTANT
               ? taps
               : (int)(vw_clamp(first + taps, 0, length) - vw_clamp(first, 0, length));
}

#endif
