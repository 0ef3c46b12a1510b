/* The cubic B-spline as two linear fetches along each axis, which a texture unit does in hardware
 * (Sigg and Hadwiger, "Fast third-order texture filtering", 2005). */
#ifndef VW_MATH_TEXTURE_H
#define VW_MATH_TEXTURE_H

#include "math/basis.h"

/* Fetch 0 lies `fraction[0]` beyond the first tap, and fetch 1 `fraction[1]` beyond the third. */
typedef struct vw_fetches {
    vw_real fraction[2], weight[2];
} vw_fetches;

VW_FN vw_fetches vw_cubic_fetches(vw_real t)
{
    vw_real tap[VW_MAX_TAPS];
    vw_spline_weights(t, 4, tap);
    const vw_real first = tap[0] + tap[1], second = tap[2] + tap[3];
    const vw_fetches fetches = {{tap[1] / first, tap[3] / second}, {first, second}};
    return fetches;
}

#endif
