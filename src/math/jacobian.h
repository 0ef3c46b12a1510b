/* From the derivative of a chain's last displacement to what a caller asks of its Jacobian. */
#ifndef VW_MATH_JACOBIAN_H
#define VW_MATH_JACOBIAN_H

#include "math/reorient.h"

/* `linear` is the Jacobian of the chain without its displacements. */
VW_FN vw_mat3 vw_jacobian_of(const float linear[3][3], vw_mat3 world_from_displacement,
                             vw_mat3 derivative)
{
    return vw_mat3_plus(vw_mat3_of_floats(linear), 1,
                        vw_mat3_product(world_from_displacement, derivative));
}

/* Which of a 3 x 3 matrix's entries is number `component` of a square one with so many. */
VW_FN int vw_entry_of(int component, int components)
{
    return components == 4 ? component / 2 * 3 + component % 2 : component;
}

/* One of the `components` values of a quantity other than the displacement. */
VW_FN vw_real vw_jacobian_value(vw_mat3 jacobian, int quantity, int components, int component)
{
    const int entry = vw_entry_of(component, components);
    if (quantity == VW_JACOBIAN_MATRIX)
        return jacobian.at[entry / 3][entry % 3];
    const vw_real determinant = vw_mat3_determinant(jacobian);
    return quantity == VW_LOG_JACOBIAN ? VW_MATH(log)(determinant) : determinant;
}

#endif
