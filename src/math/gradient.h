/* Derivatives from the 27 voxels around one, which are listed with x fastest. */
#ifndef VW_MATH_GRADIENT_H
#define VW_MATH_GRADIENT_H

#include "math/real.h"

enum { VW_NEIGHBOURS = 27 };

/* The weights across the derivative's axis: of the centre, its 4 edges and its 4 corners. */
typedef struct vw_cross_weights {
    vw_real centre, edge, corner;
} vw_cross_weights;

VW_FN vw_cross_weights vw_cross_weights_of(int stencil)
{
    const vw_cross_weights of_itk = {6, 3, 1}, of_scipy = {4, 2, 1}, none = {1, 0, 0};
    return stencil == VW_SOBEL ? of_itk : stencil == VW_SOBEL121 ? of_scipy : none;
}

/* What vw_derivative gives for a derivative of 1. */
VW_FN vw_real vw_stencil_gain(int stencil)
{
    const vw_cross_weights cross = vw_cross_weights_of(stencil);
    return 2 * (cross.centre + 4 * (cross.edge + cross.corner));
}

VW_FN vw_real vw_derivative(const vw_real *around, int axis, int stencil)
{
    const int along = axis == VW_X ? 1 : axis == VW_Y ? 3 : 9;
    const int a = axis == VW_X ? 3 : 1, b = axis == VW_Z ? 3 : 9;
    vw_real rise[9];
    VW_UNROLL
    for (int k = 0; k < 9; k++) {
        const int middle = VW_NEIGHBOURS / 2 + (k % 3 - 1) * a + (k / 3 - 1) * b;
        rise[k] = around[middle + along] - around[middle - along];
    }
    if (stencil == VW_CENTRAL) /* a NaN beside the axis must have no effect */
        return rise[4];
    const vw_cross_weights weight = vw_cross_weights_of(stencil);
    const vw_real corners = (rise[0] + rise[2]) + (rise[6] + rise[8]);
    const vw_real edges = (rise[1] + rise[7]) + (rise[3] + rise[5]);
    return vw_fma(weight.centre, rise[4], vw_fma(weight.edge, edges, weight.corner * corners));
}

/* The vector's length, scaled on the way so that the squares neither overflow nor underflow. */
VW_FN vw_real vw_magnitude(const vw_real vector[3])
{
    const vw_real large = VW_REAL_IS_DOUBLE ? (vw_real)0x1p100f * 0x1p100f * 0x1p100f : 0x1p40f;
    const vw_real size =
        VW_MATH(fabs)(vector[0]) + VW_MATH(fabs)(vector[1]) + VW_MATH(fabs)(vector[2]);
    const vw_real up = large * large, down = 1 / up;
    /* With 1 for `usual`, GCC computes all three cases, and `down` makes slow subnormal numbers. */
    const vw_real usual = 4;
    const vw_real scale = size > large ? down : size < 1 / large ? up : usual;
    const vw_real back = size > large ? up : size < 1 / large ? down : 1 / usual;
    const vw_real x = vector[0] * scale, y = vector[1] * scale, z = vector[2] * scale;
    return VW_MATH(sqrt)(vw_fma(x, x, vw_fma(y, y, z * z))) * back;
}

/* The three components that the rows of `turn` make of the derivatives, and then their magnitude.
 */
VW_FN void vw_gradient(const vw_real *around, int stencil, const vw_real *turn, vw_real result[4])
{
    vw_real derivative[3];
    VW_UNROLL
    for (int a = 0; a < 3; a++)
        derivative[a] = vw_derivative(around, a, stencil);
    VW_UNROLL
    for (int row = 0; row < 3; row++) {
        vw_real sum = 0;
        VW_UNROLL
        for (int a = 0; a < 3; a++)
            sum = turn[3 * row + a] != 0 ? vw_fma(turn[3 * row + a], derivative[a], sum) : sum;
        result[row] = sum;
    }
    result[3] = vw_magnitude(result);
}

#endif
